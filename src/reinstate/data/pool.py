"""Word pools: the words of an experiment, and their ids."""

import os
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from reinstate.data.cells import (
    is_number,
    label_key,
    map_distinct,
    number_key,
    numbers,
    text,
    word_key,
)
from reinstate.data.columns import UNIDENTIFIED
from reinstate.data.pool_headers import (
    ID_HEADERS,
    WORD_HEADERS,
    is_header_of_columns,
    is_header_of_words,
    is_id_header,
)
from reinstate.data.side_files import Line, has_word, header_words, read_lines, without_title
from reinstate.errors import DataError

NUMBER_THEN_WORD = re.compile(r"(\d+)[.):]? (.+)")
WORD_THEN_NUMBER = re.compile(r"(.+) (\d+)")


@dataclass(frozen=True)
class Pool:
    """A pool's words by their ids, in its own order, and what reading it had to assume."""

    words: dict[str, str]
    notes: tuple[str, ...] = ()


def read_pool(given: Any, used: Collection[str] = ()) -> Pool:
    """The pool in a file, a DataFrame, a mapping from ids to words, or a sequence of words.

    `used` holds the ids that the data have. They settle what a file leaves open, such as whether
    its first line is a header. With none, only the words matter, and the ids are not checked.
    """
    if isinstance(given, str | os.PathLike):
        return _from_lines(read_lines(given), str(given), set(used))
    if isinstance(given, pd.DataFrame):
        header = [text(name) for name in given.columns]
        lines = []
        for number, row in enumerate(given.to_numpy(dtype=object).tolist(), 2):
            lines.append(Line(number, [text(cell) for cell in row]))
        return _from_columns(header, lines, "the pool", set(used), [])
    if isinstance(given, Mapping):
        return Pool(_by_id(given.keys(), map(text, given.values())))
    if not isinstance(given, Iterable):
        raise DataError(f"A pool must be a file or a sequence of words, not {given!r:.60}.")
    return Pool(_in_order([text(word) for word in given]))


def name_items(table: pd.DataFrame, pool: Any, source: str, notes: list[str]) -> pd.DataFrame:
    """The table with the pool's words for items that are ids, and those ids in `item_id`.

    What is no id, such as an intrusion that was typed out, stays as it is.
    """
    ids = map_distinct(table["item"], number_key)
    used = [key for key in ids.unique() if key != UNIDENTIFIED and is_number(key)]
    found = read_pool(pool, used)
    notes.extend(found.notes)
    unknown = [key for key in used if key not in found.words]
    if unknown:
        row = table.index[(ids == unknown[0]).to_numpy()][0]
        raise DataError(
            f"{source}, row {row}: the pool has {len(found.words):,} words, and none has the id "
            f"{unknown[0]}. Give the whole pool, with the ids beside the words unless they count "
            f"from 1, or name that code as an intrusion. {' '.join(found.notes)}".rstrip()
        )
    named = table.assign(item=map_distinct(ids, lambda key: found.words.get(key, key)))
    if used and "item_id" not in table:
        named["item_id"] = _as_integers_if_whole(numbers(ids))
    return named


def _as_integers_if_whole(ids: pd.Series) -> pd.Series:
    """The ids as integers, unless any is missing or has a fraction."""
    return ids.astype("int64") if (ids % 1 == 0).all() else ids


def _by_id(ids: Iterable[Any], words: Iterable[str]) -> dict[str, str]:
    """The words by their ids, without the blank ones."""
    return {number_key(key): word for key, word in zip(ids, words, strict=True) if word}


def _in_order(words: list[str]) -> dict[str, str]:
    """The words by ids that count from 1."""
    return _by_id(range(1, len(words) + 1), words)


def _from_lines(lines: list[Line], source: str, used: set[str]) -> Pool:
    """The pool in a file's lines."""
    if len(lines) == 1:
        if word_key(lines[0].filled[0]) in {"word", "words", "id"}:
            raise DataError(f"{source} has a header and no words. Add a word a line.")
        return Pool(_in_order(lines[0].filled))
    notes = []
    body = without_title(_split_at_spaces(lines), WORD_HEADERS)
    if body[0].number > lines[0].number:
        notes.append(f"Left out the title of {source}, above line {body[0].number}.")

    top, below = body[0], body[1:]
    if any(len(line.filled) > 1 for line in below):
        has_header = is_header_of_columns(top, below)
    else:
        has_header = is_header_of_words(body, source, used, notes)
    if not has_header:
        return _from_columns(None, body, source, used, notes)
    header = ", ".join(top.filled)
    notes.append(f"{header!r} on line {top.number} of {source} was taken as a header.")
    return _from_columns(top.cells, below, source, used, notes)


def _split_at_spaces(lines: list[Line]) -> list[Line]:
    """Two columns for a file whose lines are like `12 apple` or `apple 12`. Others stay whole."""
    if len(lines[0].cells) > 1:
        return lines
    for pattern, word_group in ((NUMBER_THEN_WORD, 2), (WORD_THEN_NUMBER, 1)):
        top, *below = [pattern.fullmatch(line.cells[0]) for line in lines]
        matches = [match for match in below if match]
        distinct_words = {match[word_group] for match in matches}
        # `word 1`, `word 2`, ... are the words themselves.
        if len(matches) < len(below) or len(distinct_words) <= 1:
            continue
        if top:
            rows = [list(top.groups())]
        else:
            first_name, _, second_name = lines[0].cells[0].partition(" ")
            rows = [[first_name, second_name]]
        rows += [list(match.groups()) for match in matches]
        return [Line(line.number, row) for line, row in zip(lines, rows, strict=True)]
    return lines


def _from_columns(
    header: list[str] | None, lines: list[Line], source: str, used: set[str], notes: list[str]
) -> Pool:
    """The pool in the lines below the header, which is None if there is none."""
    if not lines:
        raise DataError(f"{source} has a header and no words. Add a word a line.")
    rows = [line.cells for line in lines]
    columns = [list(cells) for cells in zip(*rows, strict=True)]
    names = header or [""] * len(columns)
    word_column = _word_column(names, columns, source)
    words = columns[word_column]
    if not used and not any(has_word(name, ID_HEADERS) for name in names):
        return Pool(_in_order(words), tuple(notes))

    others = list(zip(names, columns, strict=True))
    del others[word_column]
    id_columns = [cells for name, cells in others if is_id_header(name)]
    by_position = False
    if not id_columns:
        id_columns = [cells for _, cells in others if all(map(_is_whole_number, cells))]
        # Under another name, whole numbers may as well be frequencies or row numbers.
        by_position = header is not None or not id_columns
    numberings = [_by_id(ids, words) for ids in id_columns if _are_distinct(ids)]
    if by_position:
        numberings.append(_by_position(lines, words, source, used))
    if not numberings:
        raise DataError(
            f"{source}: two words have the same id, or one has none. Give each its own. If that "
            "column holds no ids, add a header that names it as something else."
        )
    return Pool(_only_numbering(numberings, source, used), tuple(notes))


def _is_whole_number(cell: str) -> bool:
    return label_key(cell).isdecimal()


def _are_distinct(ids: list[str]) -> bool:
    """Whether the cells are all filled, and no two are the same."""
    return all(ids) and len({number_key(cell) for cell in ids}) == len(ids)


def _word_column(names: list[str], columns: list[list[str]], source: str) -> int:
    """The index of the column that has the most telling signs of holding the words."""
    signs = [_signs_of_words(name, cells) for name, cells in zip(names, columns, strict=True)]
    # Tuples are compared from the left, so a later sign only breaks a tie in the earlier ones.
    best = max(signs)
    index = signs.index(best)
    words = [cell for cell in columns[index] if cell]
    # Numbers are the words only if they stand alone, or the header says so.
    may_be_numbers = len(columns) == 1 or has_word(names[index], WORD_HEADERS)
    is_tied = signs.count(best) > 1
    if is_tied or not words or (all(map(is_number, words)) and not may_be_numbers):
        raise DataError(
            f"{source}: it is unclear which column holds the words. Add a header that names it "
            "'word'. If the file has one column, put quotes around words that contain a comma."
        )
    return index


def _signs_of_words(name: str, cells: list[str]) -> tuple[bool, ...]:
    """Whether a column has each sign of holding the words, the most telling first."""
    is_named_word = word_key(name) == "word"
    is_named_like_words = bool(name) and set(header_words(name)) <= WORD_HEADERS
    return (
        not is_id_header(name),
        any(cells) or is_named_word,
        not all(map(is_number, cells)),
        is_named_like_words,
        is_named_word,
        # A category comes again and again, and a word once.
        _are_distinct(cells),
    )


def _by_position(
    lines: list[Line], words: list[str], source: str, used: set[str]
) -> dict[str, str]:
    """The words numbered from 1. A blank line among them is refused, unless its role is clear."""
    places = [line.number - lines[0].number + 1 for line in lines]
    if not used or places[-1] == len(lines):
        return _in_order(words)
    is_double_spaced = places == list(range(1, 2 * len(lines), 2))
    if is_double_spaced:
        return _in_order(words)
    by_line = _by_id(places, words)
    in_order = _in_order(words)
    if used <= by_line.keys() and not used <= in_order.keys():
        return by_line
    # If the last word is in use, then no title has been counted among the words.
    if not used <= by_line.keys() and str(len(words)) in used:
        return in_order
    gap = next(count for count, place in enumerate(places, 1) if place != count)
    raise DataError(
        f"{source}, line {lines[0].number + gap - 1} is blank, and may or may not use up an id. "
        "Remove it and any title, or give each word's id beside it."
    )


def _only_numbering(
    numberings: list[dict[str, str]], source: str, used: set[str]
) -> dict[str, str]:
    """The numbering that has all the ids in use. It is refused if several do, and they differ."""
    complete = [words for words in numberings if used <= words.keys()]
    if not complete:
        return numberings[0]
    for key in sorted(used):
        meanings = sorted({words[key] for words in complete})
        if len(meanings) > 1:
            raise DataError(
                f"{source}: the id {key} may be {meanings[0]!r} or {meanings[1]!r}. Give the "
                "column of ids the header 'id', or keep only the words if they count from 1."
            )
    return complete[0]
