"""Tables as JSON, in the layouts that pandas, R and JavaScript save."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from reinstate.data.cells import flatten, map_distinct, text
from reinstate.data.delimited import LINE_END
from reinstate.data.files import read_text, unreadable_as
from reinstate.data.long_table import require_few_rows
from reinstate.errors import DataError

# These hold a record a line.
LINES = (".jsonl", ".ndjson")
SUFFIXES = (".json", *LINES)
# Records with different names fill a far larger table than their file, so cells are counted.
CELLS_PER_EVENT = 10


def suffix_of(path: Path) -> str:
    """The ending of a file's name, before any `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_json(path: Path) -> pd.DataFrame:
    """A file's cells as text, indexed by the number of their record from 1."""
    content = read_text(path)
    with unreadable_as(path, "JSON"):
        if suffix_of(path) in LINES:
            value = [json.loads(line) for line in LINE_END.split(content) if line.strip()]
        else:
            value = json.loads(content)
        table = _table(value, path)
        cells = table.apply(lambda column: map_distinct(flatten(column), text))
    return cells.set_axis(pd.RangeIndex(1, len(cells) + 1))


def format_json(table: pd.DataFrame, path: Path) -> str:
    """A table as a record a row, in the layout that the file's ending says."""
    rows = table.astype(object).where(table.notna(), None).to_dict("records")
    records = [json.dumps(row, ensure_ascii=False, default=str) for row in rows]
    if suffix_of(path) in LINES:
        return "\n".join(records) + "\n"
    return "[\n" + ",\n".join(records) + "\n]\n"


def _table(value: Any, path: Path) -> pd.DataFrame:
    """The table in a list of records, in an object that holds one such list, or in columns."""
    if _is_records(value):
        names = {name for record in value for name in record}
        require_few_rows(len(value) * len(names) // CELLS_PER_EVENT, str(path))
        return pd.DataFrame(value, dtype=object)
    if isinstance(value, dict) and value:
        if {"columns", "data"} <= value.keys() and not _is_records(value["data"]):
            return pd.DataFrame(value["data"], columns=value["columns"], dtype=object)
        inner = [each for each in value.values() if _is_records(each)]
        if len(inner) == 1:
            return _table(inner[0], path)
        if not inner and all(isinstance(each, list | dict) for each in value.values()):
            rows = {row for column in value.values() if isinstance(column, dict) for row in column}
            require_few_rows(len(rows) * len(value) // CELLS_PER_EVENT, str(path))
            return pd.DataFrame(value, dtype=object)
    raise DataError(
        f"{path} does not hold one table. Give a list with a record for each event, such as "
        '[{"subject": 1, "list": 1, "trial_type": "study", "position": 1, "item": "cat"}].'
    )


def _is_records(value: Any) -> bool:
    return bool(value) and isinstance(value, list) and all(isinstance(x, dict) for x in value)
