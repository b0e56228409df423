import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from builders import PARAMS, dataset, long_table, plain_cmr
from scipy.optimize import minimize

import reinstate
from reinstate import CMR, ImpossibleEventError, ModelError, Objective, score
from reinstate.models.sharing import cells_by, make_study_lists

LISTS = [("abcd", "dxbda"), ("abc", ""), ("abab", "ba", 2)]
EVENTS = [-np.log(plain_cmr(PARAMS, *each[:2])) for each in LISTS]
DATA = dataset(*LISTS)
X = np.array([PARAMS[p.name] for p in CMR().parameters])


def test_events_lists_subjects_and_total():
    events, lists, subjects, total = (
        score(CMR(), DATA, PARAMS, per=per) for per in ("event", "list", "subject", "total")
    )
    by_list = [each.sum() for each in EVENTS]
    np.testing.assert_allclose(events["nll"], np.concatenate(EVENTS))
    assert events["event"].tolist() == [4, 2, 1, 0, 0, 2, 1, 0]
    assert events["item"].fillna("").tolist() == ["d", "b", "a", "", "", "b", "a", ""]
    np.testing.assert_allclose(lists["nll"], by_list)
    assert list(subjects) == ["subject", "nll", "events"]
    np.testing.assert_allclose(subjects, [[1, sum(by_list[:2]), 5], [2, by_list[2], 3]])
    np.testing.assert_allclose(total, [[sum(by_list), 8]])
    assert total.attrs["removed"] == {"repeats": 1, "intrusions": 1}


@pytest.mark.parametrize(
    ("mask", "kept"),
    [
        ("first-recall", slice(1, None)),
        (reinstate.exclude_termination, slice(-1)),
        (["first-recall", "termination"], slice(1, -1)),
        (lambda presented, recalls: jnp.arange(len(recalls)) < 2, slice(2)),
    ],
)
def test_masked_events_still_move_the_state(mask, kept):
    lists = score(CMR(), DATA, PARAMS, per="list", mask=mask)
    np.testing.assert_allclose(lists["nll"], [each[kept].sum() for each in EVENTS])
    assert lists["events"].tolist() == [len(each[kept]) for each in EVENTS]
    assert Objective(CMR(), DATA, mask=mask)(X) == pytest.approx(lists["nll"].sum())


def test_a_mask_sees_each_lists_own_study_sequence():
    def restudied(presented, recalls):
        return np.isin(recalls, presented[2:]) & (recalls > 0) & (recalls <= 2)

    assert score(CMR(), DATA, PARAMS, per="list", mask=restudied)["events"].tolist() == [0, 0, 2]


@pytest.mark.parametrize("mask", [lambda p, r: r, lambda p, r: True, "terminaton", 3])
def test_bad_masks(mask):
    with pytest.raises(ModelError, match="mask"):
        score(CMR(), DATA, PARAMS, mask=mask)


def test_an_impossible_event_is_named_unless_there_is_a_lower_bound():
    never_stop = PARAMS | {"stop_probability_scale": 0}
    x = np.array([never_stop[p.name] for p in CMR().parameters])
    message = r"subject 1, list 1: .* stopping at output 4 the probability 0\. 1 more.*lb"
    for attempt in (
        lambda: score(CMR(), DATA, never_stop),
        lambda: Objective(CMR(), DATA)(np.column_stack([X, x])),
        lambda: Objective(CMR(), DATA, engine="jax").value_and_grad(x),
        lambda: reinstate.fit(CMR(stop_probability_scale=0), DATA.select(subject=1)),
    ):
        with pytest.raises(ImpossibleEventError, match=message):
            attempt()
    expected = sum(-np.log(np.add(plain_cmr(never_stop, *e[:2]), 1e-3)).sum() for e in LISTS)
    assert score(CMR(), DATA, never_stop, lb=1e-3)["nll"].sum() == pytest.approx(expected)
    assert Objective(CMR(), DATA, lb=1e-3)(x) == pytest.approx(expected)
    assert np.isfinite(score(CMR(), DATA, never_stop, mask="termination")["nll"]).all()


def test_lists_share_a_study_phase_only_if_the_model_cannot_tell_them_apart():
    class Tasked(CMR):
        def features(self, data):
            return data.study_values("task")

    table = long_table(("abc", "a"), ("xyz", "z"), ("aba", "a"), ("ab", "a"), ("def", "d"))
    data = reinstate.read(table.assign(task=(table["item"] == "e").astype(int)))
    for model, expected in [(CMR(), [[0, 1, 4], [2], [3]]), (Tasked(), [[0, 1], [2], [3], [4]])]:
        cells = cells_by(make_study_lists(model, data), data.subject_index, most=9)
        assert sorted(cells.order[a:b].tolist() for a, b in cells.spans) == expected


@pytest.mark.parametrize("engine", ["auto", "jax"])
def test_objective_maps_a_population_to_its_totals(few, engine):
    fixed = dict(list(PARAMS.items())[2:])
    objective = Objective(CMR(**fixed), few, engine=engine)
    assert objective.names == ["encoding_drift_rate", "start_drift_rate"]
    population = np.random.default_rng(0).random((2, 11))
    expected = [
        score(CMR(**fixed), few, dict(zip(objective.names, x, strict=True)))["nll"].sum()
        for x in population.T
    ]
    np.testing.assert_allclose(objective(population), expected, rtol=1e-12)
    assert isinstance(objective(population[:, 0]), float)
    assert objective.value_and_grad(population)[1].shape == (2, 11)
    with pytest.raises(ModelError, match="shape"):
        objective(population.T)
    with pytest.raises(ModelError, match="start_drift_rate must lie"):
        objective([0.5, 1.5])


def test_an_outside_optimiser_agrees_with_the_fitter(few):
    model = CMR(**dict(list(PARAMS.items())[3:]))
    objective = Objective(model, few)
    result = minimize(objective.value_and_grad, [0.5] * 3, jac=True, bounds=objective.bounds)
    assert reinstate.fit(model, few, pooled=True).table["nll"][0] == pytest.approx(
        result.fun, abs=1e-3
    )


def test_the_callers_jax_precision_is_left_alone():
    score(CMR(), DATA, PARAMS)
    assert jnp.ones(1).dtype == np.float32
    with jax.enable_x64(True):
        assert Objective(CMR(), DATA)(X) == pytest.approx(np.concatenate(EVENTS).sum())


def test_params_rows_are_matched_by_subject(tmp_path):
    other = PARAMS | {"learning_rate": 0.9}
    table = pd.DataFrame([other, PARAMS, other]).assign(subject=[2, 1, 9], nll=0, group="young")
    table.rename(columns=str.upper).to_csv(
        tmp_path / "params.csv", sep=";", decimal=",", index=False
    )
    expected = [EVENTS[0].sum() + EVENTS[1].sum(), -np.log(plain_cmr(other, "abab", "ba")).sum()]
    for params in (table, table.set_index("subject"), tmp_path / "params.csv"):
        np.testing.assert_allclose(score(CMR(), DATA, params)["nll"], expected)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        (None, "no value for encoding_drift_rate"),
        (PARAMS | {"learning_rat": 1}, "Did you mean 'learning_rate'"),
        (PARAMS | {"learning_rate": 2}, "learning_rate is '2'"),
        (PARAMS | {"item_support": "1,500"}, "item_support is '1,500'.*decimal point"),
        (PARAMS | {"learning_rate": np.nan}, "learning_rate is ''"),
        (PARAMS | {"primacy_decay": 0.7}, "its fixed 0.8"),
        (PARAMS | {"subject": 1}, "no row for subject 2"),
        (pd.DataFrame([PARAMS] * 2), "2 rows and no subject column"),
        (pd.DataFrame([PARAMS] * 3).assign(subject=[1, 2, 2]), "more than one row for subject 2"),
    ],
)
def test_bad_params(params, message):
    with pytest.raises(ModelError, match=message):
        score(CMR(primacy_decay=0.8), DATA, params)


def test_arguments_in_the_wrong_order():
    for call in (score, reinstate.fit, reinstate.simulate, Objective):
        with pytest.raises(ModelError, match="must be a model"):
            call(CMR, DATA)
        with pytest.raises(reinstate.ReinstateError, match="must be a"):
            call(DATA, CMR())
