"""Training one network: epochs of Adam, until the validation loss stops improving."""

import math
from typing import Any

import numpy as np

from reinstate.errors import ModelError
from reinstate.models.runtime import precision
from reinstate.runs.journal import Piece, as_piece
from reinstate.runs.progress import Progress
from reinstate.training.batches import Lists
from reinstate.training.learner import Learner, Setup
from reinstate.training.method import TRAIN, VALIDATION
from reinstate.training.words import add_noise, redraw_words, words_of


@precision(False)
def train_network(
    setup: Setup, lists: Lists, roles: np.ndarray, training: Any, seed: int, progress: Progress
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
    validation_size = min(training.batch, 2 ** (len(validation_rows) - 1).bit_length())
    validation = list(lists.batches(validation_rows, validation_size))
    passes = max(1, training.least_steps * training.batch // len(train_rows))
    steps_averaged = training.averaging * passes * len(train_rows) / training.batch
    events = int(lists.scored[train_rows].sum())
    learner = Learner(setup, training.learning_rate, steps_averaged, events)
    # A smaller last batch is worth compiling only where it is a large share of an epoch.
    is_short_epoch = passes * len(train_rows) < 4 * training.batch
    round_to = math.ceil(training.batch / 4) if is_short_epoch else training.batch
    pool = words_of(lists.take(train_rows).study) if training.redraw else None

    best = setup.network
    best_loss = np.inf
    best_epoch = 0
    for epoch in range(1, training.steps + 1):
        order = np.concatenate([random.permutation(train_rows) for _ in range(passes)])
        for batch in lists.batches(order, training.batch, round_to):
            if pool is not None:
                redraw_words(batch.study, pool, random)
            if training.noise:
                add_noise(batch.study.features["vectors"], training.noise, random)
            learner.step(batch)
        loss = sum(learner.nll(batch) for batch in validation)
        if not math.isfinite(loss) and best_epoch == 0:
            raise ModelError("Training diverged in its first epoch. Lower the learning_rate.")
        if loss < best_loss:
            best = learner.averaged()
            best_loss = loss
            best_epoch = epoch
        elif epoch - best_epoch >= training.patience:
            break
        # How many epochs it will take is not known.
        progress(1 - 0.9**epoch)
    converged = epoch - best_epoch >= training.patience
    return as_piece(best) | {"epochs": np.array(epoch), "converged": np.array(converged)}
