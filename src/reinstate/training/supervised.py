"""Training a network on people's recalls, by cross-entropy with early stopping."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Self, cast

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from reinstate.data import RecallData
from reinstate.data.run_file import Record
from reinstate.data.splits import shuffled_ranks
from reinstate.errors import ModelError, ReinstateError, abridge, require_at_least, require_between
from reinstate.estimation import Task
from reinstate.likelihood.events import Events
from reinstate.models import Model, Seq2Seq
from reinstate.models.networks import NetworkModel, Weights
from reinstate.models.runtime import precision
from reinstate.runs.jobs import Runner
from reinstate.runs.journal import from_piece
from reinstate.training.batches import Lists
from reinstate.training.epochs import train_network
from reinstate.training.learner import Setup
from reinstate.training.method import TEST, TRAIN, VALIDATION, NetworkMethod, Trained
from reinstate.training.random_lists import pretrain


@dataclass(frozen=True, kw_only=True)
class Training(NetworkMethod):
    """Adam on mini-batches of lists, until the validation loss stops improving.

    The defaults are the paper's, for one subject's network. `usual_for` gives a model's own.

    Attributes:
        learning_rate: Adam's learning rate.
        batch: lists in a step.
        patience: stop after this many epochs without a better validation loss, and keep the best.
        steps: the most epochs.
        validation: the share of each subject's lists that decides when to stop.
        test: the share that is left out altogether.
        averaging: validate and keep an average of the weights over about this many epochs.
        noise: at each step, add noise of this share of its length to each studied word's vector,
            which keeps a network from learning lists by heart.
        least_steps: if lists are few, an epoch repeats them until it has about this many steps.
        redraw: at each step, give each list other words from the training lists, and keep its
            order of recall. Only the order is then left to learn. For `Seq2Seq`.
        pretraining: steps on random lists, before those on a subject's own. For
            `Seq2Seq(individual=True)`.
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
    redraw: bool = False
    pretraining: int = 0
    words: Sequence[str] = ()

    def __post_init__(self) -> None:
        require_at_least(1, batch=self.batch, patience=self.patience, steps=self.steps)
        require_at_least(0, least_steps=self.least_steps, pretraining=self.pretraining)
        if not isinstance(self.redraw, bool):
            raise ReinstateError(f"redraw must be true or false, not {self.redraw!r:.60}.")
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
        settings = super().settings()
        # A word pool is too long to list, and the weights' file has it.
        settings["words"] = len(self.words)
        # Saved fits name these only if they were used.
        for name in ("redraw", "pretraining"):
            if not settings[name]:
                del settings[name]
        return settings

    @classmethod
    def in_words(cls, settings: Record, outcome: Record, population: pd.DataFrame | None) -> str:
        sentences = [super().in_words(settings, outcome, population)]
        if settings.get("redraw"):
            sentences.append(
                "At each step, each list was given other words, and kept its order of recall."
            )
        if settings.get("pretraining"):
            sentences.append(
                f"Before that, it took {settings['pretraining']:,} steps on random lists, whose "
                "recalls started anywhere and mostly moved to a neighbour on either side."
            )
        return " ".join(sentences)

    def check(self, task: Task) -> None:
        super().check(task)
        is_seq2seq = isinstance(task.model, Seq2Seq)
        if self.redraw and not is_seq2seq:
            raise ModelError(f"redraw is for seq2seq, not {task.model.name}. Leave it out.")
        if self.pretraining and not (is_seq2seq and task.model.personal):
            raise ModelError("pretraining is for seq2seq with individual=true. Leave it out.")

    def for_comparison(self, model: Model, data: RecallData) -> Self:
        # The inverse embedding must be able to name every word of the experiment's pool.
        words = data.vocabulary if cast(NetworkModel, model).needs_word_pool else []
        return self.replace(test=0, words=words)

    def train(self, model: NetworkModel, task: Task, runner: Runner) -> Trained:
        return train(model, task.data, task.events, self, task.seed, runner)

    def split(self, data: RecallData, seed: int) -> np.ndarray:
        """Each list's role: "train", "validation" or "test". Each subject has one to train on."""
        rank, lists = shuffled_ranks(data, seed)
        validation_lists = np.maximum(np.rint(lists * self.validation), 1)
        validation_lists = np.minimum(validation_lists, lists - 1)
        fewest_test_lists = 1 if self.test > 0 else 0
        test_lists = np.maximum(np.rint(lists * self.test), fewest_test_lists)
        test_lists = np.minimum(test_lists, lists - 1 - validation_lists)
        is_validation = rank < validation_lists
        is_held_out = rank < validation_lists + test_lists
        return np.select([is_validation, is_held_out], [VALIDATION, TEST], TRAIN)


def train(
    model: NetworkModel,
    data: RecallData,
    events: Events,
    training: Training,
    seed: int,
    runner: Runner,
) -> Trained:
    """The model with each of its networks trained: on everyone, or on its own subject."""
    roles = training.split(data, seed)
    _require_validation_lists(model, data, roles)
    with precision(False):
        roster = model.roster(data, training.words)
        initial = model.untrained(roster, jax.random.key(seed))
        lists = Lists.of(model.with_weights(initial), data, events)
        inverse = model.inverse(roster, seed)

    first_networks = initial.networks
    if training.pretraining:
        pretrained = _pretrained(
            model, initial.networks[0], data, training.pretraining, seed, runner
        )
        first_networks = (pretrained,) * len(initial.networks)

    jobs = {}
    for number, network in enumerate(first_networks):
        rows: np.ndarray | slice
        if model.personal:
            rows = data.subject_index == number
            order_seed = seed
        else:
            rows = slice(None)
            # Members of an ensemble meet the lists in different orders.
            order_seed = seed + number
        setup = Setup(network, model.wiring, inverse)
        jobs[f"network-{number}"] = partial(
            train_network, setup, lists.take(rows), roles[rows], training, order_seed
        )
    pieces = runner.pieces(jobs, serial_jobs=True)

    with precision(False):
        networks = tuple(from_piece(piece, initial.networks[0]) for piece in pieces)
        networks = jax.tree.map(jnp.asarray, networks)
    epochs = np.array([piece["epochs"] for piece in pieces])
    converged = np.array([piece["converged"] for piece in pieces])
    if not model.personal:
        epochs = np.array([epochs.mean()])
        converged = np.array([converged.all()])
    return Trained(model.with_weights(Weights(networks, inverse, roster)), roles, epochs, converged)


def _pretrained(
    model: NetworkModel, network: Any, data: RecallData, steps: int, seed: int, runner: Runner
) -> Any:
    """The network after pre-training, which every subject then starts from."""
    # Random vectors are no words that an inverse embedding could name, so a pointer reads out.
    setup = Setup(network, model.wiring, inverse=None)
    length = data.presented.shape[1]
    job = partial(pretrain, setup, model.vectors.dimensions, length, steps, seed)
    (piece,) = runner.part("pretraining", end=0).pieces({"network": job})
    return from_piece(piece, network)


def _require_validation_lists(model: NetworkModel, data: RecallData, roles: np.ndarray) -> None:
    """Refuse data that leave a network with no list to decide when to stop."""
    network_of_list = data.subject_index if model.personal else np.zeros(len(data), dtype=int)
    validation_lists = np.bincount(network_of_list, weights=roles == VALIDATION)
    lacking = np.flatnonzero(validation_lists == 0)
    if len(lacking):
        raise ModelError(
            f"Subject {abridge(data.subjects[lacking])} has one list. Training needs at least two: "
            "one to learn from, and one to decide when to stop."
        )
