import dataclasses

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from builders import PARAMS, dataset, every_recall, plain_cmr, random_lists
from hypothesis import given
from hypothesis import strategies as st

import reinstate
from reinstate import CMR, ModelError, StudyList

INSIDE = st.fixed_dictionaries(
    {p.name: st.floats(p.bounds[0] + 1e-3, p.bounds[1] - 1e-3) for p in CMR().parameters}
)
ANYWHERE = st.fixed_dictionaries(
    {
        p.name: st.sampled_from(p.bounds) | st.floats(p.bounds[0] + 1e-9, p.bounds[1])
        for p in CMR().parameters
    }
)


def test_reference_scores(peers, shared):
    params = shared / "reference/cmr_params.csv"
    reference = pd.read_csv(shared / "reference/cmr_scores.csv", index_col="subject")["nll"]
    ours = reinstate.score(CMR(), peers, params).set_index("subject")["nll"]
    assert len(reference) == 63
    np.testing.assert_allclose(ours[reference.index], reference, rtol=0, atol=1e-5)
    before = reinstate.score(CMR(learn_after_drift=False), peers, params).set_index("subject")
    assert before.loc[63, "nll"] == pytest.approx(723.18310647, abs=1e-7)


@pytest.mark.parametrize("restudy", [False, True])
@pytest.mark.parametrize(
    "options", [{}, {"learn_after_drift": False}, {"allow_repeated_recalls": True}], ids=str
)
@given(params=INSIDE)
def test_events_follow_the_equations(params, options, restudy):
    lists = random_lists(np.random.default_rng(1), [1, 3, 7, 7, 12], restudy=restudy)
    events = reinstate.score(CMR(**options), dataset(*lists), params, per="event")
    expected = [p for each in lists for p in plain_cmr(params, *each, **options)]
    np.testing.assert_allclose(events["probability"], expected, rtol=1e-7)


@pytest.mark.parametrize("studied", ["abcd", "abcad"])
@given(params=ANYWHERE)
def test_all_sequences_of_four_items_sum_to_one(studied, params):
    data = dataset(*((studied, recalled) for recalled in every_recall("abcd")))
    events = reinstate.trace(CMR(), data, params).table
    assert len(data) == 65
    assert events.groupby("list")["probability"].prod().sum() == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize("name", ["learning_rate", "encoding_drift_rate", "recall_drift_rate"])
def test_a_rate_of_one_is_the_limit_from_below(name):
    data = dataset(("abcab", "cab"))
    at, near = (reinstate.score(CMR(), data, PARAMS | {name: x})["nll"][0] for x in (1, 1 - 1e-14))
    assert at == pytest.approx(near, abs=1e-5)


def test_the_protocol_by_hand():
    state = CMR().study(PARAMS, StudyList(jnp.array([1, 2, 3, 0])))
    first, second, _ = plain_cmr(PARAMS, "abc", "cb")
    assert state.outcome_probabilities()[3] == pytest.approx(first, rel=1e-5)
    after = state.retrieve(3).outcome_probabilities()
    assert after[2] == pytest.approx(second, rel=1e-5)
    assert after[3:].tolist() == [0, 0]
    assert state.retrieve(0).outcome_probabilities().tolist() == [1, 0, 0, 0, 0]


def test_a_number_fixes_and_a_pair_frees():
    model = CMR(learning_rate=0.5, choice_sensitivity=(1, 20), learn_after_drift=False)
    bounds = {p.name: p.bounds for p in model.parameters}
    assert (bounds["learning_rate"], bounds["choice_sensitivity"]) == ((0.5, 0.5), (1, 20))
    assert repr(model) == (
        "CMR(learning_rate=0.5, choice_sensitivity=(1.0, 20.0), learn_after_drift=False)"
    )
    with pytest.raises(dataclasses.FrozenInstanceError):
        model.learn_after_drift = True


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"lerning_rate": 0.5}, "Did you mean 'learning_rate'"),
        ({"learning_rate": 1.5}, "from 0 to 1"),
        ({"learning_rate": float("nan")}, "from 0 to 1"),
        ({"learning_rate": (0.9, 0.1)}, "lower bound of a pair first"),
        ({"learning_rate": "01"}, "takes a number"),
        ({"learning_rate": (0.1, 0.2, 0.3)}, "takes a number"),
        ({"learn_after_drift": "no"}, "True or False"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(ModelError, match=message):
        CMR(**settings)
