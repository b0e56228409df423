"""Small data sets that can be counted by eye, and CMR in plain loops to test against."""

import math
from itertools import permutations

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

import reinstate
from reinstate.data.vectors import table_of_vectors

WORDS = [f"w{number}" for number in range(9)]
MATRIX = np.random.default_rng(0).normal(size=(9, 4)).astype("f4")
VECTORS = table_of_vectors("made up", WORDS, MATRIX)

PARAMS = {
    "encoding_drift_rate": 0.65,
    "start_drift_rate": 0.35,
    "recall_drift_rate": 0.75,
    "learning_rate": 0.45,
    "shared_support": 0.3,
    "item_support": 1.5,
    "primacy_scale": 3.0,
    "primacy_decay": 0.8,
    "choice_sensitivity": 2.5,
    "stop_probability_scale": 0.04,
    "stop_probability_growth": 0.5,
}


def long_table(*lists):
    """Each list is (studied, recalled) or (studied, recalled, subject); a letter is a word."""
    rows = [
        (subject[0] if subject else 1, number, phase, position, word)
        for number, (studied, recalled, *subject) in enumerate(lists, 1)
        for phase, words in (("study", studied), ("recall", recalled))
        for position, word in enumerate(words, 1)
    ]
    return pd.DataFrame(rows, columns=["subject", "list", "trial_type", "position", "item"])


def dataset(*lists):
    return reinstate.read(long_table(*lists))


def every_recall(items):
    return ["".join(order) for k in range(len(items) + 1) for order in permutations(items, k)]


def random_lists(random, lengths, *, restudy=False):
    """Lists of the given lengths with random recalls, repeats and an intrusion among them."""
    lists = []
    for length in lengths:
        words = random.integers(length, size=length) if restudy else np.arange(length)
        recalled = random.permutation(np.unique(words))[: random.integers(length + 1)]
        recalled = np.insert(recalled, len(recalled) // 2, [*recalled[:1], -1])
        lists.append(([f"w{w}" for w in words], [f"w{w}" for w in recalled]))
    return lists


def plain_cmr(params, studied, recalled, *, learn_after_drift=True, allow_repeated_recalls=False):
    """The probability of each recall and of the stop, straight from docs/cmr.md."""
    p, items, epsilon = params, list(dict.fromkeys(studied)), 2.0**-23
    units = np.eye(len(items) + 1)
    mfc = (1 - p["learning_rate"]) * units[1:]
    mcf = np.full((len(items) + 1, len(items)), float(p["shared_support"]))
    mcf[0] = 0
    np.fill_diagonal(mcf[1:], p["item_support"])

    def drift(c, x, beta):
        u = x / np.linalg.norm(x)
        d = c @ u
        return (math.sqrt(1 + beta**2 * (d**2 - 1)) - beta * d) * c + beta * u

    c = units[0]
    for t, word in enumerate(studied):
        i, before = items.index(word), c
        c = drift(c, mfc[i], p["encoding_drift_rate"])
        learned = c if learn_after_drift else before
        mfc[i] += p["learning_rate"] * learned
        mcf[:, i] += (1 + p["primacy_scale"] * math.exp(-p["primacy_decay"] * t)) * learned
    c = drift(c, units[0], p["start_drift_rate"])

    def stop():
        growth = math.exp(p["stop_probability_growth"] * len(probabilities))
        return min(p["stop_probability_scale"] * growth, 1 - epsilon * len(left)) if left else 1

    left, probabilities = list(items), []
    for word in recalled:
        if word not in left:
            continue
        a = {w: c @ mcf[:, items.index(w)] for w in left}
        weights = {w: (a[w] / max(a.values())) ** p["choice_sensitivity"] + epsilon for w in left}
        probabilities.append((1 - stop()) * weights[word] / sum(weights.values()))
        c = drift(c, mfc[items.index(word)], p["recall_drift_rate"])
        if not allow_repeated_recalls:
            left.remove(word)
    return [*probabilities, stop()]


class Tossed(reinstate.State):
    chance: jax.Array

    def outcome_probabilities(self):
        return jnp.stack([1 - self.chance, self.chance])

    def retrieve(self, item):
        return Tossed(0 * self.chance)


class Coin(reinstate.Model):
    """A list's one item is recalled with probability attention × memory."""

    PARAMETERS = (reinstate.Parameter("attention", (0, 1)), reinstate.Parameter("memory", (0, 1)))

    def study(self, params, study_list):
        return Tossed(params["attention"] * params["memory"])


@pytest.fixture(scope="module")
def small_batches():
    """The general path pads its batches to a size that a test's few lists would hardly fill."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("reinstate.models.batching.BATCH_NUMBERS", 2**14)
        yield


def coin_lists(counts):
    """For each (k, n), a subject who recalled the first k of n lists of one item."""
    return dataset(
        *(("a", "a" * (i < k), who) for who, (k, n) in enumerate(counts, 1) for i in range(n))
    )
