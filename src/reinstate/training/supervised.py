"""Training a network on people's recalls, by cross-entropy with early stopping."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Self, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from reinstate.data import RecallData
from reinstate.data.run_file import Record
from reinstate.data.splits import shuffled_ranks
from reinstate.errors import ModelError, ReinstateError, abridge, require_at_least, require_between
from reinstate.estimation import Task
from reinstate.likelihood.events import Events
from reinstate.models import Model
from reinstate.models.networks import VECTOR_LENGTH, NetworkModel, Weights
from reinstate.models.runtime import precision
from reinstate.runs.jobs import Runner
from reinstate.runs.journal import Piece, as_piece, from_piece
from reinstate.runs.progress import Progress
from reinstate.training.batches import Lists, total_nll
from reinstate.training.method import TEST, TRAIN, VALIDATION, NetworkMethod, Trained


@dataclass(frozen=True, kw_only=True)
class Training(NetworkMethod):
    """Adam on mini-batches of lists, until the validation loss stops improving.

    The defaults are the paper's, for one subject's network. `usual_for` gives a model's own.

    Attributes:
        learning_rate: Adam's.
        batch: lists in a step.
        patience: stop after this many epochs without a better validation loss, and keep the best.
        steps: the most epochs.
        validation: the share of each subject's lists that decides when to stop.
        test: the share that is left out altogether.
        averaging: validate and keep an average of the weights over about this many epochs.
        noise: at each step, blur each studied word's vector by this share of its length, which
            keeps a network from learning lists by heart.
        least_steps: an epoch goes through few lists often enough to take this many steps.
        words: the inverse embedding's word pool, beyond the words of the lists.
    """

    NAME: ClassVar[str] = "adam"
    SUMMARY: ClassVar[str] = "training with early stopping"
    DESCRIPTION: ClassVar[str] = (
        "It was trained by Adam (learning rate {learning_rate:g}, batches of {batch} lists), and "
        "stopped early on {validation:.0%} of each subject's lists."
    )

    learning_rate: float = 1e-3
    batch: int = 32
    patience: int = 5
    steps: int = 500
    validation: float = 0.05
    test: float = 0.05
    averaging: float = 0.0
    noise: float = 0.0
    least_steps: int = 0
    words: Sequence[str] = ()

    def __post_init__(self) -> None:
        require_at_least(1, batch=self.batch, patience=self.patience, steps=self.steps)
        require_at_least(0, least_steps=self.least_steps)
        require_between(0, math.inf, exclusive=True, learning_rate=self.learning_rate)
        require_between(0, math.inf, averaging=self.averaging)
        require_between(0, 1, noise=self.noise, validation=self.validation, test=self.test)
        if isinstance(self.words, str) or not all(isinstance(word, str) for word in self.words):
            raise ReinstateError(f"words must be a list of words, not {self.words!r:.60}.")
        if self.validation == 0 or self.validation + self.test >= 1:
            raise ReinstateError(
                "validation must be above 0, test at least 0, and their sum below 1, not "
                f"{self.validation} and {self.test}."
            )

    @classmethod
    def usual_for(cls, model: Model) -> Self:
        return cls(**cast(NetworkModel, model).usual_training)

    def settings(self) -> Record:
        # A word pool is too long to list, and the weights' file has it.
        return super().settings() | {"words": len(self.words)}

    def for_comparison(self, model: Model, data: RecallData) -> Self:
        # The inverse embedding must be able to name every word of the experiment's pool.
        words = data.vocabulary if cast(NetworkModel, model).needs_word_pool else []
        return self.replace(test=0, words=words)

    def train(self, model: NetworkModel, task: Task, runner: Runner) -> Trained:
        return train(model, task.data, task.events, self, task.seed, runner)

    def split(self, data: RecallData, seed: int) -> np.ndarray:
        """Each list's role: "train", "validation" or "test". Each subject has one to train on."""
        rank, count = shuffled_ranks(data, seed)
        validation = np.maximum(np.rint(count * self.validation), 1).clip(max=count - 1)
        test = np.maximum(np.rint(count * self.test), self.test > 0).clip(
            max=count - 1 - validation
        )
        return np.select([rank < validation, rank < validation + test], [VALIDATION, TEST], TRAIN)


def train(
    model: NetworkModel,
    data: RecallData,
    events: Events,
    training: Training,
    seed: int,
    runner: Runner,
) -> Trained:
    """Train each of the model's networks: on everyone, or on its own subject."""
    roles = training.split(data, seed)
    groups = data.subject_index if model.personal else np.zeros(len(data), dtype=int)
    if len(lacking := np.flatnonzero(np.bincount(groups, roles == VALIDATION) == 0)):
        raise ModelError(
            f"Subject {abridge(data.subjects[lacking])} has one list. Training needs at least two: "
            "one to learn from, and one to decide when to stop."
        )
    with precision(False):
        roster = model.roster(data, training.words)
        first = model.untrained(roster, jax.random.key(seed))
        lists = Lists.of(model.with_weights(first), data, events)
        inverse = model.inverse(roster, seed)
    jobs = {}
    for number, network in enumerate(first.networks):
        own = groups == number if model.personal else slice(None)
        # Members of an ensemble meet the lists in different orders.
        order = seed + number * (not model.personal)
        jobs[f"network-{number}"] = partial(
            _train_network,
            network,
            model.wiring,
            inverse,
            lists.take(own),
            roles[own],
            training,
            order,
        )
    pieces = runner.pieces(jobs, serial_jobs=True)
    with precision(False):
        networks = jax.tree.map(
            jnp.asarray, tuple(from_piece(x, first.networks[0]) for x in pieces)
        )
    epochs, converged = (np.array([piece[k] for piece in pieces]) for k in ("epochs", "converged"))
    if not model.personal:
        epochs, converged = np.array([epochs.mean()]), np.array([converged.all()])
    return Trained(model.with_weights(Weights(networks, inverse, roster)), roles, epochs, converged)


@precision(False)
def _train_network(
    network: Any,
    wiring: Hashable,
    inverse: Any,
    lists: Lists,
    roles: np.ndarray,
    training: Training,
    seed: int,
    progress: Progress,
) -> Piece:
    random = np.random.default_rng(seed)
    train_rows, validation_rows = (np.flatnonzero(roles == role) for role in (TRAIN, VALIDATION))
    size = min(training.batch, 2 ** len(validation_rows).bit_length())
    validation = list(lists.batches(validation_rows, size))
    rounds = max(1, training.least_steps * training.batch // len(train_rows))
    renewal = 1 / (1 + training.averaging * rounds * len(train_rows) / training.batch)
    prior_weight = 1 / max(1, int(lists.scored[train_rows].sum()))
    moments, average = adam(training.learning_rate).init(network), network
    best, best_loss, best_epoch = network, np.inf, 0
    for epoch in range(1, training.steps + 1):
        order = np.concatenate([random.permutation(train_rows) for _ in range(rounds)])
        for batch in lists.batches(order, training.batch):
            if training.noise:
                _blur(batch.study.features["vectors"], training.noise, random)
            network, moments, average = _step(
                network,
                moments,
                average,
                inverse,
                batch,
                wiring,
                training.learning_rate,
                renewal,
                prior_weight,
            )
        loss = sum(float(_validate(average, inverse, batch, wiring)) for batch in validation)
        if not math.isfinite(loss) and best_epoch == 0:
            raise ModelError("Training diverged in its first epoch. Lower the learning_rate.")
        if loss < best_loss:
            best, best_loss, best_epoch = average, loss, epoch
        elif epoch - best_epoch >= training.patience:
            break
        # How many epochs it will take is not known.
        progress(1 - 0.9**epoch)
    converged = epoch - best_epoch >= training.patience
    return as_piece(best) | {"epochs": np.array(epoch), "converged": np.array(converged)}


def _blur(vectors: np.ndarray, share: float, random: np.random.Generator) -> None:
    """In place, and keeping their length about the same."""
    spread = share * VECTOR_LENGTH * math.sqrt(12 / vectors.shape[-1])
    vectors *= math.sqrt(1 - share**2)
    vectors += spread * (random.random(vectors.shape, np.float32) - 0.5)


def adam(learning_rate: float) -> Any:
    """Optax is imported here so that fits of other models do not wait for it."""
    import optax

    return optax.adam(learning_rate)


_validate = jax.jit(total_nll, static_argnames="wiring")


@partial(jax.jit, static_argnames=("wiring", "learning_rate"))
def _step(
    network: Any,
    moments: Any,
    average: Any,
    inverse: Any,
    batch: Lists,
    wiring: Hashable,
    learning_rate: float,
    renewal: float,
    prior_weight: float,
) -> tuple[Any, Any, Any]:
    def loss(network: Any) -> Array:
        by_event = total_nll(network, inverse, batch, wiring) / batch.scored.sum().clip(1)
        return by_event + prior_weight * network.penalty()

    updates, moments = adam(learning_rate).update(jax.grad(loss)(network), moments)
    network = jax.tree.map(jnp.add, network, updates)
    average = jax.tree.map(lambda old, new: old + renewal * (new - old), average, network)
    return network, moments, average
