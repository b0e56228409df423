"""Ranks, semantic and category measures, errors and times: by eye, by enumeration and by psifr."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from builders import MATRIX, VECTORS, WORDS, dataset, long_table, random_lists
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from psifr import fr

import reinstate
from reinstate import DataError
from reinstate.analysis import MEASURES


def counts(table, *keys):
    rows = table[table["possible"] > 0].set_index(list(keys))
    return dict(zip(rows.index, zip(rows["actual"], rows["possible"], strict=True), strict=True))


def random_table(seed):
    """Two subjects' lists of the same words in different orders, with errors and categories."""
    random, lists = np.random.default_rng(seed), []
    for number, (studied, recalled) in enumerate(random_lists(random, [8] * 12)):
        lists.append((random.permutation(studied), recalled, 1 + number // 6))
    table = long_table(*lists)
    index = table["item"].map({word: number for number, word in enumerate(WORDS)})
    return table.assign(index=index, category=index % 3, rt_ms=table["position"] ** 2)


@pytest.mark.parametrize("seed", range(2))
def test_agrees_with_psifr(seed):
    table = random_table(seed)
    data = reinstate.read(table)
    scored = fr.merge_free_recall(table, study_keys=["index", "category"])
    unit = MATRIX / np.linalg.norm(MATRIX.astype(float), axis=1, keepdims=True)
    cosines, edges = unit @ unit.T, np.array([-0.8, -0.2, 0.1, 0.6, 1])
    square = pd.DataFrame(cosines, WORDS, WORDS)
    pairs = [
        (reinstate.lag_rank(data), fr.lag_rank(scored)["rank"]),
        (reinstate.compound_lag_crp(data), fr.lag_crp_compound(scored)["prob"]),
        (
            reinstate.distance_rank(data, VECTORS),
            fr.distance_rank(scored, "index", -cosines)["rank"],
        ),
        (
            reinstate.distance_rank(data, square),
            fr.distance_rank(scored, "index", -cosines)["rank"],
        ),
        (
            reinstate.semantic_crp(data, VECTORS, edges=edges),
            fr.distance_crp(scored, "index", cosines, edges)["prob"],
        ),
        (reinstate.category_crp(data), fr.category_crp(scored, "category")["prob"]),
        (reinstate.arc(data), fr.category_clustering(scored, "category")["arc"]),
    ]
    # psifr's LBC needs categories of one size, and is positive for a list with no recall.
    halves = table.assign(category=table["index"] % 2)
    scored = fr.merge_free_recall(halves, study_keys=["category"])
    recalling = scored.groupby("list")["output"].transform("max") > 1
    pairs.append(
        (reinstate.lbc(halves), fr.category_clustering(scored[recalling], "category")["lbc"])
    )
    for ours, theirs in pairs:
        np.testing.assert_allclose(ours["value"], theirs, atol=1e-12, err_msg=ours.attrs["measure"])


def test_agrees_with_psifr_on_real_categories_and_intrusions():
    data = reinstate.read("example:categories").select(subject=[1, 2], list_type="mixed")
    scored = fr.merge_free_recall(data.to_frame(), study_keys=["category"])
    theirs = fr.category_clustering(scored, "category")
    for name in ("arc", "lbc"):
        np.testing.assert_allclose(MEASURES[name](data)["value"], theirs[name])
    table = fr.sample_data("peers_notask").query("subject < 70 and session == 1")
    table["list"] = table.groupby("subject")["list"].rank(method="dense").astype(int)
    theirs = fr.pli_list_lag(fr.merge_free_recall(table), max_lag=2)
    ours = reinstate.intrusion_lag(table, max_lag=2)
    assert ours["actual"].tolist() == theirs["count"].tolist()
    assert ours["actual"].sum() > 0
    np.testing.assert_allclose(ours["value"], theirs["prob"])


@pytest.mark.parametrize(
    ("categories", "recalled"),
    [("aaaaaaabbbcc", 2), ("aaaaaaabbbcc", 3), ("abacab", 6), ("aaab", 1), ("abc", 3), ("a", 1)],
)
def test_lbc_is_zero_over_all_orders_of_recall(categories, recalled):
    words = [f"{category}{number}" for number, category in enumerate(categories)]
    # A word studied twice is one item, and the longer list of subject 2 pads the others.
    lists = [([*words, words[0]], order) for order in permutations(words, recalled)]
    table = long_table(*lists, ([f"z{number}" for number in range(15)], [], 2))
    scores = reinstate.lbc(table.assign(category=table["item"].str[0]))
    assert scores["possible"].tolist() == [len(lists), 0]
    assert scores["value"][0] == pytest.approx(0, abs=1e-12)


def test_lbc_by_hand():
    table = long_table((["a1", "a2", "b1", "a3"], ["a3", "a1", "a2"]))
    # Both transitions stay in a category, as do 3 of the list's 6 pairs.
    scores = reinstate.lbc(table.assign(category=table["item"].str[0]))
    assert scores["value"].tolist() == [2 - 2 * 3 / 6]


def test_errors_break_transitions_and_still_use_up_items():
    data = dataset(("abcdef", "fxefab"))
    crp = reinstate.lag_crp(data)
    assert counts(crp, "lag") == {1: (1, 1), 2: (0, 1), 3: (0, 1)}
    assert crp["value"].isna().sum() == len(crp) - 3
    assert reinstate.lag_rank(data)["value"].tolist() == [1]


def test_a_list_with_fewer_than_two_correct_recalls_has_no_rank():
    data = dataset(("abcd", "ab"), ("abcd", "cxc"), ("abcd", ""), ("abcd", "a", 2))
    ranks = reinstate.lag_rank(data, permutations=5)
    np.testing.assert_array_equal(ranks["value"], [1, np.nan])
    np.testing.assert_array_equal(ranks["p"].isna(), [False, True])
    assert reinstate.summarize(ranks)[["value", "subjects"]].to_numpy().tolist() == [[1, 1]]


def test_a_word_studied_twice_makes_one_transition():
    data = dataset(("abac", "ab"))
    assert (
        reinstate.lag_crp(data)["actual"].sum() == reinstate.lag_rank(data)["possible"].item() == 1
    )


@settings(max_examples=10)
@given(st.integers(0, 999))
def test_reversing_the_study_order_mirrors_the_lag_crp_and_keeps_the_rank(seed):
    lists = random_lists(np.random.default_rng(seed), [3, 6, 7])
    one, other = (dataset(*((a[::way], b) for a, b in lists)) for way in (1, -1))
    np.testing.assert_array_equal(
        reinstate.lag_crp(one)["value"], reinstate.lag_crp(other)["value"][::-1]
    )
    assert reinstate.lag_rank(one).equals(reinstate.lag_rank(other))


def test_the_baseline_is_the_mean_over_all_orders_and_is_seeded():
    orders = [("abcdefgh", order, n) for n, order in enumerate(permutations("fgh"))]
    every = reinstate.lag_rank(dataset(*orders))["value"]
    data = dataset(("abcdefgh", "hgf"))
    found = reinstate.lag_rank(data, permutations=300, seed=1).iloc[0]
    assert found["baseline"] == pytest.approx(every.mean(), abs=0.01)
    assert found["p"] == pytest.approx((every >= found["value"]).mean(), abs=0.07)
    again, other = (reinstate.lag_rank(data, permutations=9, seed=s) for s in (1, 2))
    assert reinstate.lag_rank(data, permutations=9, seed=1).equals(again)
    assert not again.equals(other)


def test_an_intrusion_is_from_the_latest_list_of_its_own_session():
    table = long_table(("ab", ""), ("ac", ""), ("de", "abz?dd"), ("fg", "a"), ("hi", "fb"))
    data = reinstate.read(table.assign(session=np.where(table["list"] > 3, 2, 1)))
    kinds = {"prior-list": (3, 9), "extra-list": (3, 9), "unidentified": (1, 9)}
    assert counts(reinstate.intrusions(data), "kind") == kinds
    assert counts(reinstate.intrusion_lag(data, max_lag=2), "list_lag") == {1: (1, 3), 2: (1, 3)}
    # The lists that a selection leaves out were still studied.
    assert reinstate.intrusions(data.select(list=[2, 3]).select(list=3))["actual"].tolist() == [
        2,
        1,
        1,
    ]
    assert reinstate.repeats(data)[["actual", "possible", "per_list"]].iloc[0].tolist() == [
        1,
        9,
        0.2,
    ]


def test_padding_never_reaches_a_denominator():
    data = dataset(("ab", "ab"), ("abcd", ""), ("abc", "cba", 2))
    assert counts(reinstate.spc(data), "subject", "position") == {
        **{(1, 1): (1, 2), (1, 2): (1, 2), (1, 3): (0, 1), (1, 4): (0, 1)},
        **{(2, 1): (1, 1), (2, 2): (1, 1), (2, 3): (1, 1)},
    }
    assert reinstate.lag_crp(data).groupby("subject")["possible"].sum().tolist() == [1, 3]
    assert reinstate.lag_rank(data)["possible"].tolist() == [0, 1]


def test_inter_response_times():
    table = long_table(("abcde", "abxcd"), ("abcde", "ed"))
    table.loc[table["trial_type"] == "recall", "rt_ms"] = [10, 30, 35, 90, 97, 5, 9]
    assert counts(reinstate.irt(table), "output") == {2: (24, 2), 4: (7, 1)}
    assert counts(reinstate.irt(table, along="lag"), "lag") == {-1: (4, 1), 1: (27, 2)}
    table.loc[table["rt_ms"] == 9, "rt_ms"] = 2
    with pytest.raises(DataError, match=r"list 2.*cumulative=false"):
        reinstate.irt(table)
    assert counts(reinstate.irt(table, cumulative=False), "output") == {2: (32, 2), 4: (97, 1)}


def test_by_a_column_of_study_rows_or_of_recall_rows():
    table = long_table(("abcd", "bacx"))
    table["Task"] = ["size", "size", "life", "life", *[None] * 4]
    table["sure"] = [*[None] * 4, "yes", "no", "yes", "no"]
    spc = {("life", 3): (1, 1), ("life", 4): (0, 1), ("size", 1): (1, 1), ("size", 2): (1, 1)}
    assert counts(reinstate.spc(table, by="task"), "task", "position") == spc
    assert counts(reinstate.lag_crp(table, by="sure"), "sure", "lag") == {
        **{("yes", -1): (1, 1), ("yes", 1): (0, 1), ("yes", 2): (0, 1)},
        **{("no", 2): (1, 1), ("no", 3): (0, 1)},
    }
    assert reinstate.lag_crp(table, by="task")["task"].unique().tolist() == ["size"]
    with pytest.raises(DataError, match="only recall rows have"):
        reinstate.spc(table, by="sure")
    with pytest.raises(DataError, match="scores whole lists"):
        reinstate.arc(table, "task", by="task")


@pytest.mark.parametrize("name", MEASURES)
def test_groups_add_up_to_the_whole_and_every_measure_plots(name):
    table = random_table(5).assign(half=lambda rows: rows["list"] % 2)
    given = [VECTORS] * (name in ("semantic-crp", "distance-rank"))
    by = "half" if name in ("arc", "lbc") else ["half", "category"]
    whole, parts = (MEASURES[name](table, *given, by=x) for x in (None, by))
    np.testing.assert_allclose(*(x[["actual", "possible"]].sum() for x in (whole, parts)))
    assert reinstate.plot(parts, ax=Figure().subplots()).get_title("left")


def test_similarity_needs_real_vectors():
    with pytest.raises(DataError, match="--vectors"):
        reinstate.distance_rank(dataset(("ab", "ab")), None)
