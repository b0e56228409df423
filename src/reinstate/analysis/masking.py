"""The one account of which responses count, and of what else could have been recalled."""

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
        earlier: the response before that, alike.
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
        """Some of them."""
        return Choices(*(field[keep] for field in self))


def choices(data: RecallData, *, after: int = 0) -> Iterator[Choices]:
    """Walk through all lists together, one response at a time.

    Only recalls that directly follow `after` correct ones are given: 1 gives the transitions.
    """
    available = data.first_presentations
    output, run = np.zeros((2, len(data)), dtype=int)
    previous = earlier = np.full(len(data), -1)
    for column, correct in enumerate(data.correct.T):
        items, lists = data.recalls[:, column] - 1, np.flatnonzero(correct & (run >= after))
        yield Choices(
            lists,
            np.full(len(lists), column),
            *(field[lists] for field in (output, items, previous, earlier, available)),
        )
        available[correct, items[correct]] = False
        output, run = output + correct, (run + 1) * correct
        previous, earlier = np.where(correct, items, -1), previous
