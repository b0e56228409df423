"""Contrasts of behaviour agree with SciPy's tests, and keep false alarms at their stated rate."""

import io

import numpy as np
import pandas as pd
import pytest
from builders import dataset, long_table
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from typer.testing import CliRunner

import reinstate
from reinstate import DataError
from reinstate.analysis import MEASURES
from reinstate.analysis.t_tests import holm
from reinstate.cli import app

WORDS = np.array(list("abcdef"))


def study(random, levels_of_subjects, lists=3):
    """Random recalls, by subjects who each have some lists at each of their levels."""
    recalls, levels = [], []
    for subject, own_levels in enumerate(levels_of_subjects, 1):
        for level in list(own_levels) * lists:
            recalls.append((WORDS, random.permutation(WORDS)[: random.integers(1, 7)], subject))
            levels.append(level)
    table = long_table(*recalls)
    return reinstate.read(table.assign(level=np.array(levels)[table["list"] - 1]))


def scores(data):
    """Each subject's proportion recalled at each level, counted from the long table."""
    counts = data.to_frame().groupby(["subject", "level", "trial_type"]).size().unstack()
    return (counts["recall"] / counts["study"]).unstack()


def test_proportion_recalled_counts_each_word_once():
    table = reinstate.proportion_recalled(dataset(("abac", "aaxc"), ("de", "")))
    assert table.iloc[0].to_dict() == {
        "subject": 1,
        "value": 0.4,
        "actual": 2,
        "possible": 5,
        "per_list": 1,
    }


@given(st.integers(0, 1000))
def test_subjects_with_both_levels_get_the_paired_test(seed):
    data = study(np.random.default_rng(seed), ["yx"] * 6 + ["x"])
    (row,) = reinstate.contrast(data, "recall", "level").to_dict("records")
    values = scores(data).dropna()
    expected = stats.ttest_rel(values["y"], values["x"])
    differences = values["y"] - values["x"]
    assert (row["first"], row["second"], row["test"], row["n_first"]) == ("x", "y", "paired", 6)
    assert [row[name] for name in ("t", "p", "df", "low", "high", "effect_size")] == pytest.approx(
        [*expected, 5, *expected.confidence_interval(), differences.mean() / differences.std()]
    )


@given(st.integers(0, 1000))
def test_subjects_with_one_level_get_welchs_test(seed):
    data = study(np.random.default_rng(seed), ["x"] * 4 + ["y"] * 7 + ["xy"])
    (row,) = reinstate.contrast(data, "recall", "level", level=0.9).to_dict("records")
    values = scores(data).iloc[:-1]
    x, y = values["x"].dropna(), values["y"].dropna()
    expected = stats.ttest_ind(y, x, equal_var=False)
    # Cohen's d follows from the t of Student's test.
    cohens_d = stats.ttest_ind(y, x).statistic * np.sqrt(1 / 4 + 1 / 7)
    assert (row["test"], row["n_first"], row["n_second"]) == ("Welch", 4, 7)
    assert [row[name] for name in ("t", "p", "df", "low", "high", "effect_size")] == pytest.approx(
        [*expected, expected.df, *expected.confidence_interval(0.9), cohens_d]
    )


def test_subjects_who_are_left_out_are_counted(caplog):
    reinstate.contrast(study(np.random.default_rng(0), ["xy"] * 3 + ["y"]), "recall", "level")
    assert "paired test of level x and y leaves out 1 subject with only one" in caplog.text


def test_holms_correction_by_hand():
    corrected = holm(np.array([0.04, np.nan, 0.01, 0.03, 0.5]))
    np.testing.assert_allclose(corrected, [0.09, np.nan, 0.04, 0.09, 0.5])


def test_levels_and_points_are_one_family():
    data = study(np.random.default_rng(0), [[2, 10, 1]] * 8)
    table = reinstate.contrast(data, "spc", "level", at="position<3")
    assert table[["first", "second", "position"]].to_numpy().tolist() == [
        [first, second, position]
        for first, second in ((1, 2), (1, 10), (2, 10))
        for position in (1, 2)
    ]
    curve = reinstate.spc(data, by="level").query("position == 2").set_index("level")["value"]
    expected = stats.ttest_rel(curve[10].to_numpy(), curve[2].to_numpy())
    last = table.iloc[-1]
    assert last["p_uncorrected"] == pytest.approx(expected.pvalue)
    assert [last["low"], last["high"]] == pytest.approx(expected.confidence_interval(1 - 0.05 / 6))
    np.testing.assert_allclose(table["p"], holm(table["p_uncorrected"].to_numpy()))


def test_few_null_curves_are_flagged_anywhere():
    random = np.random.default_rng(0)
    data = study(random, ["xy"] * 1200).to_frame()
    data = reinstate.read(data.assign(experiment=(data["subject"] - 1) // 12))
    raw = reinstate.contrast(data, "spc", "level", split="experiment")
    by_experiment = raw.groupby("experiment")["p_uncorrected"]
    assert (by_experiment.min() < 0.05).mean() > 0.15
    assert by_experiment.agg(lambda p: np.nanmin(holm(p.to_numpy())) < 0.05).mean() <= 0.08


def test_values_that_do_not_vary_get_no_test():
    table = long_table(*[("abc", recalled, s) for s in (1, 2, 3) for recalled in ("a", "ab")])
    (row,) = reinstate.contrast(table.assign(level=table["list"] % 2), "recall", "level").to_numpy()
    assert row[2] == pytest.approx(-1 / 3)
    assert np.isnan(row[3:7].astype(float)).all()


@pytest.mark.parametrize("measure", MEASURES)
def test_every_measure_is_contrasted(measure):
    random = np.random.default_rng(1)
    lists = []
    for subject in range(4):
        for number in range(12):
            words = [f"w{(3 * number + each) % 40}" for each in range(6)]
            earlier = f"w{(3 * number - random.integers(1, 5)) % 40}"
            lists.append((words, [*random.choice(words, 5), earlier], subject))
    table = long_table(*lists)
    table = table.assign(
        list=(table["list"] - 1) % 12 + 1,
        level=table["list"] % 2,
        category=table["position"] % 2,
        rt_ms=(table["position"] * 1000 + random.integers(900, size=len(table))).where(
            table["trial_type"] == "recall"
        ),
    )
    names = [f"w{number}" for number in range(40)]
    settings = {}
    if measure in ("semantic-crp", "distance-rank"):
        settings["vectors"] = pd.DataFrame(np.corrcoef(random.normal(size=(40, 5))), names, names)
    result = reinstate.contrast(table, measure, "level", **settings)
    curve = MEASURES[measure](table, by="level", **settings)
    points = list(result.columns[: result.columns.get_loc("first")])
    values = curve.set_index([*points, "subject", "level"])["value"].unstack()
    differences = (values[1] - values[0]).dropna()
    expected = differences.groupby(points).mean() if points else [differences.mean()]
    np.testing.assert_allclose(result["estimate"], expected, atol=1e-9)


def test_a_column_of_words_can_be_contrasted():
    table = long_table(("abcd", "ab", 1), ("abcd", "abc", 2), ("abcd", "a", 3))
    table["early"] = (table["position"] < 3).where(table["trial_type"] == "study")
    row = reinstate.contrast(table, "recall", "early").iloc[0]
    assert (row["test"], row["estimate"]) == ("paired", pytest.approx(2 / 3))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"by": "subject"}, "not subject"),
        ({"by": "same"}, "needs 2 to 30 levels"),
        ({"by": "level", "at": "lag=1"}, "no points by 'lag'"),
        ({"by": "level", "at": "position=9"}, "No point has position '9'"),
        ({"by": "level", "category": "x"}, "no setting 'category'"),
    ],
)
def test_what_cannot_be_contrasted_is_refused(arguments, message):
    table = study(np.random.default_rng(0), ["xy"] * 3).to_frame().assign(same=1)
    with pytest.raises(reinstate.ReinstateError, match=message):
        reinstate.contrast(table, "spc", **arguments)


@pytest.mark.parametrize(
    ("conditions", "lists"),
    [
        (["list>2"], [3, 4]),
        (["list >= 2", "list<4"], [2, 3]),
        (["list!=1,4"], [2, 3]),
        (["Group=a<b"], [1]),
        (["age<=30"], [1, 2]),
        (["age!=20"], [2, 3, 4]),
    ],
)
def test_conditions(conditions, lists):
    table = long_table(*[("ab", "a")] * 4)
    table["group"] = table["list"].map({1: "a<b"}).fillna("c")
    table["age"] = table["list"].map({1: 20, 2: 30, 4: 100})
    assert reinstate.read(table).where(*conditions).lists["list"].tolist() == lists


@pytest.mark.parametrize(
    ("condition", "message"),
    [("list", "put quotes"), ("list<x", "'x' is not one"), ("list!=7", "no list has list '7'")],
)
def test_unclear_conditions_are_refused(condition, message):
    with pytest.raises(DataError, match=message):
        dataset(("ab", "a")).where(condition)


def test_the_command(tmp_path):
    data = study(np.random.default_rng(0), ["xyz"] * 5)
    data.write(tmp_path / "a.csv")
    arguments = ["contrast", str(tmp_path / "a.csv"), "--measure", "recall", "--by", "level"]
    result = CliRunner().invoke(app, [*arguments, "--where", "level!=y"], catch_exceptions=False)
    (row,) = pd.read_csv(io.StringIO(result.stdout)).to_dict("records")
    values = scores(data)
    assert row["p"] == pytest.approx(stats.ttest_rel(values["z"], values["x"]).pvalue)
    assert row["estimate"] == pytest.approx((values["z"] - values["x"]).mean())
