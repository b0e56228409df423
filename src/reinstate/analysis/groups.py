"""What `by=` means: the group of each list, studied item and response."""

from collections.abc import Sequence
from functools import reduce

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
        names = list(dict.fromkeys(["subject", *([by] if isinstance(by, str) else by or ())]))
        self._data, self._levels = data, {name: data.level(name) for name in names}
        values, grids = {}, {}
        for name, level in self._levels.items():
            column = data.list_column(name) if level == "list" else data.event_column(name)
            codes, distinct = pd.factorize(column, sort=True)
            values[name] = pd.Series(distinct)
            grids[name] = self._grid(codes, level) % (len(distinct) + 1)
        whole = [grid for name, grid in grids.items() if self._levels[name] == "list"]
        self.of_lists = _numbered(whole)[0][:, 0]
        self._grid_of_groups, first = _numbered(list(grids.values()))
        shape = self._grid_of_groups.shape
        self.table = pd.DataFrame(
            {
                name: values[name].reindex(np.broadcast_to(grid, shape).flat[first]).array
                for name, grid in grids.items()
            }
        )
        self._owner = self.of_lists[first // shape[1]]

    @property
    def of_whole_lists(self) -> bool:
        """Whether no column changes within a list."""
        return self._grid_of_groups.shape[1] == 1

    @property
    def list_counts(self) -> np.ndarray:
        """For each group, the number of lists that its events could have come from."""
        return np.bincount(self.of_lists)[self._owner]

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
        """(transitions, 1) the group of the recall that each leaves."""
        return self.of_responses(step.lists, step.response - 1)[:, None]

    def refuse(self, level: str, reason: str) -> None:
        """Raise if a column is of this level."""
        if names := [name for name, each in self._levels.items() if each == level]:
            raise DataError(f"{names[0]!r} is a column that {reason}. Group by another.")

    def _grid(self, codes: np.ndarray, level: str) -> np.ndarray:
        """A column a list, or one for each study event and then each response. -1 is no value."""
        data = self._data
        if level == "list":
            return codes[:, None]
        studied = data.study_grid(codes + 1) - 1
        if level == "recall":
            return np.hstack([studied, data.recall_grid(codes + 1) - 1])
        named = np.take_along_axis(studied, data.recalls.clip(1) - 1, axis=1)
        return np.hstack([studied, np.where(data.recalls > 0, named, -1)])


def _numbered(grids: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Each distinct combination of codes as a number, in order, and where each first stands."""

    def combine(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        both = left * (right.max() + 1) + right
        return pd.factorize(both.ravel(), sort=True)[0].reshape(both.shape)

    numbers = reduce(combine, grids, np.zeros((1, 1), dtype=int))
    first = np.empty(numbers.max() + 1, dtype=int)
    first[numbers.ravel()] = np.arange(numbers.size)
    return numbers, first
