"""Tables as delimited text, in the forms that people and spreadsheets save."""

import csv
import gzip
import io
import re
from collections.abc import Collection
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from reinstate.data.cells import count_known_names, is_number, map_distinct
from reinstate.data.files import PathLike, is_gzipped, read_text, write_file
from reinstate.data.options import how_to_give
from reinstate.errors import DataError

DELIMITERS = ",;\t|"
LINES_ABOVE_HEADER = 50
ONLY_NUMBERS = re.compile(r'([-\d.,;"\s]|NaN|nan|NA|e\+)+[NAnae]*')
PHASES = {"study", "recall"}
LINE_END = re.compile(r"\r\n|\r|\n")

# Spreadsheets run a cell that starts like this. A leading apostrophe keeps it text; text that
# already has one gains another, so reading can always take exactly one away.
FORMULA = re.compile(r"(?!-\d+(\.\d+)?$)'*[=+\-@\t\r]")


def read_delimited(
    path: PathLike, expected: Collection[str], notes: list[str] | None = None
) -> pd.DataFrame:
    """A file's cells as text, indexed by the row numbers that a spreadsheet shows.

    The header is the line near the top that holds the most of the `expected` column names.
    """
    text = read_text(Path(path), notes)
    if not text.strip():
        raise DataError(f"{path} is empty. Check that it was saved.")
    if ONLY_NUMBERS.fullmatch(text[:1000]):
        raise DataError(
            f"{path} has numbers and no header. If they are recalled positions, give the list "
            f"length with {how_to_give('length=N')}. If they are word ids, give the matrix of the "
            "study lists with presented=FILE."
        )
    above, delimiter, width = _find_header(text, expected)
    if above:
        # The parser would follow a quote in the title into the rows. Blank lines keep the numbers.
        text = "\n" * above + LINE_END.split(text, maxsplit=above)[-1]
    # The parser miscounts bare carriage returns.
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    try:
        cells = pd.read_csv(
            # A StringIO would copy the text at four bytes a character.
            io.BytesIO(text.encode()),
            sep=delimiter,
            header=None,
            # The extra column catches the rows that have too many cells.
            names=range(width + 1),
            index_col=False,
            skiprows=above,
            dtype="category",
            # Otherwise the categories are sorted and merged for every chunk, which is slow.
            low_memory=False,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        raise DataError(
            f"{path}: the rows do not line up with the header ({str(error).strip()}). Look there "
            f"for an unclosed quote, or a {delimiter!r} inside a cell that is not in quotes."
        ) from None
    cells.index += above + 1
    if '"' in text:
        _refuse_swallowed_rows(path, cells, delimiter)
    header = cells.iloc[0]
    rows = cells.iloc[1:]
    overlong = rows.index[map_distinct(rows[width], str.strip, bool)]
    if len(overlong) and _counts_the_rows(rows[0]):
        # R's write.table numbers the rows, and has no name for that column.
        header = header.iloc[:-1]
        rows = rows.iloc[:, 1:]
    elif len(overlong):
        raise DataError(
            f"{path}, row {overlong[0]}: there are more cells than the header has names. "
            f"Put quotes around any cell that contains {delimiter!r}."
        )
    if "'" in text:
        rows = rows.apply(map_distinct, function=_unescape, dtype="category")
    rows = rows.set_axis([_unescape(name) for name in header], axis=1)
    # A column with no name and no content is a delimiter at the end of each line.
    used = [bool(str(name).strip() or (cells != "").any()) for name, cells in rows.items()]
    return rows.iloc[:, np.flatnonzero(used)]


def format_csv(table: pd.DataFrame, delimiter: str = ",") -> str:
    """A table as CSV text whose words a spreadsheet will not run as formulas."""
    safe = table.copy(deep=False)
    for name, column in table.items():
        if not pd.api.types.is_numeric_dtype(column):
            safe[name] = map_distinct(column, _escape)
    return safe.rename(columns=_escape).to_csv(sep=delimiter, index=False, lineterminator="\n")


def write_csv(table: pd.DataFrame, path: PathLike, *, overwrite: bool) -> None:
    """Write a table as CSV, or with tabs if the name has `.tsv`, gzipped if it ends in `.gz`."""
    tabs = Path(path).name.lower().removesuffix(".gz").endswith(".tsv")
    write_text(format_csv(table, "\t" if tabs else ","), path, overwrite=overwrite)


def write_text(text: str, path: PathLike, *, overwrite: bool) -> None:
    """Write UTF-8 text, gzipped if the name ends in `.gz`."""
    content = text.encode()
    if is_gzipped(Path(path)):
        content = gzip.compress(content, compresslevel=6, mtime=0)
    write_file(path, content, overwrite=overwrite)


def _find_header(text: str, expected: Collection[str]) -> tuple[int, str, int]:
    """The number of lines above the header, its delimiter and its number of cells."""
    top = islice(io.StringIO(text[:100_000], newline=None), LINES_ABOVE_HEADER + 1)
    candidates = []
    for above, line in enumerate(top):
        for delimiter in DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            candidates.append((above, delimiter, cells))
    name_counts = [count_known_names(cells, expected) for _, _, cells in candidates]
    if max(name_counts) > 0:
        above, delimiter, cells = candidates[np.argmax(name_counts)]
    else:
        # The first line that has several cells, parted by whatever gives the most.
        tabular = [each for each in candidates if sum(map(bool, each[2])) > 1] or candidates
        above, delimiter, cells = min(tabular, key=lambda each: (each[0], -len(each[2])))
    return above, delimiter, max(len(cells), 1)


def _counts_the_rows(column: pd.Series) -> bool:
    """Whether a column of text is 1, 2, 3, ... to its end."""
    return column.tolist() == [str(number) for number in range(1, len(column) + 1)]


def _refuse_swallowed_rows(path: PathLike, cells: pd.DataFrame, delimiter: str) -> None:
    """Refuse a cell that holds whole rows, as two stray quotes make of the rows between them."""

    first_cells = set(cells[0].unique())

    def looks_like_a_row(line: str) -> bool:
        parts = [part.strip() for part in line.split(delimiter)]
        starts_like_a_row = parts[0] in first_cells or is_number(parts[0])
        return len(parts) > 1 and (starts_like_a_row or not PHASES.isdisjoint(parts))

    def holds_a_row(cell: str) -> bool:
        if cell.count(delimiter) < cells.shape[1] - 2:
            return False
        # A typed response may have commas and line breaks too, but its lines are only words.
        later_lines = [line for line in cell.splitlines()[1:] if line.strip(f"{delimiter} ")]
        return any(map(looks_like_a_row, later_lines))

    has_such_a_cell = cells.apply(map_distinct, function=holds_a_row, dtype=bool).any(axis=1)
    rows = cells.index[has_such_a_cell]
    if len(rows):
        raise DataError(
            f"{path}, row {rows[0]}: an unclosed quote runs on into the next rows. Close or "
            "remove it."
        )


def _escape(cell: object) -> object:
    """The cell, with an apostrophe before it if a spreadsheet would run it as a formula."""
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell


def _unescape(cell: str) -> str:
    """The cell without the apostrophe that `_escape` adds."""
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell[1:]) else cell
