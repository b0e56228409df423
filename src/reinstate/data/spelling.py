"""Judging whether an intrusion is a misspelling of a word of its list."""

from collections.abc import Collection, Iterable, Mapping
from functools import cache
from typing import NamedTuple

from reinstate.data.options import how_to_give
from reinstate.errors import DataError, suggest

NO_DICTIONARY = "none"
# If the dictionary lacks more of the studied words than this, they are in another language.
MOST_UNKNOWN_SHARE = 0.4
# The English dictionary gives this count to entries that its corpus never used, such as "spinx".
COUNT_OF_UNUSED_ENGLISH = 50
# The fewest letters that a studied word must have for 1, 2 and 3 edits to leave it recognisable.
LETTERS_FOR_EDITS = {1: 3, 2: 5, 3: 8}


class Judgement(NamedTuple):
    """The list word closest to an intrusion, whether it was meant, and why that is thought."""

    closest: str
    edits: int
    is_misspelling: bool
    reason: str


def closest_words(typed: str, words: Collection[str]) -> tuple[list[str], int]:
    """The words that are close to `typed` and fewest edits from it, and that number of edits.

    An edit adds, drops or changes a letter, or swaps two neighbours. Longer words allow more.
    """
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    matches = process.extract(
        typed, words, scorer=OSA.distance, score_cutoff=max(LETTERS_FOR_EDITS), limit=None
    )
    edits_by_word = {}
    for word, edits, _ in matches:
        # 17 is no misspelling of 71.
        is_number = not any(character.isalpha() for character in word)
        is_long_enough = edits and len(word) >= LETTERS_FOR_EDITS[int(edits)]
        if (is_long_enough or typed == f"{word}es") and not is_number:
            edits_by_word[word] = int(edits)
    fewest = min(edits_by_word.values(), default=0)
    return [word for word, edits in edits_by_word.items() if edits == fewest], fewest


class Speller:
    """Judges intrusions by a dictionary. All words are given in their standard spelling."""

    def __init__(self, language: str | None, studied: Collection[str]) -> None:
        """`studied` has the words of all the experiment's lists."""
        self.language = (language or "en").lower()
        self.studied = set(studied)
        self.counts = _word_counts(self.language)
        if language is None:
            _require_english(self.studied, self.counts)

    def judge(
        self, typed: str, study_list: Collection[str], earlier: Collection[str]
    ) -> Judgement | None:
        """What to make of an intrusion, or None if no word of its list is close to it.

        `earlier` has the words of the subject's earlier lists.
        """
        candidates, edits = closest_words(typed, study_list)
        if not candidates:
            return None
        closest = candidates[0]

        def left(reason: str) -> Judgement:
            return Judgement(closest, edits, False, reason)

        def corrected(reason: str) -> Judgement:
            return Judgement(closest, edits, True, reason)

        if typed in self.studied:
            return left("a word of another list")
        if len(candidates) > 1:
            return left(f"as close to {candidates[1]}")
        if _letters(typed) == _letters(closest):
            return corrected("the same letters")
        if self.language == "en" and typed in (f"{closest}s", f"{closest}es"):
            return corrected("its plural")
        if self._is_real(typed, edits):
            return left("a real word")
        if edits > 1:
            others, other_edits = closest_words(typed, earlier)
            if others and other_edits < edits:
                return left(f"closer to {others[0]}, of an earlier list")
        return corrected("not a word")

    def _is_real(self, typed: str, edits: int) -> bool:
        """Whether each of its words is in the dictionary.

        An entry that nobody uses does not count when it is one edit from a list word.
        """
        least = COUNT_OF_UNUSED_ENGLISH if self.language == "en" and edits == 1 else 0
        return all(self.counts.get(word, 0) > least for word in typed.split())


def _letters(word: str) -> str:
    """A word without spaces, hyphens and apostrophes."""
    return "".join(character for character in word if character not in " -'’")


@cache
def _word_counts(language: str) -> Mapping[str, int]:
    """How often each word of a language's dictionary occurs in its corpus."""
    if language == NO_DICTIONARY:
        return {}
    from spellchecker import SpellChecker

    languages = [*SpellChecker.languages(), NO_DICTIONARY]
    if language not in languages:
        raise DataError(f"There is no dictionary for {language!r}. {suggest('', languages)}")
    counts = SpellChecker(language=language).word_frequency.dictionary
    # Standard spellings are case-folded, which makes ß into ss.
    return {word.casefold(): count for word, count in counts.items()}


def _require_english(studied: Iterable[str], counts: Mapping[str, int]) -> None:
    """Refuse to correct another language by the English dictionary, which lacks its real words."""
    words = [word for item in studied for word in item.replace("-", " ").split()]
    unknown = sorted(word for word in words if word not in counts)
    if len(unknown) > MOST_UNKNOWN_SHARE * len(words):
        raise DataError(
            f"Spelling is corrected by an English dictionary, which lacks {len(unknown):,} of the "
            f"{len(words):,} studied words, such as {unknown[0]!r}. Name their language with "
            f"{how_to_give('language=de')}, or fr, es and so on. With language=none, no intrusion "
            "counts as a real word."
        )
