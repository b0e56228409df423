"""The inverse embedding: a two-layer network that names the word of a vector."""

import math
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
    """logits = W₂·ReLU(W₁·r), for a retrieved vector r.

    Attributes:
        vectors: those that it was trained to name, a row an entry. Entry 0 is the end token.
        first, second: W₁ and W₂.
    """

    vectors: Array
    first: Array
    second: Array

    def __call__(self, retrieved: Array, entries: Array | slice = slice(None)) -> Array:
        return jax.nn.relu(retrieved @ self.first) @ self.second[entries].T


def pretrain_inverse(vectors: np.ndarray, seed: int) -> InverseEmbedding:
    """An inverse embedding, trained to give each row's number from its vector alone."""
    return _pretrain_cached(vectors.astype(np.float32).tobytes(), vectors.shape[1], seed)


@lru_cache(maxsize=1)
def _pretrain_cached(vectors: bytes, dimensions: int, seed: int) -> InverseEmbedding:
    """The same, kept since every fold of a comparison asks for it. Bytes can be hashed."""
    table = np.frombuffer(vectors, np.float32).reshape(-1, dimensions)
    return _pretrain(table, jax.random.key(seed))


@jax.jit
def _pretrain(vectors: Array, key: Array) -> InverseEmbedding:
    # Imported here so that models which are not trained do not wait for it.
    import optax

    count, dimensions = vectors.shape
    first_key, second_key, order_key = jax.random.split(key, 3)
    weights = (uniform(first_key, dimensions, WIDTH), uniform(second_key, WIDTH, count).T)
    optimiser = optax.adam(LEARNING_RATE)

    def loss(weights: tuple[Array, Array], rows: Array) -> Array:
        logits = InverseEmbedding(vectors, *weights)(vectors[rows])
        return optax.softmax_cross_entropy_with_integer_labels(logits, rows).mean()

    def step(carry: tuple, rows: Array) -> tuple[tuple, None]:
        weights, moments = carry
        updates, moments = optimiser.update(jax.grad(loss)(weights, rows), moments)
        return (optax.apply_updates(weights, updates), moments), None

    epoch_keys = jax.random.split(order_key, EPOCHS)
    orders = jax.vmap(lambda key: jax.random.permutation(key, count))(epoch_keys)
    steps_in_an_epoch = math.ceil(count / BATCH)
    batch_size = math.ceil(count / steps_in_an_epoch)
    batches = jnp.resize(orders, (EPOCHS * steps_in_an_epoch, batch_size))
    (weights, _), _ = lax.scan(step, (weights, optimiser.init(weights)), batches)
    return InverseEmbedding(vectors, *weights)
