"""The one way in for recall data."""

import os
from importlib.util import find_spec
from pathlib import Path

import pandas as pd

from reinstate.data.cells import numbers_or_text, tidy_table
from reinstate.data.dataset import RecallData
from reinstate.data.delimited import read_delimited
from reinstate.data.files import PathLike
from reinstate.data.long_table import COLUMNS, from_long_table
from reinstate.errors import DataError, suggest

EXAMPLES = {"example:peers": "peers_notask.csv"}

DataLike = RecallData | pd.DataFrame | PathLike


def read(source: DataLike) -> RecallData:
    """Read a long table from a CSV file (gzipped or not), a DataFrame or `example:peers`.

    The table has one row an event, with the columns `subject`, `list`, `trial_type` (`study` or
    `recall`), `position` and `item`, and `session` if list numbers restart. Others are kept.
    """
    if isinstance(source, RecallData):
        return source
    if isinstance(source, pd.DataFrame):
        return from_long_table(tidy_table(source, COLUMNS, "DataFrame"), "DataFrame")
    if not isinstance(source, str | os.PathLike):
        raise DataError(f"Data must be a path, a DataFrame or RecallData, not {source!r:.60}.")
    name = str(source)
    path = _example_path(name) if name.startswith("example:") else Path(source).expanduser()
    table = tidy_table(read_delimited(path, COLUMNS), COLUMNS, name)
    for column in table.columns.difference(list(COLUMNS)):
        table[column] = numbers_or_text(table[column])
    return from_long_table(table, name)


def _example_path(name: str) -> Path:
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
