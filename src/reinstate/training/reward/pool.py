"""The words that random lists are drawn from."""

import logging
from collections.abc import Iterable

from reinstate.data import WordVectors, read
from reinstate.data.files import PathLike
from reinstate.data.pool import read_pool
from reinstate.data.vectors import RANDOM
from reinstate.models.seq2seq.model import MOST_INVERSE_WORDS

PEERS_POOL_SIZE = 1638

WordsLike = Iterable[str] | PathLike | None

log = logging.getLogger("reinstate")


def word_pool(words: WordsLike, vectors: WordVectors) -> list[str]:
    """The words given, or those of a pool file.

    By default they are those of a small file of vectors, or else those of the example data.
    """
    if words is not None:
        pool = read_pool(words)
        for note in pool.notes:
            log.warning(note)
        return list(pool.words.values())
    if vectors.name == RANDOM:
        return [f"word{number}" for number in range(1, PEERS_POOL_SIZE + 1)]
    if 0 < len(vectors.words) <= MOST_INVERSE_WORDS:
        return list(vectors.words)
    return read("example:peers").vocabulary
