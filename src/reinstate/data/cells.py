"""What the cells of a table mean: labels, words and numbers."""

import json
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable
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
    """The column with a function applied to each cell.

    The function is called once for each distinct value, since a long table repeats few values.
    """
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    mapped = np.fromiter(map(function, distinct.tolist()), dtype=object, count=len(distinct))
    values = pd.Series(mapped, dtype=object).astype(dtype)
    return pd.Series(values.array.take(codes), index=column.index, dtype=values.dtype)


def text(cell: Any) -> str:
    """A cell as text, without stray spaces. A missing cell gives "", and 3.0 gives "3"."""
    if pd.isna(cell):
        return ""
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        return str(int(cell))
    return unicodedata.normalize("NFC", " ".join(str(cell).translate(INVISIBLE).split()))


def stored_text(cell: Any) -> str:
    """A spreadsheet's or JSON's cell as a CSV file would have it, with its line breaks."""
    return cell.strip() if isinstance(cell, str) else text(cell)


def word_key(cell: Any) -> str:
    """A word in one standard spelling, so that `Cat`, `CAT` and `cat` compare as equal."""
    return unicodedata.normalize("NFKC", text(cell)).casefold()


def header_name(cell: Any) -> str:
    """A column's name in one standard spelling: `Trial Type` gives `trial_type`."""
    return re.sub(r"[ -]", "_", word_key(cell))


def count_known_names(cells: Iterable[Any], known: Collection[str]) -> int:
    """How many of the known column names a row has. The header is the row with the most."""
    return len({header_name(cell) for cell in cells}.intersection(known))


def label_key(cell: Any) -> str:
    """An id in one standard spelling: 63, "63" and "63.0" give "63", and "063" stays as it is."""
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
    if isinstance(cell, str) and "," in cell and DECIMAL_COMMA.fullmatch(cell.strip()):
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
    """A cell that holds several values as JSON text. A set becomes a sorted list."""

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
    filled = distinct - NO_NUMBER
    if all(PLAIN_NUMBER.fullmatch(cell) or DECIMAL_COMMA.fullmatch(cell) for cell in filled):
        return numbers(column)
    return map_distinct(column, lambda cell: cell.strip() or None, "str")


def tidy_table(table: pd.DataFrame, known: tuple[str, ...], source: str) -> pd.DataFrame:
    """The table with the usual spelling of the `known` column names, and without blank rows."""
    names = []
    for column_number, name in enumerate(table.columns, 1):
        if header_name(name) in known:
            names.append(header_name(name))
        else:
            names.append(text(name) or f"column_{column_number}")
    for name, count in Counter(names).items():
        if count > 1:
            raise DataError(f"{source}: two columns are named {name!r}. Rename or remove one.")

    table = table.set_axis(names, axis=1)
    for label, column in table.items():
        flat = flatten(column)
        if flat is not column:
            table[label] = flat
    return _without_blank_rows(table)


def _without_blank_rows(table: pd.DataFrame) -> pd.DataFrame:
    """The rows that have something in at least one cell."""
    all_rows = np.arange(len(table))
    blank_rows = all_rows
    # Each column is searched only in the rows that are blank so far, which are soon none.
    for _, column in table.items():
        is_blank = map_distinct(column.iloc[blank_rows], lambda cell: not text(cell), bool)
        blank_rows = blank_rows[is_blank]
    if len(blank_rows) == 0:
        return table
    return table.iloc[np.delete(all_rows, blank_rows)]
