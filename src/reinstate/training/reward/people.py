"""People's recalls as something to pre-train on: their order is kept, and their words are not."""

from typing import NamedTuple

import numpy as np

from reinstate.data import RecallData
from reinstate.errors import DataError


class Recalls(NamedTuple):
    """Lists without their words.

    Attributes:
        lengths: the number of words in each list.
        events: (lists, longest list + 1) the serial positions recalled, then 0 for the stop.
    """

    lengths: np.ndarray
    events: np.ndarray


def recalls_of_people(data: RecallData) -> Recalls:
    """The correct recalls of each list, in order. Repeats and intrusions are left out."""
    data.require_order("pre-training on people")
    if data.has_repeats:
        raise DataError(
            f"{data.source} has lists that present a word twice, and the lists of training by "
            "reward do not. Select other lists to pre-train on."
        )
    correct = data.correct
    if not correct.any():
        raise DataError(f"{data.source} has no correct recall to pre-train on. Give other data.")
    events = np.zeros((len(data), data.presented.shape[1] + 1), np.int32)
    lists, _ = np.nonzero(correct)
    output_positions = correct.cumsum(axis=1)[correct] - 1
    events[lists, output_positions] = data.recalls[correct]
    return Recalls(data.list_lengths.astype(np.int32), events)


def serial_recall(length: int) -> Recalls:
    """One list, recalled whole and in order."""
    events = np.append(np.arange(1, length + 1), 0)
    return Recalls(np.array([length], np.int32), events[None].astype(np.int32))
