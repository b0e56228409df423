"""Training one network: epochs of Adam, until the validation loss stops improving."""

import math
from collections.abc import Hashable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from reinstate.errors import ModelError
from reinstate.models.networks import VECTOR_LENGTH
from reinstate.models.runtime import precision
from reinstate.runs.journal import Piece, as_piece
from reinstate.runs.progress import Progress
from reinstate.training.batches import Lists, total_nll
from reinstate.training.method import TRAIN, VALIDATION


class Learner(NamedTuple):
    """A network, Adam's moments, and the moving average of the network's weights."""

    network: Any
    moments: Any
    average: Any


@precision(False)
def train_network(
    network: Any,
    wiring: Hashable,
    inverse: Any,
    lists: Lists,
    roles: np.ndarray,
    training: Any,
    seed: int,
    progress: Progress,
) -> Piece:
    """The weights of the best epoch, the number of `epochs`, and whether training `converged`.

    Args:
        roles: whether each list is for training, validation or the test.
        training: the settings, as a `Training`.
    """
    random = np.random.default_rng(seed)
    train_rows = np.flatnonzero(roles == TRAIN)
    validation_rows = np.flatnonzero(roles == VALIDATION)
    # A power of two, since each size is compiled.
    validation_size = min(training.batch, 2 ** len(validation_rows).bit_length())
    validation = list(lists.batches(validation_rows, validation_size))
    passes = max(1, training.least_steps * training.batch // len(train_rows))
    steps_averaged = training.averaging * passes * len(train_rows) / training.batch
    step = partial(
        _step,
        wiring=wiring,
        learning_rate=training.learning_rate,
        averaging_rate=1 / (1 + steps_averaged),
        # The loss is a mean over events, so each event bears its share of the prior.
        prior_weight=1 / max(1, int(lists.scored[train_rows].sum())),
    )

    learner = Learner(network, _adam(training.learning_rate).init(network), network)
    best = network
    best_loss = np.inf
    best_epoch = 0
    for epoch in range(1, training.steps + 1):
        order = np.concatenate([random.permutation(train_rows) for _ in range(passes)])
        for batch in lists.batches(order, training.batch):
            if training.noise:
                _add_noise(batch.study.features["vectors"], training.noise, random)
            learner = step(learner, inverse, batch)
        loss = sum(float(_nll(learner.average, inverse, batch, wiring)) for batch in validation)
        if not math.isfinite(loss) and best_epoch == 0:
            raise ModelError("Training diverged in its first epoch. Lower the learning_rate.")
        if loss < best_loss:
            best = learner.average
            best_loss = loss
            best_epoch = epoch
        elif epoch - best_epoch >= training.patience:
            break
        # How many epochs it will take is not known.
        progress(1 - 0.9**epoch)
    converged = epoch - best_epoch >= training.patience
    return as_piece(best) | {"epochs": np.array(epoch), "converged": np.array(converged)}


def _add_noise(vectors: np.ndarray, share: float, random: np.random.Generator) -> None:
    """Replace each vector v in place by √(1 − share²)·v + noise, which is about as long as v."""
    # Uniform noise of width w has the variance w² / 12 in each dimension.
    width = share * VECTOR_LENGTH * math.sqrt(12 / vectors.shape[-1])
    vectors *= math.sqrt(1 - share**2)
    vectors += width * (random.random(vectors.shape, np.float32) - 0.5)


def _adam(learning_rate: float) -> Any:
    """Optax's Adam optimiser."""
    # Imported here so that fits of other models do not wait for it.
    import optax

    return optax.adam(learning_rate)


_nll = jax.jit(total_nll, static_argnames="wiring")


@partial(jax.jit, static_argnames=("wiring", "learning_rate"))
def _step(
    learner: Learner,
    inverse: Any,
    batch: Lists,
    wiring: Hashable,
    learning_rate: float,
    averaging_rate: float,
    prior_weight: float,
) -> Learner:
    """The learner after a step of Adam on the batch's mean NLL plus prior_weight·penalty."""

    def loss(network: Any) -> Array:
        mean_nll = total_nll(network, inverse, batch, wiring) / batch.scored.sum().clip(min=1)
        return mean_nll + prior_weight * network.penalty()

    def moving_average(old: Array, new: Array) -> Array:
        return old + averaging_rate * (new - old)

    gradient = jax.grad(loss)(learner.network)
    updates, moments = _adam(learning_rate).update(gradient, learner.moments)
    network = jax.tree.map(jnp.add, learner.network, updates)
    return Learner(network, moments, jax.tree.map(moving_average, learner.average, network))
