"""The words that random lists are drawn from."""

import os
from collections.abc import Iterable
from pathlib import Path

from reinstate.data import WordVectors, read
from reinstate.data.cells import text
from reinstate.data.files import PathLike, read_text
from reinstate.data.vectors import RANDOM
from reinstate.models.seq2seq.model import MOST_INVERSE_WORDS

PEERS_POOL = 1638

WordsLike = Iterable[str] | PathLike | None


def word_pool(words: WordsLike, vectors: WordVectors) -> list[str]:
    """The words given, or those on the lines of a file.

    By default they are those of a small file of vectors, or else those of the example data.
    """
    if isinstance(words, str | os.PathLike):
        words = read_text(Path(words).expanduser()).splitlines()
    if words is not None:
        return [*filter(None, map(text, words))]
    if vectors.name == RANDOM:
        return [f"word{number}" for number in range(1, PEERS_POOL + 1)]
    if 0 < len(vectors.words) <= MOST_INVERSE_WORDS:
        return list(vectors.words)
    return read("example:peers").vocabulary
