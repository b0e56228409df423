"""Subjects about whom a fit knows nothing get no ordinary-looking numbers."""

import numpy as np
import pandas as pd
import pytest
from builders import PARAMS, dataset

import reinstate
from reinstate import CMR, DataError, ModelError, Seq2Seq

QUICK = reinstate.MultiStart(starts=2, steps=20)
RECALLS = {1: ["dcb", "da", "ab", "c"], 2: ["", "x", "", ""], 3: ["d", "dca", "bc", "cd"]}
DATA = dataset(*(("abcd", recall, who) for who, recalls in RECALLS.items() for recall in recalls))
OTHERS = DATA.select(subject=[1, 3])


def test_a_subject_with_no_recall_is_blank_named_and_changes_nothing(tmp_path, caplog):
    reinstate.fit(CMR(), DATA, method=QUICK, intervals=True, out=tmp_path)
    fit, without = (
        reinstate.load(tmp_path),
        reinstate.fit(CMR(), OTHERS, method=QUICK, intervals=True),
    )
    known = fit.table.iloc[1].dropna()
    assert [name for name in known.index if "stop_probability_scale" not in name] == [
        "subject",
        "nll",
    ]
    assert known["nll"] == pytest.approx(0, abs=1e-4)
    pd.testing.assert_frame_equal(fit.without_blanks().table, without.table)
    assert fit.summary() == f"{without.summary()}, 1 more left blank"
    assert fit.cautions() == [
        "Subject 2 has no correct recall, so their memory parameters are left blank.",
        *without.cautions(),
    ]
    np.testing.assert_allclose(fit.score(DATA)["nll"], fit.table["nll"])
    recalling = DATA.to_frame().replace({"item": {"x": "a"}})
    assert fit.score(recalling)["nll"].isna().tolist() == [False, True, False]
    caplog.clear()
    assert reinstate.simulate(CMR(), DATA, tmp_path / "fits.csv").subjects.tolist() == [1, 3]
    assert "Subject 2 has no fitted values" in caplog.text
    with pytest.raises(ModelError, match="blank for subject 2"):
        fit.trace(DATA.select(subject=2))
    reinstate.write_report(fit, DATA, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Subject 2 has no correct recall" in page
    assert ">nan<" not in page


def test_studies_leave_that_subject_out():
    compared = reinstate.compare([(CMR(), QUICK)], DATA, folds=2)
    assert compared.scores["subject"].unique().tolist() == [1, 3]
    assert "cmr: Subject 2 has no correct recall" in "".join(compared.outcome["cautions"])
    recovered = reinstate.recover([(CMR(), QUICK)], DATA, fits=4)
    assert recovered.values.notna().all(axis=None)
    assert "cmr: Subject 2 has no correct recall" in "".join(recovered.outcome["cautions"])
    assert recovered.outcome["summary"].startswith("2 subjects")


def test_a_pooled_fit_counts_their_stops():
    model = CMR(**PARAMS | {"stop_probability_scale": (0, 1), "stop_probability_growth": 0})
    fit = reinstate.fit(model, DATA, pooled=True)
    assert fit.table["stop_probability_scale"][0] == pytest.approx(12 / (12 + 16), abs=1e-3)


def test_nobody_recalling_can_be_analysed_and_scored_but_not_fitted():
    nobody = DATA.select(subject=2)
    assert (reinstate.spc(nobody)["value"] == 0).all()
    assert reinstate.score(CMR(), nobody, PARAMS)["nll"][0] == pytest.approx(-4 * np.log(0.04))
    for attempt in (
        lambda: reinstate.fit(CMR(), nobody),
        lambda: reinstate.fit(CMR(), nobody, pooled=True),
        lambda: reinstate.fit(Seq2Seq(), nobody),
        lambda: reinstate.compare([CMR()], nobody, folds=2),
    ):
        with pytest.raises(DataError, match="no correct recall"):
            attempt()


def test_a_network_marks_and_names_subjects_that_it_never_saw(caplog):
    fit = reinstate.fit(Seq2Seq(hidden=2), OTHERS, method=reinstate.Training(steps=1))
    assert "unknown_subject" not in fit.score(OTHERS)
    assert not caplog.text
    renamed = OTHERS.to_frame().replace({"subject": {3: "LTP003"}})
    assert fit.score(renamed)["unknown_subject"].tolist() == [False, True]
    assert fit.score(renamed, per="list")["unknown_subject"].sum() == 4
    assert "not trained on subject LTP003" in caplog.text


def test_a_subject_whose_recalls_are_all_masked_is_blank(tmp_path):
    firsts_only = RECALLS | {2: ["d", "a", "", "c"]}
    data = dataset(*(("abcd", each, who) for who, own in firsts_only.items() for each in own))
    reinstate.fit(CMR(), data, mask="first-recall", method=QUICK, out=tmp_path)
    fit = reinstate.load(tmp_path)
    known = fit.table.iloc[1].dropna().index.tolist()
    assert known == ["subject", "nll", "stop_probability_scale", "stop_probability_growth"]
    assert "Subject 2 has no recall that the mask keeps" in fit.cautions()[0]
    without = reinstate.fit(CMR(), OTHERS, mask="first-recall", method=QUICK)
    pd.testing.assert_frame_equal(fit.without_blanks().table, without.table)

    alone = data.select(subject=2)
    with pytest.raises(ModelError, match="no recall to fit"):
        reinstate.fit(CMR(), alone, mask="first-recall", pooled=True)
    only_stopping = CMR(**PARAMS | {"stop_probability_scale": (0, 1)})
    assert "blank" not in reinstate.fit(only_stopping, alone, mask="first-recall").run


def test_a_total_that_needs_blank_values_is_blank():
    fit = reinstate.fit(CMR(), DATA, method=QUICK)
    assert fit.score(DATA, per="total")["nll"][0] == pytest.approx(fit.table["nll"].sum())
    recalling = DATA.to_frame().replace({"item": {"x": "a"}})
    assert np.isnan(fit.score(recalling, per="total")["nll"][0])
