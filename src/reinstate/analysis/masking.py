"""Which responses count in an analysis, and what else could have been recalled at each."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from reinstate.data import RecallData


class Choices(NamedTuple):
    """Correct recalls, at most one from each list. Items are serial positions from 0.

    Attributes:
        lists: the list of each recall.
        response: its column in `data.recalls`.
        output: how many correct recalls came before it.
        item: what was recalled.
        previous: the response just before, or -1 if that was none, a repeat or an intrusion.
        earlier: the response before `previous`, or -1 in the same cases.
        available: (recalls, longest list) the items not yet recalled, `item` among them.
    """

    lists: np.ndarray
    response: np.ndarray
    output: np.ndarray
    item: np.ndarray
    previous: np.ndarray
    earlier: np.ndarray
    available: np.ndarray

    @property
    def chosen(self) -> np.ndarray:
        """Shaped like `available`: which item was recalled."""
        return self.item[:, None] == np.arange(self.available.shape[1])

    @property
    def lags(self) -> np.ndarray:
        """Shaped like `available`: each item's lag from the previous recall."""
        return np.arange(self.available.shape[1]) - self.previous[:, None]

    def where(self, keep: np.ndarray) -> "Choices":
        """The recalls for which `keep` is true."""
        return Choices(*(field[keep] for field in self))


def choices(data: RecallData, *, after: int = 0, any_order: bool = False) -> Iterator[Choices]:
    """The correct recalls of all lists, with one `Choices` for each column of `data.recalls`.

    Only recalls that directly follow `after` correct ones are given: 1 gives the transitions.
    Data without the order of recall are refused, unless `any_order` would give the same result.
    """
    if not any_order:
        data.require_order("this measure")
    available = data.first_presentations
    correct_so_far = np.zeros(len(data), dtype=int)
    correct_in_a_row = np.zeros(len(data), dtype=int)
    previous = np.full(len(data), -1)
    earlier = np.full(len(data), -1)
    for column, correct in enumerate(data.correct.T):
        items = data.recalls[:, column] - 1
        lists = np.flatnonzero(correct & (correct_in_a_row >= after))
        yield Choices(
            lists=lists,
            response=np.full(len(lists), column),
            output=correct_so_far[lists],
            item=items[lists],
            previous=previous[lists],
            earlier=earlier[lists],
            available=available[lists],
        )
        available[correct, items[correct]] = False
        correct_so_far += correct
        correct_in_a_row = np.where(correct, correct_in_a_row + 1, 0)
        earlier = previous
        previous = np.where(correct, items, -1)
