"""The inverse embedding: a two-layer network that names the word of a vector."""

from functools import lru_cache

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from reinstate.models.seq2seq.layers import uniform

WIDTH = 512
EPOCHS = 200
BATCH = 256
LEARNING_RATE = 1e-3


class InverseEmbedding(eqx.Module):
    """logits = W₂·ReLU(W₁·r), over the entries whose `vectors` it was trained on."""

    vectors: Array
    first: Array
    second: Array

    def __call__(self, retrieved: Array, entries: Array | slice = slice(None)) -> Array:
        return jax.nn.relu(retrieved @ self.first) @ self.second[entries].T


def pretrain_inverse(vectors: np.ndarray, seed: int) -> InverseEmbedding:
    """Train by cross-entropy to give each row's number from its vector. It sees no recall data."""
    return _remembered(vectors.astype(np.float32).tobytes(), vectors.shape[1], seed)


@lru_cache(maxsize=1)
def _remembered(vectors: bytes, dimensions: int, seed: int) -> InverseEmbedding:
    """Every fold of a comparison asks for the same one."""
    return _pretrain(
        np.frombuffer(vectors, np.float32).reshape(-1, dimensions), jax.random.key(seed)
    )


@jax.jit
def _pretrain(vectors: Array, key: Array) -> InverseEmbedding:
    # Imported here so that models which are not trained do not wait for it.
    import optax

    count, dimensions = vectors.shape
    first, second, order = jax.random.split(key, 3)
    weights = uniform(first, dimensions, WIDTH), uniform(second, WIDTH, count).T
    optimiser, steps = optax.adam(LEARNING_RATE), -(-count // BATCH)

    def loss(weights: tuple[Array, Array], rows: Array) -> Array:
        logits = InverseEmbedding(vectors, *weights)(vectors[rows])
        return optax.softmax_cross_entropy_with_integer_labels(logits, rows).mean()

    def step(carry: tuple, rows: Array) -> tuple[tuple, None]:
        weights, moments = carry
        updates, moments = optimiser.update(jax.grad(loss)(weights, rows), moments)
        return (optax.apply_updates(weights, updates), moments), None

    epochs = jax.vmap(lambda key: jax.random.permutation(key, count))(
        jax.random.split(order, EPOCHS)
    )
    size = -(-count // steps)
    batches = jnp.resize(epochs, (EPOCHS * steps, size))
    (weights, _), _ = lax.scan(step, (weights, optimiser.init(weights)), batches)
    return InverseEmbedding(vectors, *weights)
