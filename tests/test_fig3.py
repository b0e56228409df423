"""Figure 3: its splits, tables, verdicts, heat maps and folder."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from builders import dataset
from matplotlib.figure import Figure

import reinstate
from reinstate.cli.fig3 import run_fig3
from reinstate.data.vectors import table_of_vectors
from reinstate.paper import fig3_design as design
from reinstate.paper import fig3_tables as tables
from reinstate.paper.fig3 import QUICK, Budget, reproduce_fig3
from reinstate.paper.fig3_claims import claims
from reinstate.paper.fig3_plot import draw_errors
from reinstate.paper.reinstatement import reinstatement, reinstatement_figure

SAVED = Path(__file__).parent / "saved" / "0.1.0"


def subjects_with(lists):
    return dataset(*(("ab", "a", who) for who, count in enumerate(lists) for _ in range(count)))


def errors_of(differences, condition=design.MAIN, measure="spc"):
    """A table of errors in which each network's exceed CMR's by its differences."""
    networks = {label: 1 + np.array(each) for label, each in differences.items()}
    about = {"condition": condition, "measure": measure, design.CURVE_CMR: 1.0, design.FLOOR: 0.5}
    return pd.DataFrame(about | networks)


def test_no_split_tests_a_fitted_list_and_the_ablations_share_the_quarter():
    data = subjects_with([40, 24, 96])
    conditions = {each.name: each for each in design.conditions(data, Budget(check_subjects=2), 0)}
    for condition in conditions.values():
        assert condition.fitted.keys.merge(condition.test.keys).empty
    quarter = conditions[design.QUARTER].test
    assert np.bincount(quarter.subject_index).tolist() == [10, 6, 24]
    assert conditions[design.ABLATIONS].test.keys.equals(quarter.select(subject=[0, 1]).keys)


@pytest.mark.parametrize("lists", [[28] * 6, [40] * 5 + [28], [40] * 6])
def test_there_is_no_p_value_from_one_test_list(lists):
    # A twentieth of 28 lists is one, and of 40 it is two.
    main = design.conditions(subjects_with(lists), QUICK, seed=0)[0]
    errors = errors_of(dict.fromkeys(design.NETWORKS, np.arange(1, 7) / 10))
    untested = tables.untested([main])
    tests = tables.tests(errors, untested)
    np.testing.assert_allclose(tests["difference"], 0.35)
    ax = Figure().subplots()
    draw_errors(ax, errors, tests)
    labels = " ".join(label.get_text() for label in ax.get_xticklabels())
    if 28 in lists:
        assert tests[["w", "p"]].isna().all(axis=None)
        assert f"one test list for {lists.count(28)} subject" in untested[main.name]
        assert "p =" not in labels
    else:
        np.testing.assert_allclose(tests["p"], 2 / 2**6)
        assert "p = 0.03" in labels


def test_a_claim_holds_only_if_the_difference_is_significant_and_as_claimed():
    steps = np.arange(1, 9) / 100
    differences = {
        design.LITERAL: steps,
        design.OURS: -steps,
        design.POPULATION: steps * [1, -1, 1, -1, 1, -1, 1, -1],
    }
    conditions = (design.MAIN, design.QUARTER, design.LAST_SIXTH, design.LESS_DATA)
    errors = pd.concat([errors_of(differences, condition) for condition in conditions])
    curves = pd.DataFrame({"condition": design.MAIN, "measure": ["spc", "pfr", "lag-crp"], "x": 1})
    curves = curves.assign(people=0.5, seq2seq=[0.5, 0.56, 0.5], seq2seq_individual=0.54)
    verdicts = {}
    for claim in claims(curves, tables.tests(errors, [design.MAIN])):
        verdicts.setdefault(claim.figure, []).append(claim.holds)
    assert verdicts == {
        "3D–F": [False, True],
        "3G": [None, None, None, False, True, False],
        "S2": [False, True, True],
        "S3": [True, False, False],
    }


def test_cmrs_heat_map_is_its_chance_of_each_item_and_leaves_out_errors(few, few_fit):
    one = few.select(np.arange(len(few)) == (few.recalls == -1).any(axis=1).argmax())
    weights = reinstatement(few_fit, one)
    recalls = one.recalls[one.correct]
    trace = few_fit.trace(one)
    expected = trace.table["probability"][:-1] / (1 - trace["probabilities"][:-1, 0])
    np.testing.assert_allclose(weights[np.arange(len(recalls)), recalls - 1], expected)
    (marks,) = reinstatement_figure({"CMR": few_fit}, one).axes[0].lines
    assert marks.get_ydata().tolist() == recalls.tolist()
    with pytest.raises(reinstate.DataError, match="one list"):
        reinstatement(few_fit, few)


def test_a_finished_folder_is_opened_and_not_said_to_be_written(tmp_path, monkeypatch, capsys):
    out = Path(shutil.copytree(SAVED / "fig3", tmp_path / "fig3"))
    before = sorted(out.rglob("*"))
    budget = Budget(2, 1, hidden=2, epochs=1, optimisation_steps=2, simulated_lists=4)
    monkeypatch.setattr("reinstate.paper.fig3.QUICK", budget)
    run_fig3(str(SAVED / "data.csv"), out, str(SAVED / "vectors.txt"), True, {"overwrite": False})
    printed = capsys.readouterr()
    assert printed.out == (out / "tests.csv").read_text()
    assert "Opened the finished run" in printed.err
    assert "Wrote" not in printed.err
    assert "NOT TESTED (the paper's method, 5% held out)" in printed.err
    assert sorted(out.rglob("*")) == before


@pytest.mark.slow
def test_figure_3_is_right_and_resumes(tmp_path, monkeypatch):
    lists = [
        ("abcdef", "fe" if subject % 2 else "abc", subject)
        for subject in range(3)
        for _ in range(8)
    ]
    data = dataset(*lists)
    budget = Budget(check_subjects=1, hidden=4, epochs=2, optimisation_steps=3, simulated_lists=8)
    with monkeypatch.context() as patch:
        patch.setattr("reinstate.paper.fig3._tabulate", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            reproduce_fig3(data, tmp_path, budget=budget)
    # Every fit and simulation was kept.
    monkeypatch.setattr("reinstate.paper.fig3.Request.execute", pytest.fail)
    monkeypatch.setattr("reinstate.paper.fig3_tables.predict", pytest.fail)
    result = reproduce_fig3(data, tmp_path, budget=budget)

    main = result.curves.query("condition == '90-5-5' and measure == 'spc' and subject == 1")
    assert main["people"].tolist() == main["noise_floor"].tolist() == [0, 0, 0, 0, 1, 1]
    error = result.rmse.query("condition == '90-5-5' and measure == 'spc' and subject == 1").iloc[0]
    assert error["seq2seq"] == pytest.approx(
        np.sqrt(((main["people"] - main["seq2seq"]) ** 2).mean())
    )
    assert len(result.tests) == 4 * 3 * 3
    # A subject's lists are all alike, so any of them has the NLL of a test list.
    ours = reinstate.load(tmp_path / "fits" / design.QUARTER / design.OURS)
    nll = ours.score(data)["nll"] / 8
    of_quarter = result.likelihood[result.likelihood["condition"] == design.QUARTER]
    np.testing.assert_allclose(of_quarter[design.OURS], nll, rtol=1e-5)
    assert result.ablations.set_index("label")["nll"][design.OURS] == pytest.approx(nll[0])
    assert (tmp_path / "fig3.pdf").read_bytes().startswith(b"%PDF")
    assert (tmp_path / "report.html").read_text(encoding="utf-8").count("<img") == 3

    (tmp_path / "fig3.pdf").write_bytes(b"%PDF as drawn before")
    opened = reproduce_fig3(data, tmp_path, budget=budget)
    for name in ("tests", "likelihood", "ablations"):
        pd.testing.assert_frame_equal(getattr(opened, name), getattr(result, name))
    assert opened.claims == result.claims
    with pytest.raises(reinstate.StorageError, match="differs in seed"):
        reproduce_fig3(data, tmp_path, budget=budget, seed=1)
    other_words = dataset(*(("abcxef", *rest) for _, *rest in lists))
    with pytest.raises(reinstate.StorageError, match="differs in data"):
        reproduce_fig3(other_words, tmp_path, budget=budget)
    same_name = table_of_vectors("random", "abcdef", np.ones((6, 50)))
    with pytest.raises(reinstate.StorageError, match="differs in inputs"):
        reproduce_fig3(data, tmp_path, vectors=same_name, budget=budget)
