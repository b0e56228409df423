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
        return self._gate(hidden, hidden @ self.from_hidden, projected)

    def run(self, hidden: Array, inputs: Array) -> Array:
        """The hidden state after each of (steps, inputs)."""
        projected = self.project(inputs)
        return _run(self, hidden, projected) if len(inputs) else jnp.zeros((0, len(hidden)))

    def _gate(self, hidden: Array, recurrent: Array, projected: Array) -> Array:
        x_reset, x_update, x_new = jnp.split(projected, 3, axis=-1)
        h_reset, h_update, h_new = jnp.split(recurrent, 3, axis=-1)
        candidate = jnp.tanh(
            x_new + jax.nn.sigmoid(x_reset + h_reset) * (h_new + self.candidate_bias)
        )
        return candidate + jax.nn.sigmoid(x_update + h_update) * (hidden - candidate)


def _run(gru: GRU, hidden: Array, projected: Array) -> Array:
    """Differentiating the loop would update the weights' gradient at every step.

    So the states are found without gradient, and each step is then taken again, all at once.
    """

    def step(carry: tuple[Array, Array], following: Array) -> tuple[tuple, tuple]:
        recurrent = carry[0] @ gru.from_hidden
        return (gru._gate(carry[0], recurrent, carry[1]), following), (carry[0], recurrent)

    # Each input is fetched a step early: XLA does not vectorise gates that also do the fetching.
    found = lax.scan(step, (hidden, projected[0]), jnp.roll(projected, -1, axis=0))[1]
    before, recurrent = lax.stop_gradient(found)
    before = jnp.vstack([hidden, before[1:]])
    recurrent = _known(recurrent, before @ gru.from_hidden)
    # A unit's state depends on its own entries alone, so one pullback gives every slope.
    states, pullback = jax.vjp(lambda h, r: gru._gate(h, r, projected), before, recurrent)
    slopes = pullback(jnp.ones_like(states))
    return _through_time(states, *lax.stop_gradient((*slopes, gru.from_hidden)))


@jax.custom_jvp
def _known(value: Array, _again: Array) -> Array:
    """A value that is at hand, with the gradient of an expression that need not be computed."""
    return value


_known.defjvp(lambda primals, tangents: (primals[0], tangents[1]))


@jax.custom_vjp
def _through_time(states: Array, _direct: Array, _gated: Array, _weights: Array) -> Array:
    """The states, whose gradient gains what each passes on to those after it."""
    return states


def _back_through_time(slopes: tuple[Array, Array, Array], d_states: Array) -> tuple:
    direct, gated, weights = slopes

    def step(later: Array, now: tuple[Array, Array, Array]) -> tuple[Array, Array]:
        total = later + now[0]
        return total * now[1] + (jnp.tile(total, 3) * now[2]) @ transposed, total

    transposed, steps = weights.T, (d_states, direct, gated)
    return lax.scan(step, jnp.zeros_like(d_states[0]), steps, reverse=True)[1], None, None, None


_through_time.defvjp(lambda states, *slopes: (states, slopes), _back_through_time)


def attend(query: Array, keys: Array, present: Array) -> tuple[Array, Array]:
    """Equations 3, 4 and 23: weights w = softmax(keys·query) over those present, and Σ w·key."""
    weights = jax.nn.softmax(jnp.where(present, keys @ query, MASKED))
    return weights, weights @ keys


def unit(vectors: Array) -> Array:
    """Vectors along the last axis at unit length, so that their dot products are cosines."""
    return vectors * lax.rsqrt((vectors**2).sum(axis=-1, keepdims=True) + 1e-12)
