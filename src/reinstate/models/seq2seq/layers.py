"""The network's building blocks."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

# The logit of what cannot be chosen. It is finite so that gradients are too.
MASKED = -1e30


def uniform(key: Array, *shape: int) -> Array:
    """Initial weights within ±1 / √(inputs), where inputs is the first axis."""
    return jax.random.uniform(key, shape, jnp.float32, -1, 1) / shape[0] ** 0.5


def with_fast_gradient(weights: Any) -> Any:
    """The same weights, for use in products x·W over many rows.

    JAX gives the gradient of W as (gᵀ·x)ᵀ. Without a barrier XLA turns that into xᵀ·g, for which
    its routine on a CPU is half as fast.
    """
    return jax.tree.map(lambda matrix: lax.optimization_barrier(matrix.T).T, weights)


def attend(query: Array, keys: Array, present: Array) -> tuple[Array, Array]:
    """Equations 3, 4 and 23: weights w = softmax(keys·query) over those present, and Σ w·key."""
    weights = jax.nn.softmax(jnp.where(present, keys @ query, MASKED))
    return weights, weights @ keys


def unit(vectors: Array) -> Array:
    """Vectors along the last axis at unit length, so that their dot products are cosines."""
    return vectors * lax.rsqrt((vectors**2).sum(axis=-1, keepdims=True) + 1e-12)
