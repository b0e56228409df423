"""The Numba kernel that trains one subject's network agrees with JAX, Optax and NumPy."""

import jax
import numpy as np
import optax
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numba import njit

from reinstate import StudyList
from reinstate.data.dataset import through_stop
from reinstate.models.seq2seq.inverse import InverseEmbedding
from reinstate.models.seq2seq.network import Network, Wiring
from reinstate.training.batches import Lists, total_nll
from reinstate.training.kernel.functions import tanh
from reinstate.training.kernel.learner import KernelLearner
from reinstate.training.kernel.products import add_product

LISTS, LENGTH, DIMENSIONS, WORDS = 6, 5, 7, 12
# Three times this is one wide tile of a product, and part of a narrow one.
HIDDEN = 23
# Attention, retrieval, repeats and the readout each occur in both forms.
CASES = {
    "the default": (Wiring(True, "softmax", False, False), False),
    "a pointer on cosines": (Wiring(False, "cosine", True, False), False),
    "the paper's": (Wiring(True, "cosine", True, False), True),
    "softmax and inverse": (Wiring(False, "softmax", False, False), True),
}

nll_and_gradient = jax.jit(jax.value_and_grad(total_nll), static_argnames="wiring")


def normal(random, *shape):
    return np.asarray(0.4 * random.normal(size=shape), np.float32)


def random_network(random):
    shapes = jax.eval_shape(lambda: Network(DIMENSIONS, HIDDEN, (1, 0), jax.random.key(0)))
    return jax.tree.map(lambda each: normal(random, *each.shape), shapes)


def random_batch(random, vectors, repeats):
    """Lists of any length, with words studied twice, empty recalls and events that are masked."""
    items = np.zeros((LISTS, LENGTH), np.int32)
    entries = np.zeros_like(items)
    events = np.zeros((LISTS, 2 * LENGTH + 1), np.int32)
    for row in range(LISTS):
        words = list(random.integers(1, WORDS, size=random.integers(1, LENGTH + 1)))
        entries[row, : len(words)] = words
        items[row, : len(words)] = [words.index(word) + 1 for word in words]
        codes = np.unique(items[row, : len(words)])
        count = random.integers(1 + (2 * len(words) if repeats else len(codes)))
        events[row, :count] = random.choice(codes, count, replace=repeats)
    scored = through_stop(events) & (random.random(events.shape) < 0.8)
    scored[0, 0] = True
    features = {
        "vectors": vectors[entries] * (items > 0)[..., None],
        "entries": entries,
        "subject": np.zeros(LISTS, np.int32),
    }
    return Lists(StudyList(items, features), events, scored)


@pytest.mark.parametrize("case", CASES)
@settings(max_examples=15)
@given(seed=st.integers(0, 2**32 - 1))
def test_the_loss_and_gradient_are_those_of_jax(case, seed):
    wiring, has_inverse = CASES[case]
    random = np.random.default_rng(seed)
    network, vectors = random_network(random), normal(random, WORDS, DIMENSIONS)
    inverse = None
    if has_inverse:
        layers = normal(random, DIMENSIONS, 20), normal(random, WORDS, 20)
        inverse = InverseEmbedding(vectors, *layers)
    batch = random_batch(random, vectors, wiring.allow_repeated_recalls)
    nll, gradient = nll_and_gradient(network, inverse, batch, wiring)

    learner = KernelLearner(network, wiring, inverse, learning_rate=0.01, averaging_rate=1)
    assert learner.nll(batch) == pytest.approx(float(nll), rel=1e-4, abs=1e-5)
    learner.step(batch)
    found = jax.tree.leaves(learner.gradient_network)
    for ours, expected in zip(found, jax.tree.leaves(gradient), strict=True):
        scale = np.abs(expected).max(initial=0.01)
        np.testing.assert_allclose(ours, expected, atol=1e-3 * scale)


def test_the_steps_and_their_average_are_those_of_optax():
    random = np.random.default_rng(0)
    wiring, _ = CASES["the default"]
    network, vectors = random_network(random), normal(random, WORDS, DIMENSIONS)
    learner = KernelLearner(network, wiring, None, learning_rate=0.01, averaging_rate=0.25)
    weights = average = learner.weights.copy()
    adam = optax.adam(0.01)
    moments = adam.init(weights)
    for _ in range(5):
        batch = random_batch(random, vectors, repeats=False)
        learner.step(batch)
        change, moments = jax.jit(adam.update)(learner.gradient / batch.scored.sum(), moments)
        weights = weights + np.asarray(change)
        average = 0.75 * average + 0.25 * weights
    kept = learner.averaged()
    learner.step(batch)
    found = np.concatenate([array.ravel() for array in jax.tree.leaves(kept)])
    np.testing.assert_allclose(found, average, atol=1e-5)


@njit
def compiled_add_product(a, b, out):
    add_product(a, b, out)


@given(st.integers(1, 20), st.integers(1, 300), st.integers(1, 150))
def test_a_product_is_numpys_and_touches_nothing_else(rows, depth, columns):
    random = np.random.default_rng(0)
    a, b = normal(random, rows, depth), normal(random, depth, columns)
    out = normal(random, rows + 1, columns + 3)
    expected = out.copy()
    expected[:rows, :columns] += a @ b
    compiled_add_product(a, b, out[:rows])
    np.testing.assert_allclose(out, expected, atol=1e-4)


def test_tanh_is_within_a_millionth():
    points = np.append(np.linspace(-12, 12, 2001), [-np.inf, np.inf, np.nan]).astype(np.float32)
    found = [tanh.py_func(x) for x in points]
    np.testing.assert_allclose(found, np.tanh(points.astype(float)), atol=1e-6)
