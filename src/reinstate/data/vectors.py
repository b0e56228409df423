"""Word vectors: from a text file, from a model hub, or fixed at random."""

import hashlib
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from reinstate.data import hub
from reinstate.data.cells import word_key
from reinstate.data.files import PathLike, read_lines, read_zipped_lines
from reinstate.data.options import how_to_give
from reinstate.data.vector_text import VectorText
from reinstate.errors import DataError, abridge

RANDOM = "random"
RANDOM_DIMENSIONS = 50
# Name → (repository, archive, file in it). GloVe 50d is the paper's choice.
NAMED = {
    f"glove-{n}": ("stanfordnlp/glove", "glove.6B.zip", f"glove.6B.{n}d.txt")
    for n in (50, 100, 200, 300)
}


@dataclass(frozen=True, eq=False, repr=False)
class WordVectors:
    """A source of vectors. Make one with `read_vectors`.

    Attributes:
        name: the file's name, the hub's name for the model, or `random`.
        find: a word's vector, given the word in lower case, or None.
        words: all its words in lower case, if it lists them.
    """

    name: str
    dimensions: int
    find: Callable[[str], np.ndarray | None]
    words: Collection[str] = ()

    def __repr__(self) -> str:
        return f"<WordVectors: {self.name}, {self.dimensions} dimensions>"

    def lookup(self, words: Sequence[str]) -> np.ndarray:
        """(words, dimensions) vectors. Letter case does not matter."""
        # A large file has vectors for numerals, which say nothing of the words that ids stand for.
        if self.name != RANDOM and _are_numerals(words) and not _are_numerals(self.words):
            raise DataError(
                f"The items are numbers, and {self.name} holds words. If they are ids, give their "
                f"word pool with {how_to_give('pool=FILE')}."
            )
        found = {word: self.find(word_key(word)) for word in words}
        missing = [word for word, vector in found.items() if vector is None]
        if missing:
            raise DataError(
                f"{self.name} has no vector for {len(missing)} of the studied words: "
                f"{abridge(missing, 50)}. Give vectors that hold them (--vectors), or correct "
                "their spelling."
            )
        vectors = np.array([found[word] for word in words], dtype=np.float32)
        return vectors.reshape(len(words), self.dimensions)

    def only(self, words: Sequence[str]) -> "WordVectors":
        """The vectors of these words alone, which are light enough to send to another machine."""
        if self.name == RANDOM:
            return self
        return table_of_vectors(self.name, words, self.lookup(words))


VectorsLike = WordVectors | PathLike | None


def read_vectors(source: VectorsLike) -> WordVectors:
    """Vectors from a GloVe or word2vec text file (gzipped or not), `glove-50` or `hub:OWNER/MODEL`.

    With None, each word has a fixed random vector that carries nothing of its meaning.
    """
    if isinstance(source, WordVectors):
        return source
    if source is None or source == RANDOM:
        return WordVectors(RANDOM, RANDOM_DIMENSIONS, _random_vector)
    name = str(source)
    if name in NAMED:
        repository, archive, member = NAMED[name]
        lines = read_zipped_lines(Path(hub.download(repository, archive)), member)
        return _from_text(name, VectorText(lines, name))
    if name.startswith("hub:"):
        dimensions, find = hub.token_vectors(name.removeprefix("hub:"))
        return WordVectors(name, dimensions, find)
    path = Path(source).expanduser()
    return _from_text(path.name, VectorText(read_lines(path), name))


def table_of_vectors(name: str, words: Iterable[str], vectors: np.ndarray) -> WordVectors:
    """Vectors that are already in memory, a row a word."""
    rows = dict(zip(map(word_key, words), vectors, strict=True))
    return WordVectors(name, vectors.shape[1], rows.get, rows.keys())


def _are_numerals(words: Collection[str]) -> bool:
    """Whether there are words, and all are made of digits."""
    return len(words) > 0 and all(word.isdecimal() for word in words)


def _random_vector(word: str) -> np.ndarray:
    """A word's fixed vector of numbers that are uniform from -1 to 1."""
    # From a hash, so that it is the same for this word in every data set and every release.
    noise = hashlib.shake_256(word.encode()).digest(2 * RANDOM_DIMENSIONS)
    return np.frombuffer(noise, dtype="<i2") / 2**15


def _from_text(name: str, text: VectorText) -> WordVectors:
    return WordVectors(name, text.dimensions, text.find, text.words)
