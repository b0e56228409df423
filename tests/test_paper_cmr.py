import numpy as np
import pytest
from builders import dataset, every_recall, random_lists

import reinstate
from reinstate import CMR, CurveFit, ModelError, PaperCMR, attend
from reinstate.analysis.distance import curve_grids, scaled_error

THEIR_FIT = {
    "encoding_drift_rate": 0.743,
    "recall_drift_rate": 0.306,
    "learning_rate": 0.649,
    "primacy_scale": 2.951,
    "primacy_decay": 0.512,
    "stop_sensitivity": 4.604,
    "choice_sensitivity": 5.092,
    "stop_probability_floor": 0.001,
}


def equations_7_to_16(p, studied, recalled):
    words = list(dict.fromkeys(studied))
    f = dict(zip(words, np.eye(len(words) + 1)[1:], strict=True))

    def drift(c, x, beta):
        x = x / np.linalg.norm(x)
        return (np.sqrt(1 + beta**2 * ((c @ x) ** 2 - 1)) - beta * (c @ x)) * c + beta * x

    c, m_fc, m_cf = np.eye(len(words) + 1)[0], 0, 0
    for i, word in enumerate(studied):
        m_fc += np.outer(c, f[word])
        m_cf += np.outer(f[word], c) * (1 + p["primacy_scale"] * np.exp(-p["primacy_decay"] * i))
        c = drift(c, f[word], p["encoding_drift_rate"])
    done, probabilities = [], []
    for word in [*(w for w in dict.fromkeys(recalled) if w in f), None]:
        a = {w: f[w] @ m_cf @ c for w in words}
        left = {w: np.exp(p["choice_sensitivity"] * a[w]) for w in words if w not in done}
        ratio = sum(a[w] for w in left) / sum(a[w] for w in done) if done else np.inf
        stop = p["stop_probability_floor"]
        stop += (1 - stop) * np.exp(-p["stop_sensitivity"] * ratio)
        probabilities.append((1 - stop) * left[word] / sum(left.values()) if word else stop)
        if word:
            gamma = p["learning_rate"]
            c = drift(c, (1 - gamma) * f[word] + gamma * m_fc @ f[word], p["recall_drift_rate"])
            done.append(word)
    return probabilities


@pytest.mark.parametrize("restudy", [False, True])
def test_events_follow_the_papers_equations(restudy):
    lists = random_lists(np.random.default_rng(2), [1, 3, 8, 8, 12], restudy=restudy)
    events = reinstate.score(PaperCMR(), dataset(*lists), THEIR_FIT, per="event")
    expected = [p for each in lists for p in equations_7_to_16(THEIR_FIT, *each)]
    np.testing.assert_allclose(events["probability"], expected, rtol=1e-8)


def test_all_sequences_sum_to_one():
    data = dataset(*(("abcd", recalled) for recalled in every_recall("abcd")))
    nll = reinstate.score(PaperCMR(), data, THEIR_FIT, per="list")["nll"]
    assert np.exp(-nll).sum() == pytest.approx(1)


def test_parts_bring_their_own_parameters():
    assert set(PaperCMR().parameter_names) == set(THEIR_FIT)
    assert CMR(stopping="support-ratio").parameter_names[-1] == "stop_sensitivity"
    for settings, message in [
        ({"stop_sensitivity": 1}, "no parameter"),
        ({"choice": "softmx"}, "Did you mean 'softmax'"),
        ({"stopping": "support-ratio", "allow_repeated_recalls": True}, "cannot go with"),
    ]:
        with pytest.raises(ModelError, match=message):
            CMR(**settings)


def test_a_likelihood_fit_is_on_the_kernel_and_beats_the_truth(few):
    simulated = reinstate.simulate(PaperCMR(), few, THEIR_FIT, repeats=10)
    fit = reinstate.fit(PaperCMR(), simulated, pooled=True)
    assert fit.outcome["engine"] == "kernel"
    truth = reinstate.score(PaperCMR(), simulated, THEIR_FIT)["nll"].sum()
    # Twice the gain is χ² with at most 8 degrees of freedom.
    assert 0 < 2 * (truth - fit.table["nll"][0]) < 26.1


def test_a_curve_fit_recovers_a_parameter(few, tmp_path):
    simulated = reinstate.simulate(PaperCMR(), few, THEIR_FIT, repeats=30, seed=5)
    model = PaperCMR(**THEIR_FIT | {"recall_drift_rate": (0.1, 1)})
    fit = reinstate.fit(model, simulated, method=CurveFit(steps=30))
    np.testing.assert_allclose(fit.table["recall_drift_rate"], 0.306, atol=0.04)
    fit.save(tmp_path)
    assert reinstate.load(tmp_path).diagnostics.equals(fit.diagnostics)


def test_the_curve_loss_by_hand():
    people, model = (
        curve_grids(dataset(*lists), 2) for lists in ([("ab", "ab"), ("ab", "a")], [("ab", "b")])
    )
    # SPC (1, ½) against (0, 1); PFR (1, 0) against (0, 1); lag +1 is 1 against none, with no range.
    expected = np.sqrt((1 + 0.25) / 2) / 0.5 + 1 / 1 + 1 / 1
    assert scaled_error(people, model).tolist() == pytest.approx([expected])


def test_expected_reinstatement_is_attention():
    """Equation 22 is equation 23, applied to CMR's contexts."""
    k, data = 4.0, dataset(("abcdefg", "gcd"))
    plain = dict.fromkeys(
        ["start_drift_rate", "shared_support", "item_support", "primacy_scale", "primacy_decay"], 0
    )
    model = CMR(
        **plain,
        choice="softmax",
        learn_after_drift=False,
        allow_repeated_recalls=True,
        encoding_drift_rate=0.6,
        recall_drift_rate=0.7,
        learning_rate=0.5,
        choice_sensitivity=k,
        stop_probability_scale=0,
        stop_probability_growth=0,
    )
    contexts = [np.eye(8)[0]]
    for own in np.eye(8)[1:-1]:
        contexts.append(0.8 * contexts[-1] + 0.6 * own)
    trace = reinstate.trace(model, data)
    for context, outcomes in zip(trace["context"], trace["probabilities"], strict=True):
        weights, attended = attend(k * context, np.array(contexts), np.ones(7, dtype=bool))
        np.testing.assert_allclose(weights, outcomes[1:], rtol=1e-5)
        np.testing.assert_allclose(attended, outcomes[1:] @ contexts, rtol=1e-5)


def test_rational_cmr_recalls_as_many_as_published():
    """Zhang, Griffiths & Norman (2023) give 9.47 of 10, starting from the first item's context."""
    model = CMR(choice="softmax", stopping="support-ratio", learn_after_drift=False)
    params = dict.fromkeys(model.parameter_names, 0) | {
        "encoding_drift_rate": 0.997,
        "recall_drift_rate": 0.991,
        "learning_rate": 0.001,
        "start_drift_rate": 1,
        "choice_sensitivity": 5.380,
        "stop_sensitivity": 2.724,
        "stop_probability_floor": 1e-6,
    }
    simulated = reinstate.simulate(model, dataset(("abcdefghij", "")), params, repeats=20_000)
    assert simulated.correct.sum(axis=1).mean() == pytest.approx(9.47, abs=0.1)
