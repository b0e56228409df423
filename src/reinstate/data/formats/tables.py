"""Tables with a header: delimited text, Excel, JSON and Parquet, under any column names."""

import warnings
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from reinstate.data import suffixes
from reinstate.data.cells import (
    count_known_names,
    header_name,
    map_distinct,
    numbers_or_text,
    text,
    tidy_table,
)
from reinstate.data.delimited import LINES_ABOVE_HEADER, read_delimited
from reinstate.data.files import unreadable_as
from reinstate.data.formats import records
from reinstate.data.long_table import COLUMNS, require_few_rows, without_ignored
from reinstate.data.options import Reading, how_to_give
from reinstate.errors import DataError, abridge, suggest


def read_table(path: Path, reading: Reading, also_known: tuple[str, ...] = ()) -> pd.DataFrame:
    """A file's table, with the usual names for the usual columns."""
    known = (*COLUMNS, *also_known)
    expected = {*known, *map(header_name, reading.columns.values())}
    if path.suffix.lower() in suffixes.PARQUET:
        return with_usual_names(_read_parquet(path), reading, known, str(path))
    if path.suffix.lower() in suffixes.EXCEL:
        cells = _read_sheet(path, expected, reading)
    elif suffixes.before_gz(path) in suffixes.JSON:
        cells = records.read_json(path)
    else:
        cells = read_delimited(path, expected)
    table = with_usual_names(cells, reading, known, str(path))
    if "position" in table:
        # Text in a row that is ignored must not make a column of numbers into text.
        table = without_ignored(table, str(path), reading)
    for column in table.columns.difference([*COLUMNS, "item_name"]):
        table[column] = numbers_or_text(table[column])
    return table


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
    return tidy_table(table.set_axis(names, axis=1), known, source)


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
    sheet = _choose_sheet(path, name_counts, reading)

    header_row = name_counts[sheet].index(max(name_counts[sheet]))
    cells = sheets[sheet].apply(map_distinct, function=text)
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
        raise DataError(
            f"{path} has the sheets {abridge(chosen or name_counts, 15)}. Name one with "
            f"{how_to_give('sheet=NAME')}."
        )
    if len(name_counts) > 1:
        reading.notes.append(f"Of {len(name_counts)} sheets, only {chosen[0]!r} was read.")
    return chosen[0]
