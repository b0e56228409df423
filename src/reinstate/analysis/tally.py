"""Counting what happened against what could have, for each subject."""

import math

import numpy as np
import pandas as pd

from reinstate.analysis.groups import By, Groups
from reinstate.data import RecallData
from reinstate.errors import DataError

# A curve runs along the last of these that it has.
AXES = ("previous", "output", "position", "lag", "list_lag", "similarity")
COUNTS = ("value", "actual", "possible")
EXTRAS = ("per_list", "baseline", "p")
MOST_ROWS = 50_000_000


class Tally:
    """Actual and possible counts, for each subject and `by` group, over a grid of bins."""

    def __init__(self, data: RecallData, by: By, **axes: np.ndarray) -> None:
        self.groups = Groups(data, by)
        if taken := [
            name for name in self.groups.table if name in (*AXES, *axes, *COUNTS, *EXTRAS)
        ]:
            raise DataError(f"Results have a column {taken[0]!r} of their own. Rename yours.")
        self._axes, self._bins = axes, math.prod(map(len, axes.values()))
        if (rows := len(self.groups.table) * self._bins) > MOST_ROWS:
            raise DataError(
                f"The result would have {rows:,} rows, and the limit is {MOST_ROWS:,}. Group by a "
                "column with fewer values, or select fewer subjects."
            )
        self._actual, self._possible = np.zeros(rows), np.zeros(rows, dtype=int)
        self._scored = False

    def count(
        self, groups: np.ndarray, bins: np.ndarray | int, actual: np.ndarray, possible: np.ndarray
    ) -> None:
        """`actual` and `possible` mark entries of the groups and bins, which are broadcast."""
        cells = np.broadcast_to(groups * self._bins + bins, possible.shape)
        np.add.at(self._actual, cells[actual], 1.0)
        np.add.at(self._possible, cells[possible], 1)

    def score(self, groups: np.ndarray, bins: np.ndarray | int, scores: np.ndarray) -> None:
        """For a mean: `actual` sums the scores that are not NaN, and `possible` counts them."""
        known, self._scored = ~np.isnan(scores), True
        cells = (groups * self._bins + bins)[known]
        np.add.at(self._actual, cells, scores[known].astype(float))
        np.add.at(self._possible, cells, 1)

    @property
    def values(self) -> np.ndarray:
        """For each group and bin, `actual / possible`, or NaN where nothing was possible."""
        return self._actual / np.where(self._possible > 0, self._possible, np.nan)

    @property
    def per_list(self) -> np.ndarray:
        """For each group and bin, `actual` over the number of lists."""
        return self._actual / self.groups.list_counts.repeat(self._bins)

    def table(self, measure: str, **extras: np.ndarray) -> pd.DataFrame:
        """The tidy result, named for plots."""
        shape = (len(self.groups.table), *map(len, self._axes.values()))
        group, *places = np.unravel_index(np.arange(len(self._actual)), shape)
        bins = {name: axis[at] for (name, axis), at in zip(self._axes.items(), places, strict=True)}
        actual = self._actual if self._scored else self._actual.astype(int)
        table = self.groups.table.iloc[group].reset_index(drop=True)
        table = table.assign(
            **bins, value=self.values, actual=actual, possible=self._possible, **extras
        )
        if not self.groups.of_whole_lists:
            # Padding and intrusions make groups that nothing may ever be counted in.
            table = table[(np.bincount(group, self._possible) > 0)[group]].reset_index(drop=True)
        table.attrs["measure"] = measure
        return table
