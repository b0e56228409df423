"""Taking steps of Adam: in JAX for any network, or on the kernel for one subject's."""

from collections.abc import Hashable
from functools import partial
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
from jax import Array

from reinstate.models.networks import NetworkModel
from reinstate.models.seq2seq.network import Network
from reinstate.training.batches import Lists, total_nll


class Learner(Protocol):
    """A network that is being trained, and the moving average of its weights."""

    def step(self, batch: Lists) -> None:
        """Take a step of Adam on the batch's mean NLL."""

    def nll(self, batch: Lists) -> float:
        """The batch's total NLL under the averaged weights."""

    def averaged(self) -> Any:
        """A network with the averaged weights, which later steps do not change."""


class Setup(NamedTuple):
    """What is to be trained.

    Attributes:
        network: the weights to start from.
        wiring, inverse: the model's wiring, and any inverse embedding.
        on_kernel: whether the kernel finds the gradient, in place of JAX.
    """

    network: Any
    wiring: Any
    inverse: Any
    on_kernel: bool

    @classmethod
    def of(cls, model: NetworkModel, network: Any, inverse: Any) -> "Setup":
        """The setup of one of the model's networks, on the kernel if that can compute it."""
        wiring: Any = model.wiring
        on_kernel = model.personal and type(network) is Network and jax.default_backend() == "cpu"
        if on_kernel and inverse is not None:
            on_kernel = not wiring.allow_intrusions and wiring.retrieval != "sample"
        return cls(network, wiring, inverse, on_kernel)

    def learner(self, learning_rate: float, steps_averaged: float, events: int) -> Learner:
        """A learner that starts from the network, and will be trained on this many events."""
        averaging_rate = 1 / (1 + steps_averaged)
        if self.on_kernel:
            # Imported here so that other models do not wait for Numba.
            from reinstate.training.kernel.learner import KernelLearner

            return KernelLearner(
                self.network, self.wiring, self.inverse, learning_rate, averaging_rate
            )
        # The loss is a mean over events, so each event bears its share of the prior.
        return JaxLearner(self, learning_rate, averaging_rate, prior_weight=1 / max(1, events))


class _State(NamedTuple):
    """A network, Adam's moments, and the moving average of the network's weights."""

    network: Any
    moments: Any
    average: Any


class JaxLearner:
    """A `Learner` for any network, with JAX's gradient."""

    def __init__(
        self, setup: Setup, learning_rate: float, averaging_rate: float, prior_weight: float
    ) -> None:
        self.setup = setup
        self.learning_rate = learning_rate
        self.averaging_rate = averaging_rate
        self.prior_weight = prior_weight
        self.state = _State(setup.network, _adam(learning_rate).init(setup.network), setup.network)

    def step(self, batch: Lists) -> None:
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
        return float(_nll(self.state.average, self.setup.inverse, batch, self.setup.wiring))

    def averaged(self) -> Any:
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
