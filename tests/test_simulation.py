from collections import Counter

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from builders import PARAMS, dataset, every_recall, long_table, plain_cmr
from scipy import stats

import reinstate
from reinstate import CMR, ModelError, ReinstateError, simulate


@pytest.mark.parametrize("studied", ["abcd", "abcad"])
def test_frequencies_match_the_probabilities_of_all_sequences(studied):
    repeats, sequences = 300_000, every_recall("abcd")
    recalls = simulate(CMR(), dataset((studied, "")), PARAMS, repeats=repeats).recalls
    rows, times = np.unique(recalls, axis=0, return_counts=True)
    seen = Counter(
        {"".join(studied[i - 1] for i in row if i): n for row, n in zip(rows, times, strict=True)}
    )
    expected = [repeats * np.prod(plain_cmr(PARAMS, studied, each)) for each in sequences]
    assert set(seen) == set(sequences)
    assert stats.chisquare([seen[each] for each in sequences], expected).pvalue > 0.001


def test_the_seed_decides(few):
    first, again, other = (simulate(CMR(), few, PARAMS, seed=seed) for seed in (1, 1, 2))
    assert first.fingerprint() == again.fingerprint() != other.fingerprint()
    assert len(np.unique(first.recalls, axis=0)) > 0.8 * len(few)


def test_each_subject_recalls_by_their_own_values_and_lists():
    params = pd.DataFrame([PARAMS] * 2).assign(subject=[2, 1], stop_probability_scale=[1, 0])
    data = dataset(("abcde", ""), ("ab", ""), ("abc", "abc", 2))
    simulated = simulate(CMR(), data, params, repeats=2)
    assert simulated.correct.sum(axis=1).tolist() == [5, 2, 5, 2, 0, 0]


@pytest.mark.parametrize("repeats", [1, 3])
def test_simulated_data_reads_back_the_same(tmp_path, repeats):
    table = long_table(("abc", "c"), ("dede", "e"), ("fg", "", "S2"))
    table = table.assign(condition=table["list"] * 10, time=np.arange(len(table)), session=1)
    simulated = simulate(CMR(), table, PARAMS, repeats=repeats)
    simulated.write(tmp_path / "simulated.csv")
    back = reinstate.read(tmp_path / "simulated.csv")
    assert back.fingerprint() == simulated.fingerprint()
    assert back.lists["condition"].tolist() == [10, 20] * repeats + [30] * repeats
    events = back.to_frame()
    assert events["time"].isna().equals(events["trial_type"] == "recall")


class IntrudesB(reinstate.Model):
    """It says b on every list that does not have b."""

    @property
    def intrusions(self):
        return ("b",)

    def features(self, data):
        return {"has_b": (data.words == "b").any(axis=1).astype(float)}

    def study(self, params, study_list):
        return SaysLastOutcome(study_list.features["has_b"])


class SaysLastOutcome(reinstate.State):
    """On lists of one word: the intrusion, and then the stop."""

    done: jax.Array

    def outcome_probabilities(self):
        return jnp.stack([self.done, 0.0, 1 - self.done])

    def retrieve(self, item):
        return SaysLastOutcome(jnp.ones_like(self.done))


def two_sessions():
    """b is the second word of session 1, and is not studied in session 2."""
    table = long_table(*((word, "") for word in "abcdefgh"))
    return table.assign(session=(table["list"] + 3) // 4, list=(table["list"] - 1) % 4 + 1)


def test_each_repetition_keeps_the_order_of_its_session():
    lists = simulate(CMR(), two_sessions(), PARAMS, repeats=2).lists
    assert lists["session"].tolist() == [1] * 8 + [2] * 8
    assert lists["repetition"].tolist() == [1, 1, 1, 1, 2, 2, 2, 2] * 2
    assert lists["source_list"].tolist() == [1, 2, 3, 4] * 4
    assert lists["list"].tolist() == list(range(1, 17))


@pytest.mark.parametrize("form", ["in memory", "twice", "csv", "parquet", "h5"])
def test_an_intrusion_is_sought_in_its_own_repetition(tmp_path, form):
    simulated = simulate(IntrudesB(), two_sessions(), repeats=2 if form == "twice" else 6)
    if form == "twice":
        simulated = simulate(IntrudesB(), simulated, repeats=3)
    elif form != "in memory":
        simulated.write(tmp_path / f"lists.{form}")
        simulated = reinstate.read(tmp_path / f"lists.{form}")
    # In each repetition b is extra-list on a, prior-list on c and d, and extra-list in session 2.
    kinds = reinstate.intrusions(simulated).set_index("kind")["actual"]
    assert kinds.to_dict() == {"prior-list": 2 * 6, "extra-list": 5 * 6, "unidentified": 0}
    lags = reinstate.intrusion_lag(simulated, max_lag=2)
    assert lags["actual"].tolist() == [6, 6]
    assert lags["possible"].tolist() == [4 * 6, 4 * 6]


def test_repeats_appear_only_if_allowed(few):
    assert simulate(CMR(), few, PARAMS).error_counts() == {"repeats": 0, "intrusions": 0}
    model = CMR(allow_repeated_recalls=True)
    assert simulate(model, few, PARAMS).error_counts()["repeats"] > 0
    with pytest.raises(ModelError, match="had not stopped"):
        simulate(model, few, PARAMS | {"stop_probability_scale": 0})


@pytest.mark.parametrize("repeats", [0, 1.5, 10**9])
def test_bad_repeats(few, repeats):
    with pytest.raises(ReinstateError, match="repeats"):
        simulate(CMR(), few, PARAMS, repeats=repeats)


def test_trace():
    trace = reinstate.trace(CMR(), dataset(("abc", "cxa"), ("de", "e", 2)), PARAMS)
    expected = plain_cmr(PARAMS, "abc", "ca") + plain_cmr(PARAMS, "de", "e")
    np.testing.assert_allclose(trace.table["surprise"], -np.log(expected))
    np.testing.assert_allclose(np.linalg.norm(trace["context"], axis=1), 1)
    weights = trace["supports"][0] ** PARAMS["choice_sensitivity"]
    shares = trace["probabilities"][0, 1:] / (1 - PARAMS["stop_probability_scale"])
    np.testing.assert_allclose(shares, weights / weights.sum(), rtol=1e-5)
