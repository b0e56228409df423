"""The one account of which responses count, and of what else could have been recalled."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from reinstate.data import RecallData


class Choices(NamedTuple):
    """Correct recalls, at most one from each list. Items are serial positions from 0.

    Attributes:
        lists: the list of each recall.
        output: how many correct recalls came before it.
        item: what was recalled.
        previous: the response just before, or -1 if that was none, a repeat or an intrusion.
        available: (recalls, longest list) the items not yet recalled, `item` among them.
    """

    lists: np.ndarray
    output: np.ndarray
    item: np.ndarray
    previous: np.ndarray
    available: np.ndarray


def choices(data: RecallData) -> Iterator[Choices]:
    """Walk through all lists together, one response at a time."""
    available = data.first_presentations
    output = np.zeros(len(data), dtype=int)
    previous = np.full(len(data), -1)
    for responses, correct in zip(data.recalls.T, data.correct.T, strict=True):
        lists = np.flatnonzero(correct)
        item = responses[lists] - 1
        yield Choices(lists, output[lists], item, previous[lists], available[lists])
        available[lists, item] = False
        output[lists] += 1
        previous = np.where(correct, responses - 1, -1)


def transitions(data: RecallData) -> Iterator[Choices]:
    """The choices that directly follow another correct recall."""
    for step in choices(data):
        counts = step.previous >= 0
        yield Choices(*(field[counts] for field in step))
