import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from builders import PARAMS

import reinstate
from reinstate.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys, few):
    """Runs a command in a folder with lists.csv and params.csv: (status, output, messages)."""
    monkeypatch.chdir(tmp_path)
    few.write("lists.csv")
    pd.DataFrame([PARAMS]).to_csv("params.csv", index=False)

    def command(line):
        monkeypatch.setattr(sys, "argv", ["reinstate", *line.split()])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capsys.readouterr()

    return command


def table(text):
    return pd.read_csv(io.StringIO(text))


def test_analyze(run, few, tmp_path):
    status, output, messages = run("analyze lists.csv --measure lag-crp")
    assert status == 0
    pd.testing.assert_frame_equal(table(output), reinstate.lag_crp(few))
    assert "3 subjects, 84 lists" in messages
    _, output, _ = run(
        "analyze lists.csv --measure spc --by session --where session=1,2 --summary --plot spc.pdf"
    )
    expected = reinstate.summarize(reinstate.spc(few.select(session=[1, 2]), by="session"))
    pd.testing.assert_frame_equal(table(output), expected)
    assert (tmp_path / "spc.pdf").read_bytes().startswith(b"%PDF")


def test_fit_then_score_simulate_and_report(run, few_fit, tmp_path):
    status, output, messages = run("fit lists.csv --model cmr --out run --no-report")
    assert (status, output) == (0, "")
    assert "100%" in messages
    pd.testing.assert_frame_equal(pd.read_csv("run/fits.csv"), few_fit.table)
    assert not (tmp_path / "run/report.html").exists()

    _, output, messages = run("score lists.csv --model cmr --params run/fits.csv")
    assert list(table(output)) == ["subject", "nll", "events"]
    np.testing.assert_allclose(table(output)["nll"], few_fit.table["nll"])
    assert (
        "Removed {repeats} repeats and {intrusions} intrusions".format(**few_fit.outcome["removed"])
        in messages
    )

    run("simulate lists.csv --model cmr --params run/fits.csv --repeats 2 --seed 4 --out sim.csv")
    expected = few_fit.simulate("lists.csv", repeats=2, seed=4)
    assert reinstate.read("sim.csv").fingerprint() == expected.fingerprint()

    assert run("report lists.csv --fit run")[0] == 0
    assert "CMR fitted to lists.csv" in (tmp_path / "run/report.html").read_text(encoding="utf-8")


def test_fit_options_reach_the_library_and_other_runs_are_kept(run, tmp_path):
    line = (
        "fit lists.csv --model cmr --out run --pooled --method de --steps 3 --seed 5 --lb 1e-6 "
        "--exclude first-recall --set learning_rate=0.25 --set primacy_scale=1:2 "
        "--set learn_after_drift=false"
    )
    assert run(line)[0] == run(line)[0] == 0
    fit = reinstate.load("run")
    assert fit.model == reinstate.CMR(
        learning_rate=0.25, primacy_scale=(1, 2), learn_after_drift=False
    )
    assert [fit.run[key] for key in ("pooled", "seed", "lb", "masks")] == [
        1,
        5,
        1e-6,
        ["first-recall"],
    ]
    assert (tmp_path / "run/report.html").exists()

    status, _, messages = run("fit lists.csv --model cmr --out run")
    assert status == 1
    assert "--overwrite" in messages
    assert "Fitting" not in messages


def test_a_saved_fits_values_bring_their_options(run):
    run("fit lists.csv --model cmr --out run --no-report --steps 2 --set learn_after_drift=false")
    _, output, messages = run("score lists.csv --model cmr --params run/fits.csv")
    assert "learn_after_drift=False" in messages
    np.testing.assert_allclose(table(output)["nll"], pd.read_csv("run/fits.csv")["nll"])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("analyze absent.csv --measure spc", "absent.csv cannot be read"),
        ("analyze lists.csv --measure lag_crp", "Did you mean 'lag-crp'"),
        ("analyze lists.csv --measure spc --by sesion", "Did you mean 'session'"),
        ("analyze lists.csv --measure spc --where session", "COLUMN=A,B"),
        ("analyze \x1b[2J --measure spc", r"\x1b[2J"),
        ("fit lists.csv --model crm --out run", "no model 'crm'"),
        ("fit lists.csv --model cmr --out run --set learning_rate=x", "takes a number"),
        ("fit lists.csv --model cmr --out run --starts 0", "starts must be"),
        ("fit lists.csv --model cmr --out run --method de --starts 3", "no setting 'starts'"),
        ("fit lists.csv --model cmr --out lists.csv", "not a folder"),
        ("score lists.csv --model cmr --params lists.csv", "no parameter 'list'"),
        ("score lists.csv --model cmr --params params.csv --lb -1", "lb must be"),
        ("simulate lists.csv --model cmr --params params.csv --out lists.csv --overwrite", "input"),
        ("report lists.csv --fit nowhere", "cannot be read"),
    ],
)
def test_errors_are_one_message_and_change_nothing(run, tmp_path, line, message):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    status, output, messages = run(line)
    assert (status, output) == (1, "")
    assert message in messages.splitlines()[-1]
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_as_a_process():
    line = [sys.executable, "-m", "reinstate", "analyze", "example:peers", "--measure", "pfr"]
    done = subprocess.run(line, capture_output=True, text=True, check=True)
    assert table(done.stdout).shape == (126 * 16, 5)


def test_every_public_name_resolves():
    assert all(getattr(reinstate, name).__doc__ for name in reinstate.__all__)
    with pytest.raises(AttributeError, match="nothing"):
        _ = reinstate.nothing


def test_a_network_through_the_commands(run, tmp_path):
    status, _, messages = run("fit lists.csv --model seq2seq:hidden=8 --steps 2 --out run")
    assert status == 0
    assert "random vector" in messages
    assert "Seq2Seq fitted to" in (tmp_path / "run/report.html").read_text(encoding="utf-8")
    output = run("score lists.csv --model seq2seq --params run/fits.csv")[1]
    np.testing.assert_allclose(table(output)["nll"], pd.read_csv("run/fits.csv")["nll"])
    assert "from a fit of seq2seq" in run("score lists.csv --model cmr --params run/fits.csv")[2]
    (tmp_path / "words.txt").write_text("pie 1 2\n")
    assert "BASKET" in run("fit lists.csv --model seq2seq --vectors words.txt --out other")[2]


def test_compare(run, tmp_path):
    line = "compare lists.csv --where session=1,2 --model cmr --model cmr:learning_rate=0 --out run"
    status, output, _ = run(f"{line} --folds session")
    assert status == 0
    assert set(table(output)["model"]) == {"cmr", "cmr:learning_rate=0", "chance"}
    assert len(pd.read_csv("run/heldout.csv")) == 2 * 3 * 8
    assert (tmp_path / "run/report.html").exists()
    assert "differs in held_out" in run(f"{line} --folds 2")[2]


def test_reading_options_convert_and_settings_of_a_measure(run, tmp_path):
    (tmp_path / "rows.txt").write_text("3 88 1 2\n0\n")
    status, _, messages = run("convert rows.txt --read length=3 --out rows.h5")
    assert (status, "--read intrusions=88" in messages) == (1, True)
    status, _, messages = run("convert rows.txt --read length=3 --read intrusions=88 --out rows.h5")
    assert "1 list with no recall: subject 1, list 2" in messages
    _, output, _ = run("analyze rows.h5 --measure lag-rank --set permutations=3 --seed 2")
    expected = reinstate.lag_rank("rows.h5", permutations=3, seed=2)
    pd.testing.assert_frame_equal(table(output), expected, check_dtype=False)
    assert (
        "Did you mean 'permutations'"
        in run("analyze rows.h5 --measure lag-rank --set permutation=3")[2]
    )


@pytest.mark.slow
def test_intervals_formulas_and_recovery(run, tmp_path):
    line = (
        "fit lists.csv --where subject=63 --model cmr --set recall_drift_rate~session --no-report"
    )
    assert run(f"{line} --set method.starts=4 --out varied")[0] == 0
    status, output, _ = run(
        "score lists.csv --where subject=63 --model cmr --params varied/fits.csv"
    )
    fit = reinstate.load("varied")
    assert (fit.run["method"]["starts"], fit.table.columns[-1]) == (4, "recall_drift_rate__session")
    assert table(output)["nll"][0] == pytest.approx(fit.table["nll"][0])

    assert (
        run("fit lists.csv --where subject=63 --model cmr --intervals --no-report --out run")[0]
        == 0
    )
    status, output, _ = run(
        "recover lists.csv --where subject=63 --model cmr --params run/fits.csv --fits 3 "
        "--no-report --out again"
    )
    assert (status, len(table(output))) == (0, 11)
    true = (
        pd.read_csv(tmp_path / "again/values.csv").groupby("parameter", sort=False)["true"].first()
    )
    np.testing.assert_allclose(true, reinstate.load("run").table[true.index].iloc[0])
