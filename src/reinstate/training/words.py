"""Changing a batch's words before a step, so that a network cannot learn its lists by heart."""

import math

import numpy as np

from reinstate.models import StudyList
from reinstate.models.networks import VECTOR_LENGTH

# The features of a `Seq2Seq` that belong to a word, and not to its place in a list.
WORD_FEATURES = ("vectors", "entries")

# Each of those features, with a row for each distinct word.
Pool = dict[str, np.ndarray]


def words_of(study: StudyList) -> Pool:
    """The distinct words of these lists, in order of first appearance."""
    is_studied = np.asarray(study.items > 0)
    vectors = study.features["vectors"][is_studied]
    first_rows: dict[bytes, int] = {}
    for row, vector in enumerate(vectors):
        first_rows.setdefault(vector.tobytes(), row)
    rows = list(first_rows.values())
    names = [name for name in WORD_FEATURES if name in study.features]
    return {name: study.features[name][is_studied][rows] for name in names}


def redraw_words(study: StudyList, pool: Pool, random: np.random.Generator) -> None:
    """Give each list other words from the pool, in place. A word studied twice stays one word."""
    items = np.asarray(study.items)
    lists, length = items.shape
    # A list takes consecutive words of one shuffle of the pool, so that none comes up twice.
    shuffled = random.permutation(len(pool["vectors"]))
    starts = random.integers(len(shuffled), size=(lists, 1))
    is_first_presentation = items == np.arange(1, length + 1)
    word_number = np.take_along_axis(is_first_presentation.cumsum(axis=1), items - 1, axis=1)
    drawn = shuffled[(starts + word_number) % len(shuffled)]
    is_studied = items > 0
    for name, values in pool.items():
        study.features[name][is_studied] = values[drawn[is_studied]]


def add_noise(vectors: np.ndarray, share: float, random: np.random.Generator) -> None:
    """Replace each vector v in place by √(1 − share²)·v + noise, which is about as long as v."""
    # Uniform noise of width w has the variance w² / 12 in each dimension.
    width = share * VECTOR_LENGTH * math.sqrt(12 / vectors.shape[-1])
    vectors *= math.sqrt(1 - share**2)
    vectors += width * (random.random(vectors.shape, np.float32) - 0.5)
