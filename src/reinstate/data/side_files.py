"""The small files that go with a data set: word pools, and a subject or length for each list.

They may or may not have a header, so they are not read as the long table is.
"""

import csv
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from reinstate.data.cells import NO_NUMBER, is_number, text, word_key
from reinstate.data.files import PathLike, read_text
from reinstate.errors import DataError

# The comma comes last, since it may be a decimal comma in a file that uses one of the others.
DELIMITERS = "\t;|,"
MAX_TITLE_LINES = 50
# A comment, Excel's line that names the delimiter, and the fence around pasted code.
NOT_AN_ENTRY = re.compile(r'\s*("?# .*|sep=.?|```\w*)\s*')
OPEN_QUOTE = re.compile(r'(^|[,;\t|]) *"[^"]*$')
# For each option that takes a value for each list, the words that its file's header may have.
HEADER_WORDS = {
    "subjects": {"subject", "subjects", "subj", "sub", "participant", "participants", "id", "ids"},
    "sessions": {"session", "sessions", "sess", "ses"},
    "length": {"length", "lengths", "listlength"},
}


@dataclass(frozen=True)
class Line:
    """A line of a file that is not blank, with its number from 1 and its cells."""

    number: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        """The cells that are not blank."""
        return [cell for cell in self.cells if cell]


def numbered_lines(path: Path) -> dict[int, str]:
    """A file's lines by their numbers from 1, without comments."""
    numbered = enumerate(read_text(path).splitlines(), 1)
    return {number: line for number, line in numbered if not NOT_AN_ENTRY.fullmatch(line)}


def read_lines(path: PathLike) -> list[Line]:
    """A file's lines, all with the same number of cells, without comments and blank lines."""
    lines = numbered_lines(Path(path).expanduser())
    delimiter = _delimiter(list(lines.values()))
    rows = {}
    for number, line in lines.items():
        if line.count('"') % 2 and OPEN_QUOTE.search(line):
            raise DataError(f"{path}, line {number}: a quote is not closed. Close or remove it.")
        try:
            cells = _split(line, delimiter)
        except csv.Error as error:
            raise DataError(f"{path}, line {number} cannot be read ({error}).") from None
        if any(cells):
            rows[number] = cells
    if not rows:
        raise DataError(f"{path} is empty. Check that it was saved.")

    # A column with nothing in it is a delimiter at the end of each line.
    filled_columns: set[int] = set()
    for cells in rows.values():
        filled_columns.update(index for index, cell in enumerate(cells) if cell)
    columns = sorted(filled_columns)
    return [Line(number, _cells_at(cells, columns)) for number, cells in rows.items()]


def _cells_at(cells: list[str], columns: list[int]) -> list[str]:
    """A row's cells in these columns, with blanks past the end of the row."""
    return [cells[index] if index < len(cells) else "" for index in columns]


def _delimiter(lines: list[str]) -> str | None:
    """The delimiter that most lines have, or None if the file has one column."""
    filled = [line for line in lines if line.strip()]
    for delimiter in DELIMITERS:
        if sum(delimiter in line for line in filled) > len(filled) / 2:
            return delimiter
    return None


def _split(line: str, delimiter: str | None) -> list[str]:
    """A line's cells, without their quotes."""
    # With no delimiter the line is one cell, which is passed through the parser for its quotes.
    if delimiter is None:
        line = line.strip().rstrip(DELIMITERS).replace("\t", " ")
        delimiter = "\t"
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return [text(cell) for cell in cells]


def header_words(cell: str) -> list[str]:
    """The words of a column's name: `item` and `id` for `Item ID`, `item_id` or `itemID`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", cell)
    return re.findall(r"[^\W_]+", word_key(spaced))


def has_word(cell: str, words: Collection[str]) -> bool:
    """Whether a column's name has one of these words."""
    return any(word in words for word in header_words(cell))


def without_title(lines: list[Line], names: Collection[str]) -> list[Line]:
    """The lines from the header on, or from the first entry if there is no header.

    A title is a few phrases, above a header or above lines with more cells.
    """
    for index, line in enumerate(lines[:MAX_TITLE_LINES]):
        first = line.filled[0]
        is_phrase = " " in first and not set(header_words(first)).issubset(names)
        if len(line.filled) > 1 or (has_word(first, names) and not is_phrase):
            return lines[index:]
        if not is_phrase and _heads_row_numbers(lines[index:]):
            return lines[index:]
        if not is_phrase and len(line.cells) == 1:
            break
    return lines


def _heads_row_numbers(lines: list[Line]) -> bool:
    """Whether the first line is a header like `,0`, which pandas and R put above numbered rows."""
    top, below = lines[0], lines[1:]
    if len(top.cells) != 2 or top.cells[0] or not below:
        return False
    return all(is_number(line.cells[0]) for line in below)


def read_list_values(path: PathLike, option: str, count: int, notes: list[str]) -> list[str]:
    """The values in the file that `subjects`, `sessions` or `length` names, for `count` lists."""
    names = HEADER_WORDS[option]
    lines = read_lines(path)
    if len(lines) == 1 and count > 1:
        return " ".join(lines[0].filled).split()

    first_line = lines[0].number
    lines = without_title(lines, names)
    top, below = lines[0], lines[1:]
    column = _value_column(path, lines, option)
    values = [line.cells[column] for line in lines]
    if below and (_heads_row_numbers(lines) or _is_header(values[0], values[1:], names)):
        if len(below) != count:
            raise DataError(
                f"{path} has {len(below):,} values for {count:,} lists, if {values[0]!r} on line "
                f"{top.number} is a header. Give one a list, below a header such as {option!r}."
            )
        notes.append(f"{values[0]!r} on line {top.number} of {path} was taken as a header.")
        lines = below
        values = values[1:]
    elif top.number > first_line:
        notes.append(f"Left out the title of {path}, above line {top.number}.")

    if any(map(is_number, values)):
        for line, value in zip(lines, values, strict=True):
            # Spreadsheets start their errors with #.
            if value in NO_NUMBER or value.startswith("#"):
                raise DataError(f"{path}, line {line.number}: {value!r} is no value. Fill it in.")
    return values


def _value_column(path: PathLike, lines: list[Line], option: str) -> int:
    """Which column holds the values: the only one, or the one that the header names."""
    top = lines[0].cells
    filled = []
    for index in range(len(top)):
        if any(line.cells[index] for line in lines):
            filled.append(index)
    # A column with a blank name holds the row numbers that pandas and R save.
    named = [index for index in filled if top[index]]
    if len(named) > 1:
        # `id` alone may be a row's id, so it does not pick a column.
        names = HEADER_WORDS[option] - {"id", "ids"}
        named = [index for index in named if has_word(top[index], names)]
    if len(named) != 1:
        raise DataError(
            f"{path} has {len(filled)} columns. Keep one, or give it the header {option!r}."
        )
    return named[0]


def _is_header(first: str, others: list[str], names: Collection[str]) -> bool:
    """Whether the first cell of a column is its name, and not a value like the others."""
    if first in others:
        return False
    if not is_number(first) and all(map(is_number, others)):
        return True
    if any(character.isdigit() for character in first):
        return False
    others_have_digits = all(re.search(r"\d", cell) for cell in others)
    others_have_names = any(has_word(cell, names) for cell in others)
    return others_have_digits or (has_word(first, names) and not others_have_names)
