"""GloVe's and word2vec's text format: on each line, a word and then its numbers."""

from collections.abc import Collection, Iterable

import numpy as np

from reinstate.data.cells import word_key
from reinstate.errors import DataError

USE_THE_FORMAT = "Use GloVe's or word2vec's text format."


class VectorText:
    """A file's lines, indexed by word. Only the few that are asked for are turned into numbers.

    Attributes:
        dimensions: how many numbers a word has.
    """

    def __init__(self, lines: Iterable[str], source: str) -> None:
        self.dimensions = 0
        self._source = source
        # By word: its line's number and content. Bytes take less memory than text does.
        self._lines: dict[str, tuple[int, bytes]] = {}
        # The words that have only been met with capitals so far, such as Apple.
        self._capitalised: set[str] = set()
        # By first word: the number of a line that may have a number too many.
        self._overlong: dict[str, int] = {}
        for number, text in enumerate(lines, 1):
            line = text.strip().replace("\t", " ").encode()
            if not line:
                continue
            if self._lines:
                self._add(number, line)
            else:
                self._start(number, line)
        if not self._lines:
            raise DataError(
                f"{source} does not start with a word and its numbers. {USE_THE_FORMAT}"
            )

    @property
    def words(self) -> Collection[str]:
        """All the words, in lower case."""
        return self._lines.keys()

    def find(self, word: str) -> np.ndarray | None:
        """The vector of a word in lower case, or None. `ice cream` and `ice_cream` are alike."""
        for spelling in (word, word.replace(" ", "_"), word.replace("_", " ")):
            if spelling in self._lines:
                return self._vector(*self._lines[spelling])
        if word in self._overlong:
            raise self._bad_line(self._overlong[word])
        return None

    def _start(self, number: int, line: bytes) -> None:
        """Read word2vec's header or the first word's line. The first to come sets `dimensions`."""
        fields = line.split()
        if not self.dimensions:
            # word2vec's header gives the numbers of words and dimensions.
            is_header = len(fields) == 2 and fields[0].isdigit() and fields[1].isdigit()
            self.dimensions = int(fields[1]) if is_header else _numbers_at_end(fields[1:])
            if self.dimensions < 2:
                raise DataError(
                    f"{self._source} does not start with a word and its numbers, with spaces "
                    f"between: see line {number}. {USE_THE_FORMAT}"
                )
            if is_header:
                return
        # A file in another format is refused here, before the rest of it is read.
        self._vector(number, line)
        self._add(number, line)

    def _add(self, number: int, line: bytes) -> None:
        """Index a line. A word in lower case beats other spellings, and else the first is kept."""
        spelling = self._spelling(number, line)
        word = word_key(spelling)
        in_lower_case = spelling == spelling.lower()
        if word not in self._lines:
            self._lines[word] = number, line
            if not in_lower_case:
                self._capitalised.add(word)
        elif in_lower_case and word in self._capitalised:
            self._lines[word] = number, line
            self._capitalised.remove(word)

    def _spelling(self, number: int, line: bytes) -> str:
        """All that stands before a line's numbers, which may be a phrase."""
        # Counting is much faster than splitting, and shows that most lines have one word.
        if line.count(b" ") <= self.dimensions:
            return line.partition(b" ")[0].decode()
        phrase = line.rsplit(maxsplit=self.dimensions)[0]
        first, *others = phrase.split()
        # This is a phrase such as "route 66", or a faulty line, which only a lookup can tell.
        if others and _numbers_at_end(others) == len(others):
            self._overlong.setdefault(word_key(first.decode()), number)
        return phrase.decode()

    def _vector(self, number: int, line: bytes) -> np.ndarray:
        """A line's numbers, checked."""
        try:
            values = np.array(line.rsplit(maxsplit=self.dimensions)[1:], dtype=float)
        except ValueError:
            raise self._bad_line(number) from None
        if len(values) != self.dimensions or not np.isfinite(values).all() or not values.any():
            raise self._bad_line(number)
        return values

    def _bad_line(self, number: int) -> DataError:
        """The error for a line that is not a word and its numbers."""
        return DataError(
            f"{self._source}, line {number}: expected a word, then {self.dimensions} numbers that "
            f"are not all zero, with spaces between. {USE_THE_FORMAT}"
        )


def _numbers_at_end(fields: list[bytes]) -> int:
    """How many of the last fields are numbers."""
    for count, field in enumerate(reversed(fields)):
        try:
            float(field)
        except ValueError:
            return count
    return len(fields)
