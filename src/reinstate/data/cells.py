"""What the cells of a table mean: labels, words and numbers."""

import json
import math
import re
import unicodedata
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from reinstate.errors import DataError

# Only text that an integer writes back unchanged: the id 007 is not the id 7.
PLAIN_INTEGER = re.compile(r"(0|-?[1-9]\d{0,17})(\.0+)?", re.ASCII)
PLAIN_NUMBER = re.compile(r"[+-]?((0|[1-9]\d{0,14})(\.\d*)?|\.\d+)([eE][+-]\d+)?", re.ASCII)
# As NumPy, MATLAB and R save numbers in text.
SCIENTIFIC = re.compile(r"-?\d(\.\d+)?[eE][+-]\d\d", re.ASCII)
# Not 1,234, which may as well be over a thousand.
DECIMAL_COMMA = re.compile(r"(?![+-]?[1-9]\d{0,2},\d{3}$)[+-]?\d+,\d+([eE][+-]?\d+)?", re.ASCII)
# Soft hyphens and zero-width spaces, which come along when text is pasted.
INVISIBLE = dict.fromkeys([0xAD, 0x200B, 0x2060, 0xFEFF])
NO_NUMBER = {"", "NA", "N/A", "n/a", "NaN", "nan", "#N/A"}
CONTAINERS = (list, tuple, set, dict, np.ndarray)


def map_distinct(
    column: pd.Series, function: Callable[[Any], Any], dtype: Any = object
) -> pd.Series:
    """Apply a function once to each distinct cell: a long table repeats few values many times."""
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    mapped = np.fromiter(map(function, distinct.tolist()), dtype=object, count=len(distinct))
    values = pd.Series(mapped, dtype=object).astype(dtype)
    return pd.Series(values.array.take(codes), index=column.index, dtype=values.dtype)


def text(cell: Any) -> str:
    """A cell as it would be typed, without stray spaces. A missing one is empty."""
    if pd.isna(cell):
        return ""
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        return str(int(cell))
    return unicodedata.normalize("NFC", " ".join(str(cell).translate(INVISIBLE).split()))


def word_key(cell: Any) -> str:
    """What two spellings of one word share."""
    return unicodedata.normalize("NFKC", text(cell)).casefold()


def header_name(cell: Any) -> str:
    """What spellings of one column name share: `Trial Type` is `trial_type`."""
    return re.sub(r"[ -]", "_", word_key(cell))


def label_key(cell: Any) -> str:
    """What spellings of one id share: 63, "63" and "63.0" are one subject, "063" another."""
    key = word_key(cell)
    if SCIENTIFIC.fullmatch(key):
        key = text(float(key))
    plain = PLAIN_INTEGER.fullmatch(key)
    return plain[1] if plain else text(cell)


def number_key(cell: Any) -> str:
    """As `label_key`, for ids whose leading zeros mean nothing: word 007 is word 7."""
    key = label_key(cell)
    if key.isdecimal():
        return key.lstrip("0") or "0"
    return key


def labels(column: pd.Series) -> pd.Series:
    """Ids, as integers if all of them are plain integers and as text otherwise."""
    plain = all(PLAIN_INTEGER.fullmatch(label_key(cell)) for cell in column.unique().tolist())
    return map_distinct(column, label_key, "int64" if plain else "str")


def number(cell: Any) -> float:
    """A cell as a number, or NaN if it is not one."""
    if isinstance(cell, str) and DECIMAL_COMMA.fullmatch(cell.strip()):
        cell = cell.replace(",", ".")
    try:
        return float(cell)
    except (TypeError, ValueError):
        return np.nan


def is_number(cell: Any) -> bool:
    """Whether a cell is a finite number. The words `nan` and `infinity` are not."""
    return math.isfinite(number(cell))


def numbers(column: pd.Series) -> pd.Series:
    """A column as numbers, with NaN where a cell is not one."""
    return map_distinct(column, number, float)


def flatten(column: pd.Series) -> pd.Series:
    """The column as text if any cell holds several values, such as a colour's [255, 0, 0].

    Such cells become JSON, which every format can store. Any other column is returned as it is.
    """
    if column.dtype != object and not isinstance(column.dtype, pd.ArrowDtype):
        return column
    cells = column.tolist()
    if not any(issubclass(kind, CONTAINERS) for kind in set(map(type, cells))):
        return column
    texts = [_as_json(cell) if isinstance(cell, CONTAINERS) else text(cell) for cell in cells]
    return pd.Series([each or None for each in texts], index=column.index, dtype="str")


def _as_json(cell: Any) -> str:
    def convert(value: Any) -> Any:
        if isinstance(value, np.ndarray | np.generic):
            return value.tolist()
        return sorted(value, key=str) if isinstance(value, set) else str(value)

    return json.dumps(cell, ensure_ascii=False, default=convert)


def numbers_or_text(column: pd.Series) -> pd.Series:
    """Cells from a file: numbers if every filled cell is plainly one, and text otherwise."""
    distinct = {cell.strip() for cell in column.unique().tolist()}
    if all(map(PLAIN_INTEGER.fullmatch, distinct)):
        return map_distinct(column, lambda cell: int(cell.partition(".")[0]), "int64")
    if all(PLAIN_NUMBER.fullmatch(x) or DECIMAL_COMMA.fullmatch(x) for x in distinct - NO_NUMBER):
        return numbers(column)
    return map_distinct(column, lambda cell: cell.strip() or None, "str")


def tidy_table(table: pd.DataFrame, known: tuple[str, ...], source: str) -> pd.DataFrame:
    """Give the `known` columns their usual spelling, and leave out rows that hold nothing."""
    names = [
        header_name(name) if header_name(name) in known else text(name) or f"column_{place}"
        for place, name in enumerate(table.columns, 1)
    ]
    if twice := [name for name in names if names.count(name) > 1]:
        raise DataError(f"{source}: two columns are named {twice[0]!r}. Rename or remove one.")
    table = table.set_axis(names, axis=1)
    for name, column in table.items():
        if (flat := flatten(column)) is not column:
            table[name] = flat
    blank = np.arange(len(table))
    for _, column in table.items():
        blank = blank[map_distinct(column.iloc[blank], lambda cell: not text(cell), bool)]
    return table.iloc[np.delete(np.arange(len(table)), blank)] if len(blank) else table
