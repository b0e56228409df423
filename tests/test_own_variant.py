"""A user's subclass of CMR: its numbers, its mistakes, and the examples of the manual."""

import jax.numpy as jnp
import numpy as np
import pytest
from builders import PARAMS, long_table, random_lists

import reinstate
from reinstate import CMR, Layer, Parameter
from reinstate.data.synthetic import rearranged


@pytest.fixture(scope="module")
def data():
    random = np.random.default_rng(5)
    table = long_table(*random_lists(random, [2, 5, 8, 8, 8], restudy=True))
    return reinstate.read(
        table.assign(
            signal=random.random(len(table)),
            task=random.choice(["size", "animacy"], len(table)),
        )
    )


def variant(modify, **attributes):
    return type("Mine", (CMR,), {"modify": lambda self, *given: modify(*given), **attributes})


def nll(model, data, params):
    """In total, from the kernel. Each event's, from the general path, must add up to the same."""
    objective = reinstate.Objective(model, data)
    total = objective([params[name] for name in objective.names])
    assert total == pytest.approx(reinstate.score(model, data, params, per="event")["nll"].sum())
    return total


def test_a_variant_can_say_what_a_formula_says(data):
    def modify(params, events):
        odds = jnp.exp(params["slope"] * events["signal"]) / 99
        return {"encoding_strength": 100 * odds / (1 + odds)}

    mine = variant(modify, PARAMETERS=(Parameter("slope", (-2, 2)),), COLUMNS=("signal",))()
    formula = CMR(formulas="encoding_strength ~ signal").for_data(data)
    values = PARAMS | {"encoding_strength": 1, "encoding_strength__signal": 1.3}
    assert nll(mine, data, PARAMS | {"slope": 1.3}) == pytest.approx(nll(formula, data, values))
    assert nll(mine, data, PARAMS | {"slope": 0}) == pytest.approx(nll(CMR(), data, PARAMS))


def test_a_layer_for_a_column_is_source_context(data):
    layer = Layer(drift_rate=0.6, recall_drift_rate=0.6, support=0.8)
    mine = variant(lambda *_: {"layers": {"C(task)": layer}}, COLUMNS=("C(task)",))()
    values = PARAMS | {"source_drift_rate": 0.6, "source_support": 0.8, "shift_drift_rate": 0}
    assert nll(mine, data, PARAMS) == pytest.approx(nll(CMR(source="task"), data, values))


def test_support_for_pairs_goes_from_the_last_recall_to_the_next():
    data = reinstate.read(long_table(("abc", "bc")))

    def modify(params, events):
        lag = events["position"] - events["position"][:, None]
        return {"added_support": 0.25 * (lag == 1), "support_factor": events["position"]}

    plain = reinstate.trace(CMR(), data, PARAMS)["supports"]
    mine = reinstate.trace(variant(modify)(), data, PARAMS)["supports"]
    np.testing.assert_allclose(mine[0], plain[0] * [1, 2, 3])
    np.testing.assert_allclose(mine[1], (plain[1] + [0, 0, 0.25]) * [1, 2, 3])


def test_columns_arrive_as_the_manual_says():
    table = long_table(("aba", "ba"), ("cd", "d"))
    table["task"] = ["x", "y", "x", None, None, "y", "y", None]
    table["pause"] = [None, None, None, 2, 3, None, None, 4]
    columns = {"COLUMNS": ("task=y", "C(task)", "presentation"), "RECALL_COLUMNS": ("pause",)}
    features = variant(lambda *_: {}, **columns)().features(reinstate.read(table))
    assert features["task=y"].tolist() == [[0, 1, 0], [1, 1, 1]]
    assert features["C(task)"].argmax(axis=2).tolist() == [[0, 1, 0], [0, 0, 0]]
    assert features["presentation"].tolist() == [[1, 1, 2], [1, 1, 1]]
    assert features["pause"][0, :3].tolist() == [0, 2, 3]


def test_a_list_scores_the_same_beside_longer_lists(data):
    def modify(params, events):
        left = 1 - events["recalls"] / events["length"]
        return {"recall_drift_rate": left, "choice_sensitivity": 3 * left}

    model, short = variant(modify)(), data.select(list=[1, 2])
    together = reinstate.score(model, data, PARAMS, per="list")["nll"]
    assert together[:2].sum() == pytest.approx(nll(model, reinstate.read(short.to_frame()), PARAMS))
    assert together.sum() == pytest.approx(nll(model, data, PARAMS))


def test_simulated_repeats_keep_the_list_numbers_that_a_variant_saw(data):
    model = variant(lambda *_: {}, COLUMNS=("list", "list=2"))()
    features = model.features(reinstate.simulate(CMR(), data, PARAMS, repeats=2))
    assert features["list"].tolist() == [1, 2, 3, 4, 5] * 2
    assert features["list=2"].tolist() == [0, 1, 0, 0, 0] * 2


@pytest.mark.parametrize(
    ("modify", "attributes", "message"),
    [
        (lambda p, e: None, {}, "must return a dictionary"),
        (lambda p, e: {"learning_rat": 0.5}, {}, "learning_rate"),
        (lambda p, e: {"recall_drift_rate": 1 / e["position"]}, {}, "each count of recalls"),
        (lambda p, e: {"learning_rate": 0 * e["recalls"]}, {}, "each study event"),
        (lambda p, e: {"start_drift_rate": 1 / e["position"]}, {}, "the whole list"),
        (lambda p, e: {"encoding_strength": e["signal"]}, {}, "'signal'.*COLUMNS"),
        (lambda p, e: {"encoding_strength": p["boost"]}, {}, "'boost'.*PARAMETERS"),
        (lambda p, e: {"retention": 1 if p["learning_rate"] > 0 else 0}, {}, "jnp.where"),
        (lambda p, e: {"retention": np.exp(-p["learning_rate"])}, {}, "jax.numpy"),
        (lambda p, e: {"layers": {"task": Layer(0.5, 0.5)}}, {}, r"C\(task\)"),
        (lambda p, e: {}, {"COLUMNS": "signal"}, "with a comma"),
        (lambda p, e: {}, {"COLUMNS": ("length",)}, "is taken"),
        (lambda p, e: {}, {"COLUMNS": ("signal",), "RECALL_COLUMNS": ("signal",)}, "is taken"),
        (lambda p, e: {}, {"COLUMNS": ("task",)}, r"'task=VALUE'.*'C\(task\)'"),
        (lambda p, e: p.update(learning_rate=0.5) or {}, {}, "sets params.*Return the value"),
        (
            lambda p, e: {
                "recall_drift_rate": jnp.where(e["recalls"] > 0, e["recalls"] ** -p["b"], 1)
            },
            {"PARAMETERS": (Parameter("b", (0, 2)),)},
            "no finite gradient for b.*Guard the input",
        ),
        (lambda p, e: {}, {"COLUMNS": ("signl",)}, "signal"),
        (lambda p, e: {}, {"COLUMNS": ("task=sise",)}, "never 'sise'"),
        (lambda p, e: {"encoding_drift_rate": 2.0}, {}, "encoding_drift_rate.*0 to 1"),
        (lambda p, e: {"recall_drift_rate": 1.2 * p["recall_drift_rate"]}, {}, "jnp.clip"),
        (lambda p, e: {}, {"PARAMETERS": Parameter("a", (0, 1))}, "with a comma"),
        (lambda p, e: {"encoding_strength": 3 - e["position"]}, {}, "encoding_strength.*negative"),
    ],
)
def test_a_mistake_is_named(data, modify, attributes, message):
    with pytest.raises(reinstate.ReinstateError, match=message):
        reinstate.fit(variant(modify, **attributes)(), data)


def test_values_that_are_returned_unchanged_change_nothing(data):
    mine = variant(lambda p, e: p | {"learning_rate": p["b"]}, PARAMETERS=(Parameter("b", (0, 1)),))
    plain = reinstate.score(CMR(), data, PARAMS | {"learning_rate": 0.3})
    assert reinstate.score(mine(), data, PARAMS | {"b": 0.3}).equals(plain)


def test_some_lists_keep_their_own_columns_without_the_longest_list_or_recall():
    table = long_table(("ab", "b"), ("cdef", "fedc"))
    table["signal"] = np.arange(len(table))
    short = rearranged(reinstate.read(table), np.array([0, 0]), np.array([1, 2]))
    study = variant(lambda *_: {}, COLUMNS=("signal",))().features(short)
    recall = variant(lambda *_: {}, RECALL_COLUMNS=("signal",))().features(short)
    assert study["signal"].tolist() == [[0, 1], [0, 1]]
    assert recall["signal"][:, :2].tolist() == [[0, 2], [0, 2]]


def test_a_rate_out_of_range_is_named_by_every_engine_and_by_simulate(data):
    model = variant(lambda p, e: {"recall_drift_rate": 1 + e["length"] / 8})()
    message = "recall_drift_rate must be from 0 to 1, and is from 1.25 to 1.25"
    for engine in ("auto", "jax"):
        objective = reinstate.Objective(model, data.select(list=1), engine=engine)
        with pytest.raises(reinstate.ReinstateError, match=f"{message}.*jnp.clip"):
            objective([PARAMS[name] for name in objective.names])
    for command in (reinstate.score, reinstate.simulate):
        with pytest.raises(reinstate.ReinstateError, match=message):
            command(model, data.select(list=1), PARAMS)


def test_an_edit_that_makes_a_number_depend_on_the_list_is_followed(data):
    """As in a notebook, where a helper function is defined again between two fits."""
    helpers = {"strength": lambda events: 2.0}
    mine = variant(lambda p, e: {"encoding_strength": helpers["strength"](e)}, COLUMNS=("signal",))
    before = reinstate.fit(mine(**PARAMS | {"learning_rate": (0, 1)}), data)
    helpers["strength"] = lambda events: 10 * events["signal"]
    after = reinstate.fit(before.model, data)
    assert after.run["code"] != before.run["code"]
    assert after.table["nll"][0] == pytest.approx(after.score(data)["nll"][0])
    assert after.table["nll"][0] != pytest.approx(before.table["nll"][0])
