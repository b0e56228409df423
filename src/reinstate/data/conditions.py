"""Conditions on a column, written as text: `session=1,2`, `group!=old` or `list>2`."""

import operator
import re
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from reinstate.data.cells import is_number, label_key, map_distinct, number, numbers, text
from reinstate.errors import DataError, abridge

COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
CONDITION = re.compile(r"([^=<>]+?)(!=|<=|>=|==|=|<|>)(.*)", re.DOTALL)


class Condition(NamedTuple):
    """A column's name, a sign such as `!=`, and the text after the sign."""

    column: str
    sign: str
    value: str

    @classmethod
    def parse(cls, written: str) -> Self:
        """The condition in some text."""
        parts = CONDITION.fullmatch(written) if isinstance(written, str) else None
        if parts is None:
            raise DataError(
                f"A condition is COLUMN=A,B, COLUMN!=A,B, COLUMN<N or COLUMN>N, not "
                f"{written!r:.60}. In a shell, put quotes around one that has <, > or !."
            )
        column, sign, value = parts.groups()
        return cls(column.strip(), "=" if sign == "==" else sign, value.strip())

    def is_met(self, cells: pd.Series, none_has: str) -> np.ndarray:
        """Whether each cell meets the condition. `none_has` is as in `has_one_of`."""
        if self.sign in COMPARISONS:
            return self._compare(cells)
        is_listed = has_one_of(cells, self.value.split(","), self.column, none_has)
        return is_listed if self.sign == "=" else ~is_listed

    def _compare(self, cells: pd.Series) -> np.ndarray:
        """Whether each cell is below or above the value. A blank cell is neither."""
        words = [cell for cell in [self.value, *cells.dropna().unique()] if not is_number(cell)]
        if words:
            raise DataError(
                f"{self.column}{self.sign}{self.value} compares numbers, and {text(words[0])!r} is "
                "not one. For text, use = or !=."
            )
        return COMPARISONS[self.sign](numbers(cells).to_numpy(), number(self.value))


def has_one_of(cells: pd.Series, wanted: Any, column: str, none_has: str) -> np.ndarray:
    """Whether each cell has the wanted value, or one of several.

    A value that no cell has is refused, in a message that starts with `none_has`.
    """
    labels = map_distinct(cells, label_key)
    if not pd.api.types.is_list_like(wanted):
        wanted = [wanted]
    wanted_labels = list(dict.fromkeys(label_key(value) for value in wanted))
    present = labels.unique().tolist()
    absent = sorted(set(wanted_labels).difference(present), key=wanted_labels.index)
    if absent:
        raise DataError(
            f"{none_has} {column} {absent[0]!r}. The values are {abridge(present, 10)}."
        )
    return labels.isin(wanted_labels).to_numpy()
