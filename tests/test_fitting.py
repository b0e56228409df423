import numpy as np
import pandas as pd
import pytest
from builders import PARAMS, dataset
from scipy.optimize import rosen, rosen_der

import reinstate
from reinstate import CMR, DifferentialEvolution, ModelError, MultiStart, fit
from reinstate.fitting.search import bfgs
from reinstate.fitting.search.space import Space


def test_reaches_the_best_known_optima(peers, shared):
    best = pd.read_csv(shared / "reference/cmr_optima.csv", index_col="subject")["nll"]
    result = fit(CMR(), peers)
    gap = (result.table.set_index("subject")["nll"][best.index] - best).clip(lower=0)
    assert len(gap) == 63
    assert (gap <= 0.1).mean() >= 0.95
    assert gap.mean() <= 0.05
    assert result.diagnostics["converged"].mean() >= 0.95


def test_the_reported_nll_is_the_score_of_the_reported_values(few, few_fit):
    assert list(few_fit.table) == ["subject", "nll", *(p.name for p in CMR().parameters)]
    scored = reinstate.score(CMR(), few, few_fit.table)
    np.testing.assert_allclose(few_fit.table["nll"], scored["nll"], rtol=1e-12)
    assert few_fit.diagnostics["events"].equals(scored["events"])


def test_a_fit_depends_on_its_seed_and_on_no_other_subject(few, few_fit):
    alone = fit(CMR(), few, trial_mask=few.lists["subject"] == 64)
    assert alone.table.iloc[0].tolist() == few_fit.table.iloc[1].tolist()
    assert not fit(CMR(), few, seed=1).table.equals(few_fit.table)


@pytest.mark.slow
def test_a_pooled_fit_recovers_the_truth(peers):
    truth = PARAMS | {"stop_probability_scale": 0.005, "stop_probability_growth": 0.35}
    simulated = reinstate.simulate(CMR(), peers, truth, repeats=3)
    result = fit(CMR(), simulated, pooled=True, method=MultiStart(starts=8))
    found = result.table.iloc[0]
    assert found["subject"] == "pooled"
    np.testing.assert_allclose(found[list(truth)].astype(float), list(truth.values()), rtol=0.25)
    # Twice the gain over the truth is χ² with 11 degrees of freedom.
    assert 0 < 2 * (reinstate.score(CMR(), simulated, truth)["nll"].sum() - found["nll"]) < 31.3
    assert len(result.score(dataset(("abc", "c", "newcomer")))) == 1


@pytest.mark.parametrize("method", ["multistart", DifferentialEvolution(tolerance=1e-6)])
def test_a_constant_stop_probability_has_its_closed_form(method):
    fixed = {name: x for name, x in PARAMS.items() if name != "stop_probability_scale"}
    model = CMR(**fixed | {"stop_probability_growth": 0})
    result = fit(model, dataset(("abcd", "ab"), ("abcd", "d"), ("abcd", "abcd")), method=method)
    # Two stops in nine chances: the stop after all four items is forced.
    assert result.table["stop_probability_scale"][0] == pytest.approx(2 / 9, abs=2e-3)


@pytest.mark.parametrize("seed", range(5))
def test_the_stop_rules_ceiling_does_not_trap_the_search(seed):
    # Writing off the one list of ten as a ceiling event is a local optimum, ten nats too high.
    lengths = np.repeat(np.arange(11), [0, 2, 4, 11, 15, 21, 17, 11, 10, 4, 1])
    data = dataset(*(("abcdefghijklmnop", "abcdefghij"[:length]) for length in lengths))
    result = fit(CMR(**dict(list(PARAMS.items())[:9])), data, seed=seed).table.iloc[0]
    assert result["stop_probability_scale"] == pytest.approx(0.03545, rel=0.01)
    assert result["stop_probability_growth"] == pytest.approx(0.3630, rel=0.01)


def test_bounds_hold_and_are_flagged(few):
    result = fit(CMR(recall_drift_rate=(0.05, 0.1), learning_rate=0.3), few.select(subject=63))
    assert result.table.loc[0, ["recall_drift_rate", "learning_rate"]].tolist() == [0.1, 0.3]
    assert result.at_bound().loc[0, ["recall_drift_rate", "learning_rate"]].tolist() == [1, 0]


def test_differential_evolution_finds_the_same_optimum(few, few_fit):
    result = fit(CMR(), few, trial_mask=few.lists["subject"] == 63, method="de")
    assert result.table["nll"][0] == pytest.approx(few_fit.table["nll"][0], abs=0.1)
    assert result.diagnostics["converged"].all()


@pytest.mark.parametrize("method", [MultiStart(steps=2), DifferentialEvolution(steps=2)])
def test_a_step_limit_is_flagged(few, few_fit, method):
    result = fit(CMR(), few, method=method)
    assert not result.diagnostics["converged"].any()
    assert (result.table["nll"] > few_fit.table["nll"]).all()
    assert "not converged for subject 63, 64, 65" in result.cautions()[0]


@pytest.mark.slow
def test_the_general_path_fits_alike(few, few_fit):
    result = fit(CMR(), few.select(subject=63), engine="jax", method=MultiStart(starts=8))
    assert result.outcome["engine"] == "jax"
    assert result.table["nll"][0] == pytest.approx(few_fit.table["nll"][0], abs=0.01)


def test_a_masked_fit_is_best_on_its_own_events(few, few_fit):
    masked = fit(CMR(), few, mask="first-recall", lb=1e-4)
    np.testing.assert_allclose(masked.score(few)["nll"], masked.table["nll"])
    assert (masked.table["nll"] < few_fit.score(few, mask="first-recall", lb=1e-4)["nll"]).all()


def test_subjects_who_recall_nothing_or_everything():
    result = fit(CMR(), dataset(("abc", "", "none"), ("abc", "abc", "all"), ("a", "a", "one")))
    np.testing.assert_allclose(result.table["nll"], 0, atol=0.01)


def test_nothing_to_fit():
    with pytest.raises(ModelError, match="no free parameter"):
        fit(CMR(**PARAMS), dataset(("ab", "a")))
    with pytest.raises(ModelError, match="no event to fit for subject 2"):
        fit(CMR(), dataset(("ab", "a"), ("ab", "", 2)), mask="termination")


def test_progress_rises_to_one(few):
    fractions = []
    fit(CMR(), few, progress=fractions.append)
    assert len(fractions) > 5
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1


def test_bfgs_solves_rosenbrocks_valley_from_many_starts():
    def function(points, _groups):
        return rosen(points.T), np.array([rosen_der(point) for point in points])

    starts = np.random.default_rng(0).uniform(-2, 2, (50, 3))
    done = bfgs.advance(function, bfgs.begin(function, starts, np.zeros(50)), 300, 1e-12)
    assert done.converged.all()
    np.testing.assert_allclose(done.point, 1, atol=1e-5)


def test_search_coordinates_span_the_bounds_with_the_right_slopes():
    space = Space(CMR(learning_rate=(0.2, 0.4), primacy_scale=2))
    np.testing.assert_allclose(space.values(-space.reach)[0], space.low, atol=1e-12)
    np.testing.assert_allclose(space.values(space.reach)[0], space.high, atol=1e-12)
    z = np.random.default_rng(0).normal(0, 5, (100, 11))
    numerical = (space.values(z + 1e-6)[0] - space.values(z - 1e-6)[0]) / 2e-6
    free = space.low < space.high
    np.testing.assert_allclose(space.values(z)[1][:, free], numerical[:, free], atol=1e-6)


@pytest.mark.parametrize("value", [-1, "fast", float("nan"), float("inf")])
@pytest.mark.parametrize(
    ("method", "setting"),
    [
        *((reinstate.Training, x) for x in ("learning_rate", "noise", "averaging", "test")),
        *((reinstate.Training, x) for x in ("validation", "least_steps", "batch")),
        *((reinstate.DifferentialEvolution, x) for x in ("tolerance", "mutation", "recombination")),
        *((reinstate.RewardTraining, x) for x in ("learning_rate", "pretrain_rate")),
        (reinstate.Hierarchical, "target_accept"),
    ],
)
def test_a_methods_settings_are_checked(method, setting, value):
    with pytest.raises(reinstate.ReinstateError, match=setting):
        method(**{setting: value})


@pytest.mark.parametrize("method", [reinstate.Training, reinstate.RewardTraining])
def test_a_learning_rate_of_zero_is_refused(method):
    with pytest.raises(reinstate.ReinstateError, match="learning_rate"):
        method(learning_rate=0)
