"""The studied words and the responses that each row of a table holds."""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import pandas as pd

from reinstate.data.cells import map_distinct, text
from reinstate.data.formats.word_columns import NO_ANSWER, WordColumns, without_html
from reinstate.data.typed import split_study_list, study_delimiter

SURE_HTML = re.compile(r"</[a-z]+>|<br ?/?>|&#?\w+;")
# A studied phrase has fewer words than this, and a list in one cell has at least as many.
WORDS_IN_A_LIST = 4
# A picture or a sound, whose name is what gets recalled.
MEDIA_FILE = re.compile(r"(?:.*[/\\])?([^/\\]+)\.(?:png|jpe?g|gif|bmp|svg|wav|mp3|ogg|mp4)", re.I)


class Entry(NamedTuple):
    """A text in a row, and its column's place from 0 among the columns of its kind."""

    text: str
    column: int


# For each row of a table, its entries in order.
Entries = list[list[Entry]]


def study_entries(table: pd.DataFrame, found: Sequence[WordColumns], source: str) -> Entries:
    """What each row presents, without HTML. A cell with a whole list is not yet split."""
    entries = _entries(table, found, source, without_html)
    if sum(len(each.columns) for each in found) > 1:
        # R fills the columns that a shorter list does not use with NA.
        for row in entries:
            while row and row[-1].text in NO_ANSWER:
                row.pop()
    return entries


def recall_entries(
    table: pd.DataFrame, found: Sequence[WordColumns], studied: Entries, source: str
) -> Entries:
    """The texts that each row has as responses, not yet split.

    A program's mark for no answer, such as `null`, is none, unless that was a studied word.
    """
    studied_texts = " ".join({entry.text for row in studied for entry in row})
    # -99 may be a matrix's code, so it stays until the responses are known to be text.
    marks = NO_ANSWER - {"-99"} - set(re.split(r"[\s,;|]+", studied_texts))

    def clean(content: str) -> str:
        if content in marks:
            return ""
        # What someone types between angle brackets is no HTML, so a tag must be a sure one.
        return without_html(content) if SURE_HTML.search(content) else content

    return _entries(table, found, source, clean)


def without_marks(entries: Entries) -> Entries:
    """The entries without marks such as R's NA, if those are how this column says blank."""
    if not all(entries):
        return entries
    return [[entry for entry in row if entry.text not in NO_ANSWER] for row in entries]


def look_like_whole_lists(entries: Entries) -> bool:
    """Whether rows that have studied words have several: in columns, or parted within a cell."""
    filled = [row for row in entries if row]
    if sum(len(row) > 1 for row in filled) > len(filled) / 2:
        return True
    cells = [row[0].text for row in filled]
    if study_delimiter(cells) is not None:
        return True
    return sum(len(cell.split()) >= WORDS_IN_A_LIST for cell in cells) > len(cells) / 2


def with_lists_split(entries: Entries) -> Entries:
    """The entries of rows that each present a whole list, with one entry for each item."""
    if any(len(row) > 1 for row in entries):
        return entries
    delimiter = study_delimiter([row[0].text for row in entries if row])
    split = []
    for row in entries:
        items = split_study_list(row[0].text, delimiter) if row else []
        split.append([Entry(item, 0) for item in items])
    return split


def item_of(entry: Entry) -> str:
    """The item that a studied text names. That of `img/lemon.jpg` is `lemon`."""
    media = MEDIA_FILE.fullmatch(entry.text)
    return text(media[1] if media else entry.text)


def is_an_answer(entry: Entry, study_list: Sequence[str]) -> bool:
    """Whether a text is more than a program's mark for no answer, such as `null`."""
    return entry.text not in NO_ANSWER or entry.text in study_list


def _entries(
    table: pd.DataFrame, found: Sequence[WordColumns], source: str, clean: Callable[[str], str]
) -> Entries:
    """Each row's texts in these columns, cleaned, without the blank ones."""
    entries: Entries = [[] for _ in range(len(table))]
    columns = [(each, column) for each in found for column in each.columns]
    for place, (each, column) in enumerate(columns):

        def of_cell(cell: Any, each: WordColumns = each, place: int = place) -> list[Entry]:
            texts = map(clean, each.parts(cell, source))
            return [Entry(content, place) for content in texts if text(content)]

        for row, of_row in zip(entries, map_distinct(table[column], of_cell), strict=True):
            row += of_row
    return entries
