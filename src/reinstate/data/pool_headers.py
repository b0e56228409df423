"""Telling the header of a word pool from its first word."""

from reinstate.data.cells import is_number, word_key
from reinstate.data.side_files import Line, has_word, header_words
from reinstate.errors import DataError

# A first line with one of these words is a header.
WORD_HEADERS = {
    *("word", "words", "wordpool", "wordlist", "item", "items", "noun", "nouns"),
    *("stimulus", "stimuli", "stim", "wort", "wörter", "mot", "mots", "palabra", "woord", "parola"),
}
# These head columns of words too, but they are as likely to be words of the pool.
ORDINARY_NOUNS = {
    *("name", "names", "label", "text", "target", "cue", "term", "concept", "string", "token"),
    *("pool", "list", "value", "vocabulary", "noun"),
}
# What R, pandas and spreadsheets call a column that has no name.
DEFAULT_NAMES = {"x", "v1", "var1", "column1", "0"}
POSSIBLE_HEADERS = ORDINARY_NOUNS | DEFAULT_NAMES
ID_HEADERS = {"id", "ids", "no", "nr", "num", "number", "itemno", "itemnos", "wordno", "itemid"}
# Fewer words than this may share a letter case, or be in alphabetical order, by chance.
ENOUGH_FOR_A_PATTERN = 6


def is_id_header(name: str) -> bool:
    """Whether a column's name is like `id` or `item_number`, and not like `category_id`."""
    if name == "#":
        return True
    words = set(header_words(name))
    has_id_word = not words.isdisjoint(ID_HEADERS)
    return has_id_word and words <= (ID_HEADERS | WORD_HEADERS)


def is_header_of_columns(top: Line, below: list[Line]) -> bool:
    """Whether the first of some lines with several columns is their header."""
    for index, cell in enumerate(top.cells):
        if all(is_number(line.cells[index]) for line in below) and not is_number(cell):
            return True
    has_numbers = any(is_number(cell) for cell in top.cells)
    return not has_numbers and any(has_word(cell, WORD_HEADERS) for cell in top.cells)


def is_header_of_words(lines: list[Line], source: str, used: set[str], notes: list[str]) -> bool:
    """Whether the first line of a single column is a header. It is refused if that is unclear."""
    first, *others = [line.filled[0] for line in lines]
    if not others:
        return False
    parts = set(header_words(first))
    names = parts & WORD_HEADERS
    # `word 1` above `word 2` is no header, and `news item` is less likely one than `item_name`.
    if parts != names:
        others_with_the_name = sum(has_word(word, names) for word in others)
        if others_with_the_name >= len(others) / 2:
            names = set()
    is_named = bool(names) and (" " not in first or parts <= WORD_HEADERS | POSSIBLE_HEADERS)
    is_possible = word_key(first) in POSSIBLE_HEADERS and not _is_like_others(first, others)
    may_be_named = bool(names) or is_possible
    has_other_case = _has_other_case(first, others)
    stands_out = has_other_case or _is_out_of_order(first, others)
    if not (may_be_named or stands_out):
        if used == {str(number) for number in range(1, len(lines))}:
            notes.append(
                f"The data use every word of {source} but the last. If {first!r} is a header and "
                "not word 1, change it to 'word'."
            )
        return False
    if str(len(lines)) in used:
        notes.append(
            f"{first!r} on line {lines[0].number} of {source} was taken as word 1 and not as a "
            f"header, since the data use the id {len(lines)}."
        )
        return False
    if word_key(first) in ORDINARY_NOUNS:
        # Order does not settle it, since a word may have been put at the top of a sorted pool.
        is_header = has_other_case
    else:
        is_header = is_named or (may_be_named and stands_out)
    if is_header:
        return True
    raise DataError(
        f"{source}, line {lines[0].number}: {first!r} may be a header or the pool's first word. "
        "If it is a header, change it to 'word'. If it is a word, put a line 'word' above it."
    )


def _is_like_others(first: str, others: list[str]) -> bool:
    """Whether `x` is in a pool of letters, or `0` in a pool of numbers."""
    if is_number(first):
        return all(map(is_number, others))
    return len(first) == 1 and all(len(word) == 1 for word in others)


def _has_other_case(first: str, others: list[str]) -> bool:
    """Whether all lines but the first are in lower case, or all but the first in upper case."""
    if len(others) < ENOUGH_FOR_A_PATTERN:
        return False
    for in_case in (str.islower, str.isupper):
        if all(map(in_case, others)) and not in_case(first):
            return True
    return False


def _is_out_of_order(first: str, others: list[str]) -> bool:
    """Whether all lines but the first are in alphabetical order."""
    if len(others) < ENOUGH_FOR_A_PATTERN:
        return False
    keys = [word_key(word) for word in others]
    return keys == sorted(keys) and word_key(first) > keys[0]
