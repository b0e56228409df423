"""Pre-training on random lists, which teaches a network to find a word's neighbours.

One subject's lists are too few to learn that from. The random recalls hold no human data, and have
no primacy, no recency and no preference for going forward: those must come from the subject.
"""

from typing import cast

import numpy as np
from jax import Array

from reinstate.data.dataset import through_stop
from reinstate.models import StudyList
from reinstate.models.networks import at_standard_length
from reinstate.models.runtime import precision
from reinstate.runs.journal import Piece, as_piece
from reinstate.runs.progress import Progress
from reinstate.training.batches import Lists
from reinstate.training.learner import Learner, Setup
from reinstate.training.words import redraw_words

# Random lists are as long as the data's longest, within these limits.
SHORTEST, LONGEST = 16, 40
FEWEST_RECALLS = 4
# After a recall, each remaining word has the weight |lag|^−STEEPNESS + JUMP_WEIGHT.
STEEPNESS = 4.0
JUMP_WEIGHT = 0.02
POOL_SIZE = 1024
BATCH = 32
LEARNING_RATE = 0.01
STEPS_AVERAGED = 50


def random_recalls(count: int, length: int, random: np.random.Generator) -> np.ndarray:
    """(count, length + 1) recalls that start anywhere, mostly step to a neighbour, and end in 0."""
    lists, positions = np.arange(count), np.arange(1, length + 1)
    recalls = np.zeros((count, length + 1), np.int32)
    available = np.ones((count, length), dtype=bool)
    weights = np.ones((count, length))
    for output in range(length):
        totals = (weights * available).cumsum(axis=1)
        drawn = (totals > random.random((count, 1)) * totals[:, -1:]).argmax(axis=1)
        recalls[:, output] = positions[drawn]
        available[lists, drawn] = False
        lags = np.abs(positions - positions[drawn, None]).clip(min=1)
        weights = lags**-STEEPNESS + JUMP_WEIGHT
    recalled = random.integers(FEWEST_RECALLS, length, size=(count, 1), endpoint=True)
    return np.where(np.arange(length + 1) < recalled, recalls, 0)


@precision(False)
def pretrain(
    setup: Setup, dimensions: int, length: int, steps: int, seed: int, progress: Progress
) -> Piece:
    """The weights after this many steps on random recalls of random vectors.

    Args:
        dimensions, length: those of the word vectors, and of the data's longest list.
    """
    length = min(max(length, SHORTEST), LONGEST)
    random = np.random.default_rng(seed)
    pool = {"vectors": at_standard_length(random.normal(size=(POOL_SIZE, dimensions)))}
    recalls = random_recalls(steps * BATCH, length, random).reshape(steps, BATCH, -1)
    items = cast(Array, np.tile(np.arange(1, length + 1, dtype=np.int32), (BATCH, 1)))

    learner = Learner(setup, LEARNING_RATE, STEPS_AVERAGED, int(np.count_nonzero(recalls)))
    for step, events in enumerate(recalls, 1):
        features = {
            "vectors": np.zeros((BATCH, length, dimensions), np.float32),
            "subject": np.zeros(BATCH, np.int32),
        }
        study = StudyList(items, features, has_repeats=False)
        redraw_words(study, pool, random)
        learner.step(Lists(study, events, through_stop(events)))
        progress(step / steps)
    return as_piece(learner.averaged())
