import json
from pathlib import Path

import pandas as pd
import pytest
from builders import dataset

import reinstate
from reinstate import CMR, ModelError, StorageError, load
from reinstate.runs.signature import signed

QUICK = reinstate.MultiStart(starts=2, steps=3)
FORMAT_1 = Path(__file__).parent / "saved" / "format_1"
ODD_IDS = dataset(("abcd", "dcb", "007"), ("abcd", "daa", "=1+1"), ("abcd", "a", "NA"))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("pooled", [False, True])
def test_a_saved_fit_comes_back_whole(tmp_path, pooled):
    model = CMR(learning_rate=0.3, primacy_scale=(1, 9), allow_repeated_recalls=True)
    fit = reinstate.fit(model, ODD_IDS, pooled=pooled, mask="first-recall", lb=1e-6, method=QUICK)
    fit.save(tmp_path)
    back = load(tmp_path)
    assert (back.model, back.run, back.outcome) == (model, fit.run, fit.outcome)
    pd.testing.assert_frame_equal(back.table, fit.table, check_exact=True)
    pd.testing.assert_frame_equal(back.diagnostics, fit.diagnostics)
    assert back.score(ODD_IDS)["nll"].sum() == pytest.approx(fit.table["nll"].sum())
    assert back.trace(ODD_IDS).table.equals(fit.trace(ODD_IDS).table)
    assert back.simulate(ODD_IDS).fingerprint() == fit.simulate(ODD_IDS).fingerprint()


def test_format_1_opens():
    fit = load(FORMAT_1)
    assert fit.model == CMR(learning_rate=0.3, primacy_scale=(1, 9), learn_after_drift=False)
    assert fit.table["subject"].tolist() == ["007", "=1+1", "NA"]
    assert fit.run["data"] == ODD_IDS.fingerprint()
    assert fit.score(ODD_IDS)["nll"].tolist() == pytest.approx(fit.table["nll"].tolist())


def test_a_network_of_format_1_opens():
    fit = load(FORMAT_1.with_name("format_1_network"))
    assert (fit.model.hidden, fit.model.trained.roster.words) == (3, tuple("abcd"))
    data = dataset(
        ("abcd", "dcb", "007"), ("abcd", "daa", "=1+1"), ("abcd", "a", "NA"), ("abcd", "ab", "NA")
    )
    assert fit.score(data)["nll"].tolist() == pytest.approx(fit.table["nll"].tolist(), rel=1e-5)


def test_another_run_is_never_replaced_unasked(tmp_path, few, few_fit):
    few_fit.save(tmp_path)
    (tmp_path / "report.html").write_text(signed("of the first run"))
    (tmp_path / "notes.txt").write_text("mine")
    few_fit.save(tmp_path)
    before, other = contents(tmp_path), reinstate.fit(CMR(), few, seed=1, method=QUICK)
    with pytest.raises(StorageError, match="differs in method, seed"):
        other.save(tmp_path)
    assert contents(tmp_path) == before
    other.save(tmp_path, overwrite=True)
    assert set(contents(tmp_path)) == {"run.json", "fits.csv", "diagnostics.csv", "notes.txt"}
    assert load(tmp_path).run["seed"] == 1


def test_files_that_are_not_ours_are_kept(tmp_path, few_fit):
    (tmp_path / "fits.csv").write_text("mine")
    for folder in (tmp_path, tmp_path / "fits.csv", tmp_path / "fits.csv" / "run"):
        with pytest.raises(StorageError, match="Name another"):
            few_fit.save(folder)
    assert contents(tmp_path) == {"fits.csv": b"mine"}


def test_a_users_mask_must_be_given_again(tmp_path):
    def early(presented, recalls):
        return recalls < 4

    reinstate.fit(CMR(), ODD_IDS, mask=early, method=QUICK).save(tmp_path)
    back = load(tmp_path)
    with pytest.raises(ModelError, match="custom:early"):
        back.score(ODD_IDS)
    assert back.score(ODD_IDS, mask=early)["nll"].tolist() == pytest.approx(
        back.table["nll"].tolist()
    )


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("run.json", lambda text: text[:50], "cannot be read"),
        ("run.json", lambda text: "[]", "not of the format"),
        ("run.json", lambda text: json.dumps(json.loads(text) | {"format_version": 99}), "Upgrade"),
        ("run.json", lambda text: text.replace('"bounds"', '"bonds"'), "damaged"),
        ("fits.csv", lambda text: text[:-150], "has lost"),
        ("fits.csv", lambda text: text[: text.rindex("\n", 0, -1) + 1], "has lost rows"),
    ],
)
def test_damage_is_named(tmp_path, few_fit, name, damage, message):
    few_fit.save(tmp_path)
    (tmp_path / name).write_text(damage((tmp_path / name).read_text()))
    with pytest.raises(StorageError, match=message):
        load(tmp_path)
