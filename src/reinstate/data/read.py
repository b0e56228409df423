"""Reading recall data: choosing the reader for a source, and checking the table that it gives."""

import dataclasses
import logging
import os
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reinstate.data import suffixes
from reinstate.data.dataset import RecallData
from reinstate.data.files import PathLike, require_small
from reinstate.data.formats import bids, hdf5, matlab, plain, scored, tables
from reinstate.data.long_table import COLUMNS, MISSING_LISTS, from_long_table, without_ignored
from reinstate.data.options import CODE_OPTIONS, MATRIX_OPTIONS, TABLE_OPTIONS, Reading
from reinstate.data.pool import name_items
from reinstate.errors import DataError, suggest

EXAMPLES = {"example:peers": "peers_notask.csv", "example:categories": "Morton2013.csv"}
# This one has 4 of each session's 16 lists, numbered afresh. The other has every list.
EXAMPLES_WITH_MISSING_LISTS = ("example:peers",)
OTHER_KNOWN_COLUMNS = (*scored.COLUMNS, *bids.COLUMNS, MISSING_LISTS)

DataLike = RecallData | pd.DataFrame | PathLike

log = logging.getLogger("reinstate")


def read(source: DataLike | np.ndarray | Sequence[Sequence[Any]], **options: Any) -> RecallData:
    """Read a file, a BIDS folder, a DataFrame, a matrix or `example:peers`.

    The usual form is a table with one row an event, and the columns `subject`, `list`, `trial_type`
    (`study` or `recall`), `position` and `item`, and `session` if list numbers restart. Whatever
    is left out in reading is logged as a warning, and listed by `describe()`.

    Args:
        subject, session, list, trial_type, position, item: your name for that column.
        study, recall, ignore: the values of `trial_type` that mean these, and those to leave out.
        sheet, variable, experiment: which Excel sheet, MATLAB struct or BIDS task, of several.
        length: for a matrix of serial positions, the list length, or one for each list.
        presented: instead, the matrix of words or ids that were studied.
        codes: beside `presented`, whether recalls are "words" or "positions".
        subjects, sessions: for a matrix, a value for each list, or a file of them.
        padding, intrusions, repeats: a matrix's codes for these. By default 0, -1 and none.
        blank_lines: whether a text matrix's blank lines are "lists" with no recall, or to "skip".
        pool: for items that are ids, the words: in order from 1, by their ids, or in a file.
        skip_faulty: leave out lists whose rows contradict each other, and name them.
        missing_lists: declare that lists were left out of the file, and the others renumbered.
    """
    reading = Reading.from_options(options)
    if isinstance(source, RecallData):
        if reading.given:
            raise DataError(f"These data have been read already. Leave out {reading.given[0]}.")
        return source
    table, name = _long_table(source, reading)
    if reading.pool is not None and "item" in table:
        table = without_ignored(table, name, reading)
        table = name_items(table, reading.pool, name, reading.notes)
    if reading.missing_lists is False:
        table = table.drop(columns=MISSING_LISTS, errors="ignore")
    elif reading.missing_lists or name in EXAMPLES_WITH_MISSING_LISTS:
        table = table.assign(**{MISSING_LISTS: True})
    data = from_long_table(table, name, reading)
    for note in reading.notes:
        log.warning("%s: %s", name, note)
    return dataclasses.replace(data, notes=tuple(reading.notes))


def _long_table(source: Any, reading: Reading) -> tuple[pd.DataFrame, str]:
    """The unchecked long table of any source, and the source's name for messages."""
    is_path = isinstance(source, str | os.PathLike)
    if not is_path and not isinstance(source, pd.DataFrame | np.ndarray | list | tuple):
        raise DataError(f"Data must be a path, a DataFrame or a matrix, not {source!r:.60}.")
    # A Python list of rows is not called a list, which here means a list of words.
    kind = "DataFrame" if isinstance(source, pd.DataFrame) else "matrix"
    name = str(source) if is_path else kind
    path = _example_path(name) if name.startswith("example:") else Path(name).expanduser()
    suffix = path.suffix.lower() if is_path else ""

    if is_path and path.is_dir():
        reading.allow_only(name, "a BIDS folder", *TABLE_OPTIONS, "experiment")
        return bids.read_folder(path, reading), name
    if is_path and path.is_file():
        require_small(path, path.stat().st_size)
    if suffix == suffixes.MATLAB:
        reading.allow_only(name, "a MATLAB struct", *CODE_OPTIONS, "variable")
        return matlab.read_matlab(path, reading), name
    if suffix in suffixes.HDF5:
        reading.allow_only(name, "jaxcmr's HDF5", *CODE_OPTIONS)
        return hdf5.read_hdf5(path, reading), name

    is_array = not is_path and not isinstance(source, pd.DataFrame)
    has_matrix_option = any(option in MATRIX_OPTIONS for option in reading.given)
    if is_array or has_matrix_option:
        reading.allow_only(name, "a matrix", *MATRIX_OPTIONS)
        return plain.read_plain(source, name, reading), name

    options = list(TABLE_OPTIONS)
    if suffix in suffixes.EXCEL:
        options.append("sheet")
    reading.allow_only(name, "a table", *options)
    if is_path:
        table = tables.read_table(path, reading, OTHER_KNOWN_COLUMNS)
    else:
        table = tables.with_usual_names(source, reading, (*COLUMNS, *OTHER_KNOWN_COLUMNS), name)
    if bids.is_events(table):
        return bids.from_events({path: table}, name, reading), name
    if scored.is_scored(table):
        return scored.from_scored(table, name), name
    return table, name


def _example_path(name: str) -> Path:
    """The path of an example's file, in the installed psifr."""
    if name not in EXAMPLES:
        raise DataError(f"There is no example {name!r}. {suggest(name, EXAMPLES)}")
    # Finding the package does not import it.
    psifr = find_spec("psifr")
    if psifr is None or psifr.origin is None:
        raise DataError(
            f"{name} is a data file of psifr, which is not installed. Install reinstate with its "
            "'examples' extra, or run: pip install psifr"
        )
    return Path(psifr.origin).parent / "data" / EXAMPLES[name]
