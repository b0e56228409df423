"""Tables as JSON, in the layouts that pandas, R and JavaScript save."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from reinstate.data import suffixes
from reinstate.data.cells import flatten, map_distinct, text
from reinstate.data.delimited import LINE_END
from reinstate.data.files import read_text, unreadable_as
from reinstate.data.long_table import require_few_rows
from reinstate.errors import DataError

# Records with different names fill a far larger table than their file, so cells are counted.
CELLS_PER_EVENT = 10


def read_json(path: Path) -> pd.DataFrame:
    """A file's cells as text, indexed by the number of their record from 1."""
    content = read_text(path)
    with unreadable_as(path, "JSON"):
        if suffixes.before_gz(path) in suffixes.JSON_LINES:
            value = [json.loads(line) for line in LINE_END.split(content) if line.strip()]
        else:
            value = json.loads(content)
        table = _table(value, path)
        cells = table.apply(lambda column: map_distinct(flatten(column), text))
    return cells.set_axis(pd.RangeIndex(1, len(cells) + 1))


def _table(value: Any, path: Path) -> pd.DataFrame:
    """The table in a list of records, in an object that holds one such list, or in columns."""
    if _is_records(value):
        names = set().union(*value)
        require_few_rows(len(value) * len(names) // CELLS_PER_EVENT, str(path))
        return pd.DataFrame(value, dtype=object)
    if isinstance(value, dict) and value:
        if {"columns", "data"} <= value.keys() and not _is_records(value["data"]):
            return pd.DataFrame(value["data"], columns=value["columns"], dtype=object)
        inner = [each for each in value.values() if _is_records(each)]
        if len(inner) == 1:
            return _table(inner[0], path)
        if not inner and all(isinstance(each, list | dict) for each in value.values()):
            indexed_columns = [column for column in value.values() if isinstance(column, dict)]
            rows = set().union(*indexed_columns)
            require_few_rows(len(rows) * len(value) // CELLS_PER_EVENT, str(path))
            return pd.DataFrame(value, dtype=object)
    raise DataError(
        f"{path} does not hold one table. Give a list with a record for each event, such as "
        '[{"subject": 1, "list": 1, "trial_type": "study", "position": 1, "item": "cat"}].'
    )


def _is_records(value: Any) -> bool:
    """Whether a JSON value is a list of one or more objects."""
    if not isinstance(value, list) or not value:
        return False
    return all(isinstance(record, dict) for record in value)
