"""The network's building blocks."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array, lax

MASKED = -1e30


def uniform(key: Array, *shape: int) -> Array:
    """Initial weights within ±1 / √(inputs), where inputs is the first axis."""
    return jax.random.uniform(key, shape, jnp.float32, -1, 1) / shape[0] ** 0.5


class GRU(eqx.Module):
    """A gated recurrent unit (equations 1 and 2), in PyTorch's form.

    Unlike a library cell it takes inputs already projected, so that a whole sequence's projections
    are one matrix product outside the loop.
    """

    from_input: Array
    from_hidden: Array
    input_bias: Array
    candidate_bias: Array

    def __init__(self, inputs: int, hidden: int, key: Array) -> None:
        first, second = jax.random.split(key)
        self.from_input = uniform(first, inputs, 3 * hidden)
        self.from_hidden = uniform(second, hidden, 3 * hidden)
        self.input_bias = jnp.zeros(3 * hidden, jnp.float32)
        self.candidate_bias = jnp.zeros(hidden, jnp.float32)

    def project(self, inputs: Array) -> Array:
        """W·x + b for the reset gate, the update gate and the candidate."""
        return inputs @ self.from_input + self.input_bias

    def step(self, hidden: Array, projected: Array) -> Array:
        """The next hidden state."""
        x_reset, x_update, x_new = jnp.split(projected, 3, axis=-1)
        h_reset, h_update, h_new = jnp.split(hidden @ self.from_hidden, 3, axis=-1)
        candidate = jnp.tanh(
            x_new + jax.nn.sigmoid(x_reset + h_reset) * (h_new + self.candidate_bias)
        )
        return candidate + jax.nn.sigmoid(x_update + h_update) * (hidden - candidate)

    def run(self, hidden: Array, inputs: Array) -> Array:
        """The hidden state after each of (steps, inputs)."""
        return lax.scan(lambda h, x: (self.step(h, x),) * 2, hidden, self.project(inputs))[1]


def attend(query: Array, keys: Array, present: Array) -> tuple[Array, Array]:
    """Equations 3, 4 and 23: weights w = softmax(keys·query) over those present, and Σ w·key."""
    weights = jax.nn.softmax(jnp.where(present, keys @ query, MASKED))
    return weights, weights @ keys


def unit(vectors: Array) -> Array:
    """Vectors along the last axis at unit length, so that their dot products are cosines."""
    return vectors * lax.rsqrt((vectors**2).sum(axis=-1, keepdims=True) + 1e-12)
