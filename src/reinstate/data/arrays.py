"""Study lists and recalls as padded arrays of item codes, and what follows from those alone."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

INTRUSION = -1


@dataclass(frozen=True, eq=False, repr=False)
class RecallArrays:
    """The arrays of a `RecallData`, which describes them.

    They never change, so what is derived from them is worked out once. Callers get a copy.
    """

    presented: np.ndarray
    recalls: np.ndarray

    def __post_init__(self) -> None:
        self.presented.flags.writeable = False
        self.recalls.flags.writeable = False

    def __len__(self) -> int:
        return len(self.presented)

    @property
    def list_lengths(self) -> np.ndarray:
        """The number of study events in each list."""
        return self._list_lengths.copy()

    @cached_property
    def _list_lengths(self) -> np.ndarray:
        return np.count_nonzero(self.presented, axis=1)

    @property
    def response_counts(self) -> np.ndarray:
        """The number of responses to each list, repeats and intrusions included."""
        return self._response_counts.copy()

    @cached_property
    def _response_counts(self) -> np.ndarray:
        return np.count_nonzero(self.recalls, axis=1)

    @property
    def first_presentations(self) -> np.ndarray:
        """Shaped like `presented`: whether a serial position presents a new item."""
        return self.presented == np.arange(1, self.presented.shape[1] + 1)

    @property
    def has_repeats(self) -> bool:
        """Whether any list presents an item twice."""
        return bool((self.first_presentations != (self.presented > 0)).any())

    @property
    def correct(self) -> np.ndarray:
        """Shaped like `recalls`: whether a response is the first recall of a studied item."""
        return self._correct.copy()

    @cached_property
    def _correct(self) -> np.ndarray:
        lists = np.arange(len(self))
        already_recalled = np.zeros((len(self), self.presented.shape[1] + 1), dtype=bool)
        # Padding and intrusions both get the code 0, which is never correct.
        codes = self.recalls.clip(0)
        already_recalled[:, 0] = True
        correct = np.empty(self.recalls.shape, dtype=bool)
        for output_position, items in enumerate(codes.T):
            correct[:, output_position] = ~already_recalled[lists, items]
            already_recalled[lists, items] = True
        return correct

    def cleaned_recalls(self, *, keep_repeats: bool = False) -> np.ndarray:
        """`recalls` with intrusions and repeats removed. Every row ends in a 0, its stop."""
        keep = self.recalls > 0 if keep_repeats else self._correct
        return pad(self.recalls[keep], keep.sum(axis=1), spare=1)

    def error_counts(self) -> dict[str, int]:
        """How many responses are repeats, and how many are intrusions."""
        return {
            "repeats": int((self.recalls > 0).sum() - self._correct.sum()),
            "intrusions": int((self.recalls == INTRUSION).sum()),
        }


def pad(values: np.ndarray, lengths: np.ndarray, *, spare: int = 0) -> np.ndarray:
    """The values in rows of the given lengths, padded with 0, with `spare` more columns of 0.

    The values [5, 6, 7] with the lengths [2, 1] give [[5, 6], [7, 0]].
    """
    filled = np.arange(lengths.max() + spare) < lengths[:, None]
    padded = np.zeros(filled.shape, dtype=values.dtype)
    padded[filled] = values
    return padded


def through_stop(recalls: np.ndarray) -> np.ndarray:
    """Which entries of padded recalls are events: each row's recalls, and its first 0."""
    return np.arange(recalls.shape[1]) <= np.count_nonzero(recalls, axis=1)[:, None]
