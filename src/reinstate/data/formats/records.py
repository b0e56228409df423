"""Tables as JSON, in the layouts that pandas, R and JavaScript save."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from reinstate.data import suffixes
from reinstate.data.cells import flatten, map_distinct, stored_text
from reinstate.data.files import read_text, unreadable_as
from reinstate.data.json_text import parse_json_values
from reinstate.data.long_table import require_few_rows
from reinstate.errors import DataError, abridge

# Records with different names fill a far larger table than their file, so cells are counted.
CELLS_PER_EVENT = 10
# The column that numbers the lists of records, in a file that has several.
PART = "json_part"
STARTS_AS_RECORDS = re.compile(rb'(\xef\xbb\xbf)?[\s\[]*\{\s*"')


def is_json(path: Path) -> bool:
    """Whether a file is JSON by its name, or is a `.txt` file of records, as JATOS saves them."""
    if path.suffix.lower() != ".txt" or not path.is_file():
        return suffixes.before_gz(path) in suffixes.JSON
    with path.open("rb") as file:
        return STARTS_AS_RECORDS.match(file.read(100)) is not None


def read_json(path: Path, notes: list[str]) -> pd.DataFrame:
    """A file's cells as text, indexed by the number of their record from 1."""
    content = read_text(path, notes)
    with unreadable_as(path, "JSON"):
        values = parse_json_values(content, str(path))
        is_one_value = len(values) == 1 and suffixes.before_gz(path) not in suffixes.JSON_LINES
        value = values[0] if is_one_value else values
        table = _table(value, path)
        cells = table.apply(lambda column: map_distinct(flatten(column), stored_text))
    return cells.set_axis(pd.RangeIndex(1, len(cells) + 1))


def _table(value: Any, path: Path) -> pd.DataFrame:
    """The table in a list of records, in an object that holds one such list, or in columns."""
    if isinstance(value, list) and value and all(map(_is_records, value)):
        value = [{PART: number, "records": records} for number, records in enumerate(value, 1)]
    if _is_records(value):
        value = _inner_records(value, path)
        names = set().union(*value)
        require_few_rows(len(value) * len(names) // CELLS_PER_EVENT, str(path))
        return pd.DataFrame(value, dtype=object)
    if isinstance(value, dict) and value:
        if {"columns", "data"} <= value.keys() and not _is_records(value["data"]):
            return pd.DataFrame(value["data"], columns=value["columns"], dtype=object)
        inner = [each for each in value.values() if _is_records(each)]
        if len(inner) == 1:
            # In pandas' layout `table`, what is beside the records only describes them.
            return _table(inner[0] if "schema" in value else [value], path)
        if not inner and all(isinstance(each, list | dict) for each in value.values()):
            indexed_columns = [column for column in value.values() if isinstance(column, dict)]
            rows = set().union(*indexed_columns)
            require_few_rows(len(rows) * len(value) // CELLS_PER_EVENT, str(path))
            return pd.DataFrame(value, dtype=object)
    if isinstance(value, dict):
        found = f"an object with the names {abridge(value, 15)}"
    else:
        found = f"{value!r:.60}"
    raise DataError(
        f"{path} does not hold one table, but {found}. Give a list with a record for each event, "
        'such as [{"subject": 1, "list": 1, "trial_type": "study", "position": 1, "item": "cat"}].'
    )


def _inner_records(records: list[dict], path: Path) -> list[dict]:
    """The records inside records such as {"subject": 1, "trials": [...]}, or else these records.

    Each inner record gains the single values that were beside it, such as the subject.
    """
    holders = [name for name, value in records[0].items() if _is_records(value)]
    is_event = "item" in records[0] or "trial_type" in records[0]
    if is_event or len(holders) != 1:
        return records
    holder = holders[0]
    if not all(_is_records(record.get(holder)) for record in records):
        return records
    cells = sum(len(record) * len(record[holder]) for record in records)
    require_few_rows(cells // CELLS_PER_EVENT, str(path))
    inner_records = []
    for record in records:
        beside = {name: each for name, each in record.items() if not isinstance(each, list | dict)}
        inner_records += [beside | inner for inner in record[holder]]
    return inner_records


def _is_records(value: Any) -> bool:
    """Whether a JSON value is a list of one or more objects."""
    if not isinstance(value, list) or not value:
        return False
    return all(isinstance(record, dict) for record in value)
