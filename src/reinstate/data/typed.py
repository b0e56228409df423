"""Splitting typed text into words, and keeping studied phrases whole."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from reinstate.data.cells import text, word_key

# Some programs save a line break as the two characters \n. The last few are those of Chinese.
BETWEEN_RESPONSES = re.compile(r"[,;\n\r\t|，、；]|\\n")
# A full stop or colon parts words too, but not the digits of 3.5 or 12:30.
BETWEEN_WORDS = re.compile(r"[\s/\\!?。]+|(?<!\d)[.:]|[.:](?!\d)")
# The numbers of a numbered list, as in "1. cat 2) dog".
NUMBERING = re.compile(r"(?<!\S)\d{1,3}[.)]\s*(?=[^\W\d])")
# E-Prime saves some keys by their names, as in cat{SPACE}dog{,}.
KEY_NAME = re.compile(r"\{(SPACE|ENTER|TAB|SHIFT|CAPSLOCK|[^\w\s])\}")
KEYS_AS_TEXT = {"SPACE": " ", "ENTER": "\n", "TAB": "\t", "SHIFT": "", "CAPSLOCK": ""}
# Phones type the first for the second.
APOSTROPHES = str.maketrans("’‘", "''")
# What parts the words of a study list, in order of preference.
STUDY_DELIMITERS = ("\n", ";", "|", "\t", ",")


class Response(NamedTuple):
    """One response: the text as it was typed, and the item that it names."""

    typed: str
    item: str


class _Word(NamedTuple):
    """A word without the punctuation around it, and its standard spelling."""

    typed: str
    key: str


class Splitter:
    """Splits the responses to any of an experiment's lists, given all its studied items."""

    def __init__(self, studied: Iterable[str]) -> None:
        # An item is known by its words alone, so "St. Louis" is also "st louis".
        self.words_of: dict[str, tuple[str, ...]] = {}
        self.items_by_words: dict[tuple[str, ...], str] = {}
        self.items_by_key: dict[str, str] = {}
        for item in studied:
            words = tuple(word.key for word in _words(item.replace("-", " ")))
            self.words_of[item] = words
            self.items_by_words.setdefault(words, item)
            self.items_by_key.setdefault(word_key(item), item)
        self.longest = max(map(len, self.items_by_words), default=1)
        self.has_numbers = any(key.isdecimal() for key in self.items_by_key)

    def split(self, response: str, study_list: Sequence[str]) -> list[Response]:
        """The responses in typed text, in order."""
        responses = []
        for piece in BETWEEN_RESPONSES.split(KEY_NAME.sub(_key_as_text, response)):
            typed, key = _tidied(piece)
            if key in self.items_by_key:
                responses.append(Response(typed, typed))
            elif typed:
                if not self.has_numbers:
                    typed = NUMBERING.sub(" ", typed)
                responses += self._split_at_spaces(_words(typed), study_list)
        return responses

    def _split_at_spaces(self, words: Sequence[_Word], study_list: Sequence[str]) -> list[Response]:
        """The responses in a run of words. The longest phrase is taken first."""
        responses = []
        start = 0
        while start < len(words):
            # One more word than the longest item has allows for a stray space.
            for count in range(min(self.longest + 1, len(words) - start), 0, -1):
                response = self._as_one_response(words[start : start + count], study_list)
                if response is not None:
                    responses.append(response)
                    start += count
                    break
        return responses

    def _as_one_response(
        self, words: Sequence[_Word], study_list: Sequence[str]
    ) -> Response | None:
        """These words as one response, or None if they are several."""
        typed = " ".join(word.typed for word in words)
        keys = tuple(" ".join(word.key for word in words).replace("-", " ").split())
        if len(words) == 1 and keys not in self.items_by_words:
            return Response(typed, typed)

        in_list = {self.words_of[item]: item for item in study_list}
        if keys in in_list:
            return Response(typed, in_list[keys])
        if len(words) == 1:
            return Response(typed, self.items_by_words[keys])
        # A phrase of another list does not take a word away from this one.
        if any((key,) in in_list for key in keys):
            return None
        if keys in self.items_by_words:
            return Response(typed, self.items_by_words[keys])
        if _is_mistyped_item(keys, in_list):
            return Response(typed, typed)
        return None


def split_study_list(content: str, delimiter: str | None) -> list[str]:
    """The items in a cell that holds a whole list. None as the delimiter means spaces."""
    items = (text(item).strip("\"'[] ") for item in content.split(delimiter))
    return [item for item in items if item]


def study_delimiter(cells: Collection[str]) -> str | None:
    """What parts the items in cells that each hold a list: one that most have, or None."""
    for delimiter in STUDY_DELIMITERS:
        if sum(delimiter in cell for cell in cells) > len(cells) / 2:
            return delimiter
    return None


def _key_as_text(key: re.Match[str]) -> str:
    """What pressing a named key types."""
    return KEYS_AS_TEXT.get(key[1], key[1])


def _is_mistyped_item(keys: tuple[str, ...], items: Iterable[tuple[str, ...]]) -> bool:
    """Whether words are an item with a stray space in it, or a phrase with one wrong letter.

    They are then kept together, for spelling correction to judge.
    """
    from rapidfuzz.distance import OSA

    letters = "".join(keys)
    for words in items:
        allowed = 1 if len(words) == len(keys) else 0
        if OSA.distance(letters, "".join(words), score_cutoff=allowed) <= allowed:
            return True
    return False


@lru_cache(maxsize=2**16)
def _tidied(piece: str) -> _Word:
    """Text without stray spaces, and its standard spelling."""
    return _Word(text(piece), word_key(piece))


@lru_cache(maxsize=2**16)
def _words(piece: str) -> tuple[_Word, ...]:
    """The words of some text. Quotes, brackets, bullets and the like are no part of them."""
    words = []
    for word in BETWEEN_WORDS.split(piece):
        places = [place for place, each in enumerate(word) if not _is_punctuation(each)]
        if places:
            typed = word[places[0] : places[-1] + 1]
            words.append(_Word(typed, word_key(typed).translate(APOSTROPHES)))
    return tuple(words)


def _is_punctuation(character: str) -> bool:
    """Whether Unicode classes a character as punctuation, a sign like +, or a control code."""
    category = unicodedata.category(character)
    return category.startswith("P") or category in ("Sm", "Sk", "Cc")
