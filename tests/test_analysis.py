import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from builders import dataset, long_table, random_lists
from hypothesis import given, settings
from hypothesis import strategies as st
from psifr import fr
from scipy import stats

import reinstate
from reinstate.analysis import MEASURES
from reinstate.analysis.summary import predictive_band


def counts(curve, x, column):
    return curve.set_index(x)[column].loc[lambda count: count > 0].to_dict()


def assert_agrees_with_psifr(table):
    # psifr knows no sessions, so lists are numbered through them.
    keys = [key for key in ("subject", "session", "list") if key in table]
    merged = fr.merge_free_recall(table.assign(list=table.groupby(keys).ngroup()))
    pairs = [
        (reinstate.spc(table), fr.spc(merged).rename(columns={"recall": "prob"}), ["position"]),
        (reinstate.pnr(table), fr.pnr(merged), ["output", "position"]),
        (reinstate.pfr(table), fr.pnr(merged).query("output == 1"), ["position"]),
        (reinstate.lag_crp(table), fr.lag_crp(merged), ["lag"]),
    ]
    for ours, theirs, bins in pairs:
        theirs = theirs.rename(columns={"input": "position", "prob": "value"})
        shared = [
            "subject",
            *bins,
            *(name for name in ("value", "actual", "possible") if name in theirs),
        ]
        np.testing.assert_allclose(ours[shared].astype(float), theirs[shared].astype(float))


def test_agrees_with_psifr_on_the_example():
    assert_agrees_with_psifr(fr.sample_data("peers_notask"))


def test_agrees_with_psifr_where_lists_restart(shared):
    table = pd.read_csv(shared / "data/peers/peers_exp1_171.csv.gz", nrows=30_000)
    assert_agrees_with_psifr(table[table["subject"] < table["subject"].max()])


@settings(max_examples=12)
@given(st.integers(0, 2**32), st.lists(st.integers(2, 9), min_size=1, max_size=6))
def test_agrees_with_psifr_on_lists_of_mixed_length(seed, lengths):
    assert_agrees_with_psifr(long_table(*random_lists(np.random.default_rng(seed), lengths)))


def test_transitions_through_errors_do_not_count():
    crp = reinstate.lag_crp(dataset(("abcdef", "fxefab")))
    assert counts(crp, "lag", "actual") == {1: 1}
    assert counts(crp, "lag", "possible") == {1: 1, 2: 1, 3: 1}
    assert crp.loc[crp["possible"] == 0, "value"].isna().all()


def test_an_item_studied_twice_stands_at_its_first_position():
    data = dataset(("abac", "ab"))
    assert reinstate.spc(data)["value"].tolist() == [1, 1, 1, 0]
    assert counts(reinstate.lag_crp(data), "lag", "actual") == {1: 1}
    assert counts(reinstate.lag_crp(data), "lag", "possible") == {1: 1, 3: 1}


def test_padding_never_reaches_a_denominator():
    data = dataset(("abc", "ca"), ("ab", ""), ("ab", "xb", 2))
    spc, pfr = reinstate.spc(data), reinstate.pfr(data)
    assert list(spc) == ["subject", "position", "value", "actual", "possible"]
    assert spc["possible"].tolist() == [2, 2, 1, 1, 1, 0]
    np.testing.assert_equal(spc["value"].to_numpy(), [0.5, 0, 1, 0, 1, np.nan])
    assert pfr["possible"].tolist() == [1, 1, 1, 1, 1, 0]
    assert pfr["actual"].tolist() == [0, 0, 1, 0, 1, 0]


def test_stop_probability():
    stops = reinstate.stop_probability(dataset(("abc", ""), ("abc", "axa"), ("abc", "cba")))
    assert stops["position"].tolist() == [1, 2, 3, 4]
    assert stops["actual"].tolist() == [1, 1, 0, 1]
    assert stops["possible"].tolist() == [3, 2, 1, 1]


@pytest.mark.parametrize(
    "measure",
    [
        MEASURES[name]
        for name in ("spc", "pfr", "pnr", "stop", "lag-crp", "lag-rank", "repeats", "intrusions")
    ],
)
def test_by_equals_selecting(few, measure):
    grouped = measure(few, by="session").query("session == 2").drop(columns="session")
    pd.testing.assert_frame_equal(grouped.reset_index(drop=True), measure(few.select(session=2)))


def test_by_keeps_lists_with_no_value():
    table = long_table(("a", "a"), ("a", ""))
    curve = reinstate.spc(table.assign(cue=["x", "x", None]), by="cue")
    assert curve["value"].tolist() == [1, 0]
    assert len(reinstate.summarize(curve)) == 2


def test_summary_is_a_t_interval_over_subjects(peers):
    crp = reinstate.lag_crp(peers)
    values = crp.query("lag == 15")["value"].dropna()
    row = reinstate.summarize(crp, level=0.9).set_index("lag").loc[15]
    assert row["subjects"] == len(values) < 126
    expected = [values.mean(), *stats.ttest_1samp(values, 0).confidence_interval(0.9)]
    np.testing.assert_allclose(row[["value", "low", "high"]], expected)


@pytest.mark.parametrize("name", ["low", "high", "subjects"])
@pytest.mark.parametrize("summary", [reinstate.summarize, predictive_band])
def test_a_group_may_be_named_as_a_column_of_the_summary(few, summary, name):
    table = few.to_frame().assign(repetition=lambda rows: rows["session"])
    odd = table["list"] % 2
    expected = summary(reinstate.spc(table.assign(odd=odd), by=["odd", "repetition"]))
    found = summary(reinstate.spc(table.assign(**{name: odd}), by=[name, "repetition"]))
    pd.testing.assert_frame_equal(found, expected.rename(columns={"odd": f"by_{name}"}))


def test_a_renamed_group_takes_no_other_groups_name():
    table = long_table(("a", "a")).assign(low="x", by_low="y")
    summary = reinstate.summarize(reinstate.spc(table, by=["low", "by_low"]))
    assert summary[["by_by_low", "by_low", "value"]].iloc[0].tolist() == ["x", "y", 1]


def test_the_predictive_band_of_a_score():
    table = long_table(("a", "aa"), ("a", "a")).assign(repetition=lambda rows: rows["list"])
    band = predictive_band(reinstate.repeats(table, by="repetition"))
    assert list(band) == ["value", "low", "high"]
    assert band["value"].tolist() == [0.25]


def test_one_subject_has_no_interval():
    summary = reinstate.summarize(reinstate.spc(dataset(("ab", "a"))))
    assert summary["value"].tolist() == [1, 0]
    assert summary["low"].isna().all()


def test_analysis_imports_nothing_heavy():
    script = (
        "import sys, reinstate.cli; reinstate.lag_crp('example:peers');"
        "print(sorted({'jax', 'numba', 'matplotlib', 'psifr', 'scipy'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
