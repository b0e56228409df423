"""Tables with a header: delimited text, Excel, JSON and Parquet, under any column names."""

import warnings
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from reinstate.data.cells import header_name, map_distinct, numbers_or_text, text, tidy_table
from reinstate.data.delimited import LINES_ABOVE_HEADER, read_delimited
from reinstate.data.files import unreadable_as
from reinstate.data.formats import records
from reinstate.data.long_table import COLUMNS, require_few_rows, without_ignored
from reinstate.data.options import Reading, how
from reinstate.errors import DataError, abridge, suggest

EXCEL = (".xlsx", ".xlsm", ".xls", ".ods")
PARQUET = (".parquet", ".pq")


def read_table(path: Path, reading: Reading, also_known: tuple[str, ...] = ()) -> pd.DataFrame:
    """A file's table, with the usual names for the usual columns."""
    known = (*COLUMNS, *also_known)
    expected = {*known, *map(header_name, reading.columns.values())}
    if path.suffix.lower() in PARQUET:
        return renamed(_read_parquet(path), reading, known, str(path))
    if path.suffix.lower() in EXCEL:
        cells = _read_sheet(path, expected, reading)
    elif records.suffix_of(path) in records.SUFFIXES:
        cells = records.read_json(path)
    else:
        cells = read_delimited(path, expected)
    table = renamed(cells, reading, known, str(path))
    if "position" in table:
        # Text in a row that is ignored must not make a column of numbers into text.
        table = without_ignored(table, str(path), reading)
    for column in table.columns.difference([*COLUMNS, "item_name"]):
        table[column] = numbers_or_text(table[column])
    return table


def renamed(
    table: pd.DataFrame, reading: Reading, known: tuple[str, ...], source: str
) -> pd.DataFrame:
    """The table tidied, with the columns that the user has named under their usual names."""
    headers = [header_name(name) for name in table.columns]
    names = [
        f"original_{header}" if header in reading.columns else name
        for name, header in zip(table.columns, headers, strict=True)
    ]
    taken: set[int] = set()
    for ours, theirs in reading.columns.items():
        places = [place for place, header in enumerate(headers) if header == header_name(theirs)]
        if not places:
            raise DataError(f"{source} has no column {theirs!r}. {suggest(theirs, table.columns)}")
        if len(places) > 1 or places[0] in taken:
            raise DataError(f"{source}: {theirs!r} must name one column, and be given for one.")
        names[places[0]] = ours
        taken.add(places[0])
    return tidy_table(table.set_axis(names, axis=1), known, source)


def _read_parquet(path: Path) -> pd.DataFrame:
    from pyarrow import parquet

    with unreadable_as(path, "Parquet"):
        require_few_rows(parquet.read_metadata(path).num_rows, str(path))
        table = pd.read_parquet(path)
    table = table.reset_index(drop=not any(table.index.names))
    return table.set_axis(table.index + 1)


def _read_sheet(path: Path, expected: Collection[str], reading: Reading) -> pd.DataFrame:
    with unreadable_as(path, "a spreadsheet"), warnings.catch_warnings():
        # A matter between pandas and its engine.
        warnings.filterwarnings("ignore", ".*load_merged_cells", DeprecationWarning)
        sheets = pd.read_excel(
            path, sheet_name=None, header=None, dtype=object, na_filter=False, engine="calamine"
        )
    matches = {
        name: [
            len({*map(header_name, row)}.intersection(expected))
            for row in cells.iloc[: LINES_ABOVE_HEADER + 1].to_numpy()
        ]
        for name, cells in sheets.items()
        if not cells.empty
    }
    if not matches:
        raise DataError(f"{path} is empty. Check that it was saved.")
    if reading.sheet is None:
        best = max(map(max, matches.values()))
        chosen = [name for name, counts in matches.items() if max(counts) >= min(best, 3)]
    else:
        chosen = [name for name in matches if header_name(name) == header_name(reading.sheet)]
    if len(chosen) != 1:
        raise DataError(
            f"{path} has the sheets {abridge(chosen or matches, 15)}. Name one with "
            f"{how('sheet=NAME')}."
        )
    if len(matches) > 1:
        reading.notes.append(f"Of {len(matches)} sheets, only {chosen[0]!r} was read.")
    cells, counts = sheets[chosen[0]].apply(map_distinct, function=text), matches[chosen[0]]
    above = counts.index(max(counts))
    cells = cells.iloc[above:].set_axis(cells.index[above:] + 1)
    cells = cells.loc[:, (cells != "").any()]
    return cells.iloc[1:].set_axis(list(cells.iloc[0]), axis=1)
