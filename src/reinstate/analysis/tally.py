"""Counting what happened against what could have, for each subject."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from reinstate.data import RecallData
from reinstate.errors import DataError

By = str | Sequence[str] | None
AXES = ("output", "position", "lag")
COUNTS = ("value", "actual", "possible")


class Tally:
    """Actual and possible counts, for each subject and `by` group, over a grid of bins."""

    def __init__(self, data: RecallData, by: By, **axes: np.ndarray) -> None:
        extra = [by] if isinstance(by, str) else list(by or ())
        if taken := [name for name in extra if name in (*AXES, *COUNTS) and name in data.lists]:
            raise DataError(f"The result has a column {taken[0]!r} of its own. Rename yours.")
        columns = pd.DataFrame({name: data.list_column(name) for name in ["subject", *extra]})
        self._group = columns.groupby(list(columns), dropna=False).ngroup().to_numpy()
        self._groups = columns.iloc[np.unique(self._group, return_index=True)[1]]
        self._bins = pd.MultiIndex.from_product(
            [pd.Index(values, name=name) for name, values in axes.items()]
        ).to_frame(index=False)
        self._actual, self._possible = np.zeros((2, len(self._groups) * len(self._bins)), int)

    def add(
        self, lists: np.ndarray, bins: np.ndarray, actual: np.ndarray, possible: np.ndarray
    ) -> None:
        """Count one row for each of `lists`. `actual` and `possible` mark entries of `bins`."""
        cells = self._group[lists, None] * len(self._bins) + bins
        self._actual += np.bincount(cells[actual], minlength=len(self._actual))
        self._possible += np.bincount(cells[possible], minlength=len(self._possible))

    def table(self, measure: str) -> pd.DataFrame:
        """The tidy result, named for plots. Its value is NaN where nothing was possible."""
        group, bin_ = np.divmod(np.arange(len(self._actual)), len(self._bins))
        table = self._groups.iloc[group].reset_index(drop=True)
        table = table.join(self._bins.iloc[bin_].reset_index(drop=True))
        value = self._actual / np.where(self._possible > 0, self._possible, np.nan)
        table = table.assign(value=value, actual=self._actual, possible=self._possible)
        table.attrs["measure"] = measure
        return table
