"""Where intrusions come from, when lists are missing, renumbered or simulated several times."""

import numpy as np
import pandas as pd
import pytest
from builders import long_table
from hypothesis import given, settings
from hypothesis import strategies as st

import reinstate
from reinstate import DataError
from reinstate.data.synthetic import rearranged


def kinds(data):
    return reinstate.intrusions(data).groupby("kind")["actual"].sum().to_dict()


def numbered(*sessions):
    """Sessions with these list numbers. Each list has a word of its own, and the intrusion z."""
    places = [(session, n) for session, numbers in enumerate(sessions, 1) for n in numbers]
    table = long_table(*(([f"w{row}"], "z") for row in range(len(places))))
    session, number = np.array(places)[table["list"] - 1].T
    return table.assign(session=session, list=number)


@pytest.mark.parametrize(
    ("sessions", "unknown"),
    [
        ([[1, 2, 3], [1, 2]], []),
        ([[0, 1, 2], [0, 1]], []),
        ([[1, 2], [3, 4], [5]], []),
        ([[3, 4], [0, 1, 2]], []),
        ([[-1, 1, 2], [1, 2]], []),
        ([[1, 2, 4, 5]], [(1, 4), (1, 5)]),
        ([[2, 3]], [(1, 2), (1, 3)]),
        ([[-1, 2]], [(1, 2)]),
        ([[1, 2], [2, 3]], [(2, 2), (2, 3)]),
        ([[0, 1], [1, 2]], [(2, 1), (2, 2)]),
        ([[1, 2], [4, 5], [6]], [(2, 4), (2, 5)]),
        ([[1, 3], [4, 5]], [(1, 3)]),
        ([[1, 2], [1, 2, 3], [3]], [(3, 3)]),
    ],
)
def test_list_numbers_show_which_lists_are_missing(sessions, unknown):
    found = reinstate.intrusions(numbered(*sessions), by=["session", "list"]).query("actual > 0")
    expected = {
        (session, number): "unknown" if (session, number) in unknown else "extra-list"
        for session, numbers in enumerate(sessions, 1)
        for number in numbers
    }
    assert found.set_index(["session", "list"])["kind"].to_dict() == expected


def test_a_matched_intrusion_is_prior_list_whatever_is_missing():
    table = long_table(("a", "z"), ("b", ""), ("c", "abz?"))
    assert kinds(table) == {"prior-list": 2, "extra-list": 2, "unidentified": 1}
    gapped = table[table["list"] != 2]
    assert kinds(gapped) == {"prior-list": 1, "extra-list": 1, "unidentified": 1, "unknown": 2}
    # A selection hides no list from the search.
    assert kinds(reinstate.read(table).select(list=[1, 3])) == kinds(table)


@pytest.mark.parametrize("declared", [True, 1, 1.0, "True", "TRUE"])
def test_declared_missing_lists(declared):
    table = long_table(("a", "z"), ("b", "az")).assign(missing_lists=declared)
    assert kinds(table) == {"prior-list": 1, "extra-list": 0, "unidentified": 0, "unknown": 2}
    with pytest.raises(DataError, match=r"no true list lags.*missing_lists"):
        reinstate.intrusion_lag(table)


@pytest.mark.parametrize("undeclared", [False, 0, "False", None])
def test_the_declaration_holds_only_for_its_own_lists(undeclared):
    table = long_table(("a", "z"), ("b", "az"))
    other = table.assign(subject=2, missing_lists=undeclared)
    data = reinstate.read(pd.concat([table.assign(missing_lists=True), other], ignore_index=True))
    assert kinds(data) == {"prior-list": 2, "extra-list": 2, "unidentified": 0, "unknown": 2}
    assert reinstate.intrusion_lag(data.select(subject=2), max_lag=1)["value"].tolist() == [0.5]


def test_rearranged_lists_have_no_list_lags():
    data = reinstate.read(long_table(("a", ""), ("b", ""), ("c", "ab")))
    mixed = rearranged(data, np.array([0, 0, 2]), np.array([1, 1, 1]))
    assert kinds(mixed) == {"prior-list": 1, "extra-list": 0, "unidentified": 0, "unknown": 1}
    with pytest.raises(DataError, match="no true list lags"):
        reinstate.intrusion_lag(mixed)


def test_a_lag_to_a_missing_list_has_no_value():
    table = long_table(("a", ""), ("b", ""), ("c", "abz")).query("list != 2")
    lags = reinstate.intrusion_lag(table, max_lag=2)
    np.testing.assert_array_equal(lags["value"], [np.nan, 1 / 3])


def test_no_lag_crosses_a_gap_where_lists_share_words():
    # The missing list 3 had a again, so the true lag is 1.
    table = long_table(("ax", ""), ("ay", ""), ("az", ""), ("b", "a")).query("list != 3")
    assert reinstate.intrusion_lag(table, max_lag=2)["possible"].tolist() == [0, 0]


@settings(max_examples=15)
@given(st.integers(0, 2**32))
def test_what_is_said_of_some_lists_is_true_of_them_in_the_whole_session(seed):
    random, words = np.random.default_rng(seed), list("abcdefghyz")
    table = long_table(*((word, random.choice(words, 3)) for word in words[:8]))
    kept = sorted(random.choice(np.arange(1, 9), random.integers(1, 9), replace=False))
    part, whole = table[table["list"].isin(kept)], reinstate.read(table).select(list=kept)

    found, true = kinds(part), kinds(whole)
    assert sum(found.values()) == sum(true.values())
    for kind in ("prior-list", "extra-list"):
        assert found[kind] <= true[kind] <= found[kind] + found.get("unknown", 0)

    found, true = (reinstate.intrusion_lag(x, by="list", max_lag=3) for x in (part, whole))
    source_is_kept = (found["list"] - found["list_lag"]).isin(kept)
    pd.testing.assert_frame_equal(found[source_is_kept], true[source_is_kept])
    assert not found["possible"][~source_is_kept].any()


def test_copies_of_a_list_may_stand_next_to_each_other():
    table = long_table(("a", "b"), ("a", "b"), ("b", "a"), ("b", "a"))
    table = table.assign(source_list=(table["list"] + 1) // 2, repetition=2 - table["list"] % 2)
    assert kinds(table) == {"prior-list": 2, "extra-list": 2, "unidentified": 0}
    assert reinstate.intrusion_lag(table, max_lag=1)["value"].tolist() == [1]


def test_the_even_lists_of_peers(shared):
    data = reinstate.read(shared / "data/peers/peers_exp1_171.csv.gz")
    whole = data.select(data.lists["list"] % 2 == 0)
    part = reinstate.read(whole.to_frame())
    found, true = kinds(part), kinds(whole)
    assert (found["prior-list"], found["extra-list"], true["prior-list"]) == (257, 0, 959)
    assert found["unknown"] == 959 - 257 + true["extra-list"]
    found, true = (reinstate.summarize(reinstate.intrusion_lag(x)) for x in (part, whole))
    np.testing.assert_array_equal(found["value"], true["value"].where(true["list_lag"] % 2 == 0))
