"""Finding the columns that `study_words=` and `recall_words=` name, and what their cells hold."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from reinstate.data.advice import NotUnderstoodError
from reinstate.data.cells import header_name, stored_text, text
from reinstate.data.json_text import parse_json
from reinstate.errors import DataError, abridge, suggest

# As in word1, word_1, word.1, word 1 and word[1].
NUMBERED = re.compile(r"(.*?)[_.\[(]?(\d{1,6})[\])]?")
HTML_TAG = re.compile(r"</?[a-zA-Z][^<>]*>|&#?\w+;")
# An entry of a list as Python prints one: ['cat', "o'clock"].
QUOTED = re.compile(r"""'([^']*)'|"([^"]*)\"""")
# What programs write in place of an answer that was not given. -99 is Qualtrics'.
NO_ANSWER = {"null", "undefined", "None", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "-99"}


@dataclass(frozen=True)
class WordColumns:
    """The columns that one name stands for.

    Attributes:
        name: as the user gave it.
        columns: one column, or numbered ones in the order of their numbers.
        field: the name inside each cell's JSON object, as `Q0` is in `response.Q0`.
    """

    name: str
    columns: tuple[str, ...]
    field: str | None = None

    @property
    def is_numbered(self) -> bool:
        """Whether each word has a column of its own."""
        return len(self.columns) > 1

    def parts(self, cell: Any, source: str) -> list[str]:
        """The texts in a cell: the entries of a list or an object, or else the cell itself."""
        content = stored_text(cell)
        if not content.startswith(("[", "{")):
            return [content] if content and self.field is None else []
        try:
            value = parse_json(content, source)
        except (json.JSONDecodeError, DataError):
            # It may be a list as Python prints one, or just what someone typed.
            if self.field is not None:
                return []
            quoted = [single or double for single, double in QUOTED.findall(content)]
            return quoted if quoted and content.endswith("]") else [content]
        if self.field is not None:
            value = value.get(self.field) if isinstance(value, dict) else None
        return _leaves(value)


def names_in(given: Any) -> list[str]:
    """The names in an option's value, which is a sequence of them or text with commas."""
    if given is None:
        return []
    names = given if pd.api.types.is_list_like(given) else str(given).split(",")
    return [text(name) for name in names]


def likely_headers(given: Any) -> set[str]:
    """Names that the header may have, if it has the columns of this option."""
    headers = set()
    for name in map(header_name, names_in(given)):
        headers |= {name, name.rpartition(".")[0], f"{name}1", f"{name}_1", f"{name}.1"}
    return headers - {""}


def find_columns(given: Any, columns: Iterable[str], source: str) -> list[WordColumns]:
    """What each name in an option's value stands for, among a table's columns."""
    columns = list(columns)
    whole = _find(str(given), columns) if isinstance(given, str) else None
    if whole is not None:
        return [whole]
    found = []
    for name in names_in(given):
        match = _find(name, columns)
        if match is None:
            raise NotUnderstoodError(
                f"{source} has no column {name!r}, nor any like {name + '1'!r}. Its columns are "
                f"{abridge(columns, 30)}. {suggest(name, columns)}"
            )
        found.append(match)
    return found


def columns_if_any(given: Any, columns: Iterable[str]) -> list[str]:
    """All the columns that an option's value stands for, or none if the table lacks some."""
    try:
        found = find_columns(given, columns, "")
    except NotUnderstoodError:
        return []
    return [column for each in found for column in each.columns]


def numbered_families(columns: Iterable[str]) -> dict[str, dict[int, str]]:
    """For each stem such as `word`, its columns `word1`, `word2`, ... by number, in order."""
    families: dict[str, dict[int, str]] = {}
    for column in columns:
        numbered = NUMBERED.fullmatch(header_name(column))
        if numbered:
            families.setdefault(numbered[1], {})[int(numbered[2])] = column
    return {stem: dict(sorted(family.items())) for stem, family in families.items()}


def without_html(content: str) -> str:
    """What a browser shows of text that may have HTML in it."""
    if not HTML_TAG.search(content):
        return content
    from bs4 import BeautifulSoup

    # The outer tag keeps the library from taking the text for a file's name.
    page = BeautifulSoup(f"<div>{content}</div>", "html.parser")
    for block in page.find_all(["br", "p", "div", "li", "td"]):
        block.insert_after("\n")
    return page.get_text().strip()


def _find(name: str, columns: list[str]) -> WordColumns | None:
    """The column with this name, the columns numbered after it, or a field in a column."""
    by_header = {header_name(column): column for column in columns}
    wanted = header_name(name)
    if wanted in by_header:
        return WordColumns(name, (by_header[wanted],))
    family = numbered_families(columns).get(wanted.rstrip("_.*"))
    if family:
        return WordColumns(name, tuple(family.values()))
    column, _, field = name.rpartition(".")
    if header_name(column) in by_header:
        return WordColumns(name, (by_header[header_name(column)],), field)
    return None


def _leaves(value: Any) -> list[str]:
    """The single values in a JSON value, in order, as text."""
    if isinstance(value, dict):
        value = list(value.values())
    if not isinstance(value, list):
        return [] if value is None else [stored_text(value)]
    leaves = []
    for entry in value:
        leaves += _leaves(entry)
    return leaves
