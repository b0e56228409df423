"""Taking steps of Adam on a network, and averaging its weights."""

from collections.abc import Hashable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from reinstate.training.batches import Lists, total_nll


class Setup(NamedTuple):
    """What is to be trained: the weights to start from, their wiring, and any inverse embedding."""

    network: Any
    wiring: Any
    inverse: Any


class _State(NamedTuple):
    """A network, Adam's moments, and the moving average of the network's weights."""

    network: Any
    moments: Any
    average: Any


class Learner:
    """A network that is being trained, and the moving average of its weights."""

    def __init__(
        self, setup: Setup, learning_rate: float, steps_averaged: float, events: int
    ) -> None:
        """`events` is how many events it will be trained on."""
        self.setup = setup
        self.learning_rate = learning_rate
        self.averaging_rate = 1 / (1 + steps_averaged)
        # The loss is a mean over events, so each event bears its share of the prior.
        self.prior_weight = 1 / max(1, events)
        self.state = _State(setup.network, _adam(learning_rate).init(setup.network), setup.network)

    def step(self, batch: Lists) -> None:
        """Take a step of Adam on the batch's mean NLL."""
        self.state = _step(
            self.state,
            self.setup.inverse,
            batch,
            self.setup.wiring,
            self.learning_rate,
            self.averaging_rate,
            self.prior_weight,
        )

    def nll(self, batch: Lists) -> float:
        """The batch's total NLL under the averaged weights."""
        return float(_nll(self.state.average, self.setup.inverse, batch, self.setup.wiring))

    def averaged(self) -> Any:
        """A network with the averaged weights."""
        return self.state.average


def _adam(learning_rate: float) -> Any:
    """Optax's Adam optimiser."""
    # Imported here so that fits of other models do not wait for it.
    import optax

    return optax.adam(learning_rate)


_nll = jax.jit(total_nll, static_argnames="wiring")


@partial(jax.jit, static_argnames=("wiring", "learning_rate"))
def _step(
    state: _State,
    inverse: Any,
    batch: Lists,
    wiring: Hashable,
    learning_rate: float,
    averaging_rate: float,
    prior_weight: float,
) -> _State:
    """The state after a step of Adam on the batch's mean NLL plus prior_weight·penalty."""

    def loss(network: Any) -> Array:
        mean_nll = total_nll(network, inverse, batch, wiring) / batch.scored.sum().clip(min=1)
        return mean_nll + prior_weight * network.penalty()

    def moving_average(old: Array, new: Array) -> Array:
        return old + averaging_rate * (new - old)

    gradient = jax.grad(loss)(state.network)
    updates, moments = _adam(learning_rate).update(gradient, state.moments)
    network = jax.tree.map(jnp.add, state.network, updates)
    return _State(network, moments, jax.tree.map(moving_average, state.average, network))
