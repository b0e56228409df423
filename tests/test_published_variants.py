"""cmr-emotional and cmr-positional, against their equations in plain loops and planted values."""

import math

import numpy as np
import pandas as pd
import pytest
from builders import PARAMS, long_table, random_lists

import reinstate
from reinstate import CMR, EmotionalCMR, PositionalCMR

EPSILON = 2.0**-23
EMOTION = {"emotion_scale": 2.0, "source_drift_rate": 0.6, "source_support": 0.4}
VALENCES = ["negative", "neutral", "positive"]


def drift(c, x, beta):
    u = x / np.linalg.norm(x)
    d = c @ u
    return (math.sqrt(1 + beta**2 * (d**2 - 1)) - beta * d) * c + beta * u


def plain_nll(p, studied, recalled, emotional):
    """Both models at once, with full matrices: a trace a presentation, and emotional context z."""
    length, gamma = len(studied), p["learning_rate"]
    units, kinds = np.eye(length + 1), np.eye(3)
    mfc = (1 - gamma) * units[1:]
    mcf = np.vstack([np.zeros(length), np.full((length, length), p["shared_support"])])
    np.fill_diagonal(mcf[1:], p["item_support"])
    zfc = np.array([(1 - gamma) * kinds[1 if m else 2] for m in emotional])
    zcf = np.zeros((3, length))
    c, z = units[0], kinds[0]
    for t in range(length):
        primacy = 1 + p["primacy_scale"] * math.exp(-p["primacy_decay"] * t)
        c = drift(c, mfc[t], p["encoding_drift_rate"])
        z = drift(z, zfc[t], p["source_drift_rate"])
        mfc[t] += gamma * c
        zfc[t] += gamma * z
        mcf[:, t] += primacy * c
        zcf[:, t] += p["source_support"] * (primacy + p["emotion_scale"] * emotional[t]) * z
    c, z = drift(c, units[0], p["start_drift_rate"]), drift(z, kinds[0], p["start_drift_rate"])

    def stop(recalls):
        chance = p["stop_probability_scale"] * math.exp(p["stop_probability_growth"] * recalls)
        return min(chance, 1 - EPSILON * available.sum()) if available.any() else 1

    available, nll, recalls = np.ones(length, dtype=bool), 0, 0
    for word in recalled:
        own = available & (np.array(studied) == word)
        if not own.any():
            continue
        a = c @ mcf + z @ zcf
        w = ((a / a[available].max()) ** p["choice_sensitivity"] + EPSILON) * available
        nll -= math.log((1 - stop(recalls)) * w[own].sum() / w.sum())
        shares = w[own] ** p["mfc_sensitivity"]
        c = drift(c, shares @ mfc[own], p["recall_drift_rate"])
        z = drift(z, shares @ zfc[own], p["source_drift_rate"])
        available, recalls = available & ~own, recalls + 1
    return nll - math.log(stop(recalls))


def with_valence(table):
    numbers = table["item"].str.removeprefix("w").astype(int)
    return table.assign(valence=np.array(VALENCES)[numbers % 3])


def both_paths(model, data, params):
    objective = reinstate.Objective(model, data)
    kernel = objective([params[name] for name in objective.names])
    return [kernel, reinstate.score(model, data, params, per="event")["nll"].sum()]


def test_emotional_follows_its_equations():
    lists = random_lists(np.random.default_rng(1), [1, 3, 8, 12, 12])
    data, params = reinstate.read(with_valence(long_table(*lists))), PARAMS | EMOTION
    truth = sum(
        plain_nll(params | {"mfc_sensitivity": 1}, *both, [int(w[1:]) % 3 != 1 for w in both[0]])
        for both in lists
    )
    np.testing.assert_allclose(both_paths(EmotionalCMR(), data, params), truth, rtol=1e-10)
    without = both_paths(EmotionalCMR(), data, params | {"source_support": 0})
    np.testing.assert_allclose(without, both_paths(CMR(), data, PARAMS), rtol=1e-12)


@pytest.mark.parametrize("kappa", [0, 1, 4])
def test_positional_follows_its_equations(kappa):
    lists = random_lists(np.random.default_rng(2), [1, 3, 8, 12, 12], restudy=True)
    data, params = reinstate.read(long_table(*lists)), PARAMS | {"mfc_sensitivity": kappa}
    no_emotion = params | EMOTION | {"source_support": 0}
    truth = sum(plain_nll(no_emotion, *both, [0] * len(both[0])) for both in lists)
    model = PositionalCMR(mfc_sensitivity=(0, 100))
    np.testing.assert_allclose(both_paths(model, data, params), truth, rtol=1e-10)


def test_positional_is_cmr_when_no_word_is_repeated(few):
    positional = both_paths(PositionalCMR(), few, PARAMS)
    np.testing.assert_allclose(positional, both_paths(CMR(), few, PARAMS), rtol=1e-12)


def test_valence_may_be_words_or_signs_but_not_ratings():
    table = with_valence(long_table(*random_lists(np.random.default_rng(1), [6, 6])))

    def total(column):
        data = reinstate.read(table.assign(feeling=column))
        model = EmotionalCMR(emotion="feeling")
        return reinstate.score(model, data, PARAMS | EMOTION, per="list")["nll"].sum()

    signs = table["valence"].map({"negative": -1, "neutral": 0, "positive": 1})
    assert total(table["valence"]) == total(table["valence"].str.title()) == total(signs)
    with pytest.raises(reinstate.DataError, match="Recode ratings"):
        total(5 + 3 * signs)


def recovered(model, table, truth):
    """The fit to 3,000 lists that the model recalled, with CMR's own parameters known."""
    data = reinstate.read(table)
    simulated = reinstate.simulate(model, data, truth, repeats=3000 // len(data), seed=0)
    return reinstate.fit(model, simulated).table.iloc[0]


KNOWN = PARAMS | {"stop_probability_growth": 0.25, "shared_support": 0.05}


def test_planted_emotion_is_recovered():
    random = np.random.default_rng(3)
    lists = [([f"w{n}" for n in random.permutation(60)[:12]], ["w0"]) for _ in range(30)]
    found = recovered(EmotionalCMR(**KNOWN), with_valence(long_table(*lists)), KNOWN | EMOTION)
    pd.testing.assert_series_equal(
        found[list(EMOTION)].astype(float), pd.Series(EMOTION), rtol=0.15, check_names=False
    )


def test_a_planted_mfc_sensitivity_is_recovered():
    random = np.random.default_rng(4)
    lists = [(list(random.permutation(list("aabbccddeeff"))), "a") for _ in range(30)]
    model = PositionalCMR(**KNOWN, mfc_sensitivity=(0, 100))
    found = recovered(model, long_table(*lists), KNOWN | {"mfc_sensitivity": 0.5})
    assert found["mfc_sensitivity"] == pytest.approx(0.5, abs=0.15)
