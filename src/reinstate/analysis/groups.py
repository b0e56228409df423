"""What `by=` means: the group of each list, studied item and response."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from reinstate.analysis.masking import Choices
from reinstate.data import RecallData
from reinstate.errors import DataError

By = str | Sequence[str] | None


class Groups:
    """A group is a subject with one value of each `by` column.

    A response has its own value of a column that only recall rows have. Of any other column it
    has the value of the item that it names, and an intrusion has none.

    Attributes:
        table: a row a group, in order.
        of_lists: each list's group by those columns alone that are the same throughout a list.
    """

    def __init__(self, data: RecallData, by: By) -> None:
        self._data = data
        self._levels = {name: data.level(name) for name in _column_names(by)}
        values = {}
        grids = {}
        for name, level in self._levels.items():
            column = data.list_column(name) if level == "list" else data.event_column(name)
            codes, distinct = pd.factorize(column, sort=True)
            values[name] = pd.Series(distinct)
            grid = self._grid(codes, level)
            # Having no value is a group too, which comes after the others.
            grids[name] = np.where(grid < 0, len(distinct), grid)

        list_grids = [grid for name, grid in grids.items() if self._levels[name] == "list"]
        self.of_lists = _number_combinations(list_grids)[:, 0]
        self._grid_of_groups = _number_combinations(list(grids.values()))

        # Any one cell of a group has the group's values.
        shape = self._grid_of_groups.shape
        cell_of_group = np.empty(self._grid_of_groups.max() + 1, dtype=int)
        cell_of_group[self._grid_of_groups.ravel()] = np.arange(self._grid_of_groups.size)
        rows, columns = np.unravel_index(cell_of_group, shape)
        table = {}
        for name, grid in grids.items():
            group_codes = np.broadcast_to(grid, shape)[rows, columns]
            table[name] = values[name].reindex(group_codes).array
        self.table = pd.DataFrame(table)
        self._list_group_of_group = self.of_lists[rows]

    @property
    def of_whole_lists(self) -> bool:
        """Whether no column changes within a list."""
        return self._grid_of_groups.shape[1] == 1

    @property
    def list_counts(self) -> np.ndarray:
        """For each group, the number of lists that its events could have come from."""
        return np.bincount(self.of_lists)[self._list_group_of_group]

    def of_items(self, lists: np.ndarray) -> np.ndarray:
        """(lists, positions) the groups of the studied items."""
        self.refuse("recall", "only recall rows have, and this measure is of studied items")
        return self._grid_of_groups[lists, : self._data.presented.shape[1]]

    def of_responses(self, lists: np.ndarray, responses: np.ndarray) -> np.ndarray:
        """The groups of these entries of `data.recalls`. Entry -1 is the lack of a response."""
        if self.of_whole_lists:
            return self._grid_of_groups[lists, 0]
        columns = np.where(responses < 0, -1, self._data.presented.shape[1] + responses)
        return self._grid_of_groups[lists, columns]

    def of_choices(self, step: Choices) -> np.ndarray:
        """The group that each available item would be in, if it were the one recalled."""
        if "recall" not in self._levels.values():
            return self.of_items(step.lists)
        self.refuse("study", "changes among studied items, beside one that only recall rows have")
        return self.of_responses(step.lists, step.response)[:, None]

    def of_transitions(self, step: Choices) -> np.ndarray:
        """(transitions, 1) the group of the recall that each transition starts from."""
        return self.of_responses(step.lists, step.response - 1)[:, None]

    def refuse(self, level: str, reason: str) -> None:
        """Raise if any `by` column is of this level: "list", "study" or "recall"."""
        for name, column_level in self._levels.items():
            if column_level == level:
                raise DataError(f"{name!r} is a column that {reason}. Group by another.")

    def _grid(self, codes: np.ndarray, level: str) -> np.ndarray:
        """A column's codes with a row for each list, and -1 where there is no value.

        A column of whole lists gives one code a row. Any other gives a code for each serial
        position, and then one for each response.
        """
        data = self._data
        if level == "list":
            return codes[:, None]
        studied = data.study_grid(codes + 1) - 1
        if level == "recall":
            return np.hstack([studied, data.recall_grid(codes + 1) - 1])
        of_recalled_item = np.take_along_axis(studied, data.recalls.clip(1) - 1, axis=1)
        return np.hstack([studied, np.where(data.recalls > 0, of_recalled_item, -1)])


def _column_names(by: By) -> list[str]:
    """`subject` and the `by` columns, each once."""
    names = ["subject"]
    if isinstance(by, str):
        names.append(by)
    elif by:
        names.extend(by)
    return list(dict.fromkeys(names))


def _number_combinations(grids: list[np.ndarray]) -> np.ndarray:
    """For each cell, a number from 0 for its combination of the grids' codes, in sorted order."""
    numbers = np.zeros((1, 1), dtype=int)
    for grid in grids:
        combined = numbers * (grid.max() + 1) + grid
        # Numbering afresh after each grid keeps the numbers small.
        flat_numbers, _ = pd.factorize(combined.ravel(), sort=True)
        numbers = flat_numbers.reshape(combined.shape)
    return numbers
