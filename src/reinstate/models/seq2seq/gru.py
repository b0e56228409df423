"""The gated recurrent unit, and a fast gradient of its run over a sequence."""

from functools import partial

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array, lax

from reinstate.models.seq2seq.layers import uniform, with_fast_gradient


class GRU(eqx.Module):
    """A gated recurrent unit (equations 1 and 2), in PyTorch's form.

        r = σ(W_r·x + b_r + U_r·h)
        z = σ(W_z·x + b_z + U_z·h)
        n = tanh(W_n·x + b_n + r·(U_n·h + c))
        h′ = (1 − z)·n + z·h

    Unlike a library cell it takes inputs already projected, so that a whole sequence's projections
    are one matrix product outside the loop.

    Attributes:
        from_input, from_hidden, input_bias: W, U and b, with the parts for r, z and n side by side.
        candidate_bias: c.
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
        """The next hidden state h′, given h and `project(x)`."""
        return self._gate(hidden, hidden @ self.from_hidden, projected)

    def run(self, hidden: Array, inputs: Array) -> Array:
        """The hidden state after each of (steps, inputs)."""
        if len(inputs) == 0:
            return jnp.zeros((0, len(hidden)))
        gru = with_fast_gradient(self)
        return _run(gru, hidden, gru.project(inputs))

    def _gate(self, hidden: Array, recurrent: Array, projected: Array) -> Array:
        """h′, given h, U·h and W·x + b."""
        x_reset, x_update, x_new = jnp.split(projected, 3, axis=-1)
        h_reset, h_update, h_new = jnp.split(recurrent, 3, axis=-1)
        reset = jax.nn.sigmoid(x_reset + h_reset)
        candidate = jnp.tanh(x_new + reset * (h_new + self.candidate_bias))
        update = jax.nn.sigmoid(x_update + h_update)
        return candidate + update * (hidden - candidate)


def _run(gru: GRU, hidden: Array, projected: Array) -> Array:
    """The state after each step, with the gradient of a loop over `step`, but found faster.

    Differentiating that loop would update the weights' gradient at every step. So the states are
    found without gradient, and each step is then taken again, all at once. `_through_time` adds
    the gradient that passes from each step to the one before.
    """

    def step(carry: tuple[Array, Array], next_input: Array) -> tuple[tuple, tuple]:
        state, this_input = carry
        recurrent = state @ gru.from_hidden
        return (gru._gate(state, recurrent, this_input), next_input), (state, recurrent)

    # Each input is fetched a step early: XLA does not vectorise gates that also do the fetching.
    _, by_step = lax.scan(step, (hidden, projected[0]), jnp.roll(projected, -1, axis=0))
    previous, recurrent = lax.stop_gradient(by_step)
    previous = jnp.vstack([hidden, previous[1:]])
    recurrent = _with_gradient_of(recurrent, previous @ gru.from_hidden)
    # A unit's state depends on its own entries alone, so one pullback gives every derivative.
    states, pullback = jax.vjp(partial(gru._gate, projected=projected), previous, recurrent)
    d_previous, d_recurrent = pullback(jnp.ones_like(states))
    return _through_time(states, lax.stop_gradient((d_previous, d_recurrent, gru.from_hidden)))


@jax.custom_jvp
def _with_gradient_of(value: Array, _expression: Array) -> Array:
    """`value`, with the gradient of an equal expression, which is then never computed."""
    return value


@_with_gradient_of.defjvp
def _with_gradient_of_jvp(primals: tuple, tangents: tuple) -> tuple[Array, Array]:
    value, _ = primals
    _, expression_tangent = tangents
    return value, expression_tangent


# Each step's ∂h′/∂h with U·h held fixed, each step's ∂h′/∂(U·h), and U.
StepDerivatives = tuple[Array, Array, Array]


@jax.custom_vjp
def _through_time(states: Array, _derivatives: StepDerivatives) -> Array:
    """The states, whose gradient gains what each passes on to those after it."""
    return states


def _forward(states: Array, derivatives: StepDerivatives) -> tuple[Array, StepDerivatives]:
    return states, derivatives


def _backward(derivatives: StepDerivatives, d_states: Array) -> tuple[Array, None]:
    """Each state's whole gradient, by backpropagation through time."""
    d_previous, d_recurrent, from_hidden = derivatives
    transposed = from_hidden.T

    def step(from_later: Array, now: tuple[Array, Array, Array]) -> tuple[Array, Array]:
        d_state, d_previous, d_recurrent = now
        total = from_later + d_state
        to_earlier = total * d_previous + (jnp.tile(total, 3) * d_recurrent) @ transposed
        return to_earlier, total

    steps = (d_states, d_previous, d_recurrent)
    _, totals = lax.scan(step, jnp.zeros_like(d_states[0]), steps, reverse=True)
    return totals, None


_through_time.defvjp(_forward, _backward)
