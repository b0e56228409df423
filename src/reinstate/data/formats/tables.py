"""Tables with a header: delimited text, Excel, JSON and Parquet, under any column names."""

import os
import warnings
from collections.abc import Collection
from pathlib import Path
from typing import Any

import pandas as pd

from reinstate.data import suffixes
from reinstate.data.advice import NotUnderstoodError
from reinstate.data.cells import (
    count_known_names,
    header_name,
    map_distinct,
    numbers_or_text,
    stored_text,
    text,
    tidy_table,
)
from reinstate.data.columns import LIST_KEYS, TYPED
from reinstate.data.delimited import LINES_ABOVE_HEADER, read_delimited
from reinstate.data.files import unreadable_as
from reinstate.data.formats import records
from reinstate.data.formats.word_columns import columns_if_any, likely_headers
from reinstate.data.long_table import COLUMNS, require_few_rows, without_ignored
from reinstate.data.options import Reading, how_to_give
from reinstate.errors import DataError, abridge, suggest

# The column with the name of each row's file, without its ending.
FILE = "file"
ALL_SHEETS = "*"
# With no options to go by, these too show which line is the header.
COMMON_NAMES = {"participant", "response", "word", "words", "word1", "stimulus", "responseid"}


def read_table(path: Path, reading: Reading, also_known: tuple[str, ...] = ()) -> pd.DataFrame:
    """A file's table, with the usual names for the usual columns."""
    table = read_cells(path, reading, also_known)
    return table if is_parquet(path) else with_numbers(table, str(path), reading)


def is_parquet(path: Path) -> bool:
    """Whether a file is Parquet, the one format whose columns have types of their own."""
    return path.suffix.lower() in suffixes.PARQUET


def read_cells(
    path: Path, reading: Reading, also_known: tuple[str, ...], folder: Path | None = None
) -> pd.DataFrame:
    """As `read_table`, with every cell as text unless the file is Parquet.

    The column `file` is added for a file of a `folder`, or where an option names it.
    """
    known = (*COLUMNS, *also_known)
    named = [*reading.columns.values(), reading.output or "", reading.recalled or ""]
    expected = {*known, *map(header_name, named)} - {""}
    expected |= likely_headers(reading.study_words) | likely_headers(reading.recall_words)
    if len(expected) == len(set(known)):
        expected |= COMMON_NAMES
    cells = _file_cells(path, expected, reading)
    name = path.relative_to(folder or path.parent).as_posix()
    stem = name.removesuffix(".gz").rpartition(".")[0] or name
    is_named = FILE in map(header_name, reading.columns.values())
    if is_named and FILE not in map(header_name, cells.columns):
        cells = tidy_table(cells, (), str(path)).assign(**{FILE: stem})
    table = with_usual_names(cells, reading, known, str(path))
    if folder is None:
        return table
    return table.rename(columns={FILE: f"original_{FILE}"}).assign(**{FILE: stem})


def with_numbers(table: pd.DataFrame, source: str, reading: Reading) -> pd.DataFrame:
    """A table of text, with numbers in the columns that hold nothing else and are not of words."""
    if "position" in table:
        # Text in a row that is ignored must not make a column of numbers into text.
        table = without_ignored(table, source, reading)
    of_words = [*COLUMNS, "item_name", TYPED]
    for given in (reading.study_words, reading.recall_words):
        of_words += columns_if_any(given, table.columns)
    table = table.copy(deep=False)
    for column in table.columns.difference(of_words):
        table[column] = numbers_or_text(table[column])
    return table


def read_side_table(
    given: Any, known: tuple[str, ...], name: str, reading: Reading
) -> pd.DataFrame:
    """The table that an option names, such as a key: a DataFrame, or a file's cells as text."""
    if isinstance(given, str | os.PathLike):
        # The options are for the main file.
        plain = Reading(notes=reading.notes)
        given = _file_cells(Path(given).expanduser(), {*known, *COMMON_NAMES}, plain)
    if not isinstance(given, pd.DataFrame):
        raise DataError(f"{name} must be a file or a DataFrame, not {given!r:.60}.")
    return tidy_table(given, known, name)


def _file_cells(path: Path, expected: Collection[str], reading: Reading) -> pd.DataFrame:
    """The table in a file of any of the formats, under the file's own names."""
    if is_parquet(path):
        return _read_parquet(path)
    if path.suffix.lower() in suffixes.EXCEL:
        return _read_sheet(path, expected, reading)
    if records.is_json(path):
        return records.read_json(path, reading.notes)
    return read_delimited(path, expected, reading.notes)


def with_usual_names(
    table: pd.DataFrame, reading: Reading, known: tuple[str, ...], source: str
) -> pd.DataFrame:
    """The table tidied, with the columns that the user has named under their usual names."""
    headers = [header_name(name) for name in table.columns]
    names = [
        f"original_{header}" if header in reading.columns else name
        for name, header in zip(table.columns, headers, strict=True)
    ]
    taken: set[int] = set()
    for usual_name, given_name in reading.columns.items():
        places = [
            place for place, header in enumerate(headers) if header == header_name(given_name)
        ]
        if not places:
            raise DataError(
                f"{source} has no column {given_name!r}. {suggest(given_name, table.columns)}"
            )
        if len(places) > 1 or places[0] in taken:
            raise DataError(f"{source}: {given_name!r} must name one column, and be given for one.")
        names[places[0]] = usual_name
        taken.add(places[0])
    table = tidy_table(table.set_axis(names, axis=1), known, source)
    if reading.fill_down:
        for key in table.columns.intersection(list(LIST_KEYS)):
            table[key] = map_distinct(table[key], lambda cell: text(cell) or None).ffill()
    return table


def _read_parquet(path: Path) -> pd.DataFrame:
    """A Parquet file's table, indexed by row numbers from 1. A named index becomes columns."""
    from pyarrow import parquet

    with unreadable_as(path, "Parquet"):
        require_few_rows(parquet.read_metadata(path).num_rows, str(path))
        table = pd.read_parquet(path)
    table = table.reset_index(drop=not any(table.index.names))
    return table.set_axis(table.index + 1)


def _read_sheet(path: Path, expected: Collection[str], reading: Reading) -> pd.DataFrame:
    """The cells of the sheet that has the table, as text, indexed by their row numbers."""
    with unreadable_as(path, "a spreadsheet"), warnings.catch_warnings():
        # A matter between pandas and its engine.
        warnings.filterwarnings("ignore", ".*load_merged_cells", DeprecationWarning)
        sheets = pd.read_excel(
            path, sheet_name=None, header=None, dtype=object, na_filter=False, engine="calamine"
        )
    # For each sheet, how many of the expected names each of its top rows has.
    name_counts = {}
    for name, cells in sheets.items():
        if not cells.empty:
            top_rows = cells.iloc[: LINES_ABOVE_HEADER + 1].to_numpy()
            name_counts[name] = [count_known_names(row, expected) for row in top_rows]
    if reading.sheet != ALL_SHEETS or not name_counts:
        sheet = _choose_sheet(path, name_counts, reading)
        return _below_header(sheets[sheet], name_counts[sheet])

    parts = []
    for sheet, counts in name_counts.items():
        part = tidy_table(_below_header(sheets[sheet], counts), (), f"{path}, sheet {sheet}")
        parts.append(part.set_axis(part.index.astype(str) + f" of {sheet}").assign(sheet=sheet))
    return pd.concat(parts).fillna("")


def _below_header(sheet: pd.DataFrame, name_counts: list[int]) -> pd.DataFrame:
    """A sheet's cells as text, below the row that has the most of the expected names."""
    header_row = name_counts.index(max(name_counts))
    cells = sheet.apply(map_distinct, function=stored_text)
    cells = cells.iloc[header_row:].set_axis(cells.index[header_row:] + 1)
    cells = cells.loc[:, (cells != "").any()]
    return cells.iloc[1:].set_axis(list(cells.iloc[0]), axis=1)


def _choose_sheet(path: Path, name_counts: dict[str, list[int]], reading: Reading) -> str:
    """The name of the sheet that the user asked for, or of the only one with a likely header."""
    if not name_counts:
        raise DataError(f"{path} is empty. Check that it was saved.")
    if reading.sheet is None:
        most_names = max(max(counts) for counts in name_counts.values())
        enough_names = min(most_names, 3)
        chosen = [name for name, counts in name_counts.items() if max(counts) >= enough_names]
    else:
        chosen = [name for name in name_counts if header_name(name) == header_name(reading.sheet)]
    if len(chosen) != 1:
        raise NotUnderstoodError(
            f"{path} has the sheets {abridge(chosen or name_counts, 15)}. Name one with "
            f"{how_to_give('sheet=NAME')}. To join them all, give sheet={ALL_SHEETS}, and if "
            "each is of one subject, subject=sheet.",
        )
    if len(name_counts) > 1:
        reading.note_once(f"Of {len(name_counts)} sheets, only {chosen[0]!r} was read.")
    return chosen[0]
