"""A quick use of each dependency. `.ci/run` runs this file with their lowest versions too."""

import sys

import distributed
import filelock
import numpy as np
import pytest
from builders import PARAMS, VECTORS, WORDS, Coin, coin_lists, dataset, long_table, plain_cmr
from huggingface_hub import constants
from hypothesis import given, strategies
from safetensors.numpy import save_file
from scipy.io import savemat

import reinstate
from reinstate.cli import main
from reinstate.cli.console import progress
from reinstate.runs.journal import Journal

TABLE = long_table(("abc", "cb", 1), ("def", "d", 2))
COIN = Coin(attention=1)
TOSSES = coin_lists([(1, 4), (3, 4)])


def test_numba_and_jax_score_cmr():
    objective = reinstate.Objective(reinstate.CMR(), dataset(("abc", "cb")))
    values = np.array([PARAMS[name] for name in reinstate.CMR().parameter_names])
    assert objective(values) == pytest.approx(-np.log(plain_cmr(PARAMS, "abc", "cb")).sum())


def test_arviz_holds_a_hierarchical_fit_and_jinja_and_matplotlib_report_it(tmp_path, monkeypatch):
    monkeypatch.setattr("reinstate.fitting.hierarchy.method.GUIDE_ROUNDS", 5)
    method = reinstate.Hierarchical(chains=2, warmup=2, draws=4, thin=1, depth=2)
    reinstate.fit(COIN, TOSSES, method=method, out=tmp_path)
    fit = reinstate.load(tmp_path, model=COIN)
    assert fit.posterior.posterior["value"].shape == (2, 4, 2, 1)
    reinstate.write_report(fit, TOSSES, tmp_path / "report.html")
    assert "<img" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_equinox_and_optax_train_a_network_that_safetensors_keeps(tmp_path):
    data = dataset(*[(WORDS[:2], WORDS[:1])] * 4)
    model = reinstate.Seq2Seq(hidden=2, vectors=VECTORS)
    fit = reinstate.fit(model, data, method=reinstate.Training(steps=1, test=0), out=tmp_path)
    scores = reinstate.load(tmp_path).score(data)
    assert scores["nll"].sum() == pytest.approx(fit.table["nll"].sum())


def test_optuna_fits_curves_on_a_dask_worker_with_tls():
    with distributed.LocalCluster(
        n_workers=1,
        processes=False,
        protocol="tls://",
        security=True,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
    ) as cluster:
        method = reinstate.CurveFit(steps=12, lists=50)
        fit = reinstate.fit(COIN, TOSSES, method=method, scheduler=cluster)
    assert fit.table["memory"].tolist() == pytest.approx([0.25, 0.75], abs=0.2)


def test_parquet_hdf5_excel_and_matlab_files_are_read(tmp_path):
    data = reinstate.read(TABLE)
    data.write(tmp_path / "a.parquet")
    data.write(tmp_path / "a.h5")
    TABLE.to_excel(tmp_path / "a.xlsx", index=False)
    struct = {"subject": [[1], [2]], "recalls": [[3, 2], [1, 0]], "listLength": 3}
    savemat(tmp_path / "a.mat", {"data": struct})
    for path in tmp_path.iterdir():
        assert reinstate.spc(reinstate.read(path))["value"].tolist() == [0, 1, 1, 1, 0, 0]


def test_tokenizers_splits_words_for_a_model_in_the_hubs_cache(tmp_path, monkeypatch):
    commit, model = "0" * 40, tmp_path / "models--owner--tiny"
    files = model / "snapshots" / commit
    files.mkdir(parents=True)
    (model / "refs").mkdir()
    (model / "refs/main").write_text(commit)
    (files / "tokenizer.json").write_text(
        '{"version": "1.0", "added_tokens": [], "pre_tokenizer": {"type": "Whitespace"}, "model": '
        '{"type": "WordPiece", "unk_token": "?", "continuing_subword_prefix": "##", '
        '"max_input_chars_per_word": 100, "vocab": {"?": 0, "cat": 1, "##s": 2}}}'
    )
    save_file({"word_embeddings.weight": np.eye(3, dtype="f4")}, files / "model.safetensors")
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert reinstate.read_vectors("hub:owner/tiny").lookup(["cats"]).tolist() == [[0, 0.5, 0.5]]


def test_typer_runs_a_command_on_psifrs_data(monkeypatch, capsys):
    for arguments, expected in (
        (["fit", "--help"], "--tls-cert FILE"),
        (["analyze", "example:peers", "--measure", "spc", "--where", "subject=63"], "\n63,16,"),
    ):
        monkeypatch.setattr(sys, "argv", ["reinstate", *arguments])
        with pytest.raises(SystemExit) as stopped:
            main()
        assert stopped.value.code == 0
        assert expected in capsys.readouterr().out


def test_rich_draws_progress_on_a_terminal(monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with progress("Fitting") as show:
        show(1)
    assert "100%" in capsys.readouterr().err


def test_numpy_keeps_a_runs_pieces(tmp_path):
    journal = Journal(tmp_path / "run.json")
    journal.put("piece", {"nll": 1.5})
    assert journal.get("piece") == {"nll": 1.5}


def test_filelock_refuses_a_second_holder_at_once(tmp_path):
    with filelock.FileLock(tmp_path / "lock", timeout=0), pytest.raises(filelock.Timeout):
        filelock.FileLock(tmp_path / "lock", timeout=0).acquire()


@given(strategies.permutations("abc"))
def test_hypothesis_draws_orders_of_recall(order):
    first = reinstate.pfr(dataset(("abc", order)))
    assert first["value"].tolist() == [word == order[0] for word in "abc"]


def test_optax_has_the_muon_that_pretraining_uses():
    sizes = {"length": 2, "episodes": 4, "checkpoint_lists": 8, "final_lists": 8}
    training = reinstate.RewardTraining(pretrain_lists=64, iterations=1, **sizes)
    result = reinstate.optimize(reinstate.Seq2Seq(hidden=2), training, words=WORDS)
    assert set(result.checkpoints["stage"]) == {"pretraining", "reward"}


def test_beautiful_soup_decodes_and_rapidfuzz_and_a_dictionary_correct_spelling(tmp_path):
    table = "words,response\n<b>hammer</b>;tablet;café,hamer table café\n"
    (tmp_path / "a.csv").write_bytes(table.encode("cp1252"))
    options = {"study_words": "words", "recall_words": "response", "spelling": True}
    assert reinstate.read(tmp_path / "a.csv", **options).recalls.tolist() == [[1, -1, 3, 0]]
