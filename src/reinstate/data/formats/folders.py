"""A folder of tables, such as one file for each participant."""

from pathlib import Path

import pandas as pd

from reinstate.data import suffixes
from reinstate.data.advice import NotUnderstoodError
from reinstate.data.description import counted
from reinstate.data.files import require_small
from reinstate.data.formats import tables
from reinstate.data.formats.records import CELLS_PER_EVENT
from reinstate.data.formats.word_columns import find_columns
from reinstate.data.long_table import require_few_rows
from reinstate.data.options import Reading, how_to_give
from reinstate.errors import DataError, abridge

# Programs save one run in several formats. The first of these that a folder has is read.
FORMATS = (
    (".csv",),
    (".tsv",),
    suffixes.JSON,
    suffixes.EXCEL,
    suffixes.PARQUET,
    (suffixes.MATLAB,),
    (".txt",),
)


def read_tables(
    files: list[Path], folder: Path, reading: Reading, also_known: tuple[str, ...]
) -> pd.DataFrame:
    """The rows of a folder's tables, one file after another, with the column `file`."""
    parts = {}
    faults = {}
    for path in files:
        try:
            parts[path] = _read_file(path, folder, reading, also_known)
        except DataError as error:
            faults[path] = error
    if faults:
        _refuse_or_note(faults, any_read=bool(parts), reading=reading)

    names = set().union(*(part.columns for part in parts.values()))
    rows = sum(map(len, parts.values()))
    require_few_rows(rows * len(names) // CELLS_PER_EVENT, str(folder))
    labelled = []
    for path, part in parts.items():
        labelled.append(part.set_axis(part.index.astype(str) + f" of {path.relative_to(folder)}"))
    table = pd.concat(labelled)
    if tables.is_parquet(files[0]):
        return table
    return tables.with_numbers(table.astype(object).fillna(""), str(folder), reading)


def _read_file(
    path: Path, folder: Path, reading: Reading, also_known: tuple[str, ...]
) -> pd.DataFrame:
    """One file's cells. It must have rows, and the columns that the options name."""
    table = tables.read_cells(path, reading, also_known, folder)
    if table.empty:
        raise DataError(f"{path} has a header and no rows.")
    find_columns(reading.recall_words, table.columns, str(path))
    if reading.key is None:
        find_columns(reading.study_words, table.columns, str(path))
    return table


def _refuse_or_note(faults: dict[Path, DataError], any_read: bool, reading: Reading) -> None:
    """Raise for files that cannot be read, unless the user has said to leave such files out."""
    first = next(iter(faults.values()))
    if not any_read:
        raise first
    names = abridge([path.name for path in faults], 20)
    files = counted(len(faults), "file")
    if not reading.skip_faulty:
        raise DataError(
            f"{first} To leave out the {files} like this ({names}), give "
            f"{how_to_give('skip_faulty=true')}, or choose files with files=PATTERN."
        )
    reading.notes.append(f"Left out {files} ({names}). The first fault: {first}")


def choose_files(folder: Path, reading: Reading) -> list[Path]:
    """The files that hold data, in the order of their names."""
    # A key or the like may be kept in the same folder.
    options = (reading.key, reading.pool, reading.corrections)
    side_files = {
        Path(each).expanduser().resolve() for each in options if isinstance(each, str | Path)
    }
    present = []
    for path in sorted(folder.rglob("*")):
        is_hidden = any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts)
        if path.is_file() and not is_hidden and path.resolve() not in side_files:
            present.append(path)
    candidates = [path for path in present if path.match(reading.files or "*")]

    tables_by_format = []
    for endings in FORMATS:
        of_format = [path for path in candidates if suffixes.before_gz(path) in endings]
        if of_format:
            tables_by_format.append(of_format)
    if not tables_by_format:
        wanted = f" whose name matches {reading.files!r}" if reading.files else ""
        found = abridge([path.name for path in present], 10) or "nothing"
        raise NotUnderstoodError(
            f"{folder} cannot be read: it is a folder with no BIDS events and no table{wanted}. "
            f"It holds {found}. Name a file, or a folder of CSV, JSON, Excel or MATLAB files."
        )
    chosen, *others = tables_by_format
    require_small(folder, sum(path.stat().st_size for path in chosen))
    if others:
        names = abridge([path.name for of_format in others for path in of_format])
        reading.notes.append(
            f"Read {counted(len(chosen), chosen[0].suffix + ' file')}, and left out {names}. To "
            "choose others, give files=PATTERN."
        )
    return chosen
