"""The data set type, with what acts on a whole data set: describing, selecting and writing it.

It inherits its arrays from `arrays.py` and its columns from `columns.py`. The code that describes
and writes data needs only those, so it does not import this module.
"""

import hashlib
import html
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from reinstate.data.arrays import INTRUSION, pad, through_stop
from reinstate.data.columns import RecallColumns
from reinstate.data.conditions import Condition, has_one_of
from reinstate.data.description import counted, describe_unusual_lists, size_in_words
from reinstate.data.files import PathLike
from reinstate.data.write import write
from reinstate.errors import DataError

__all__ = ["INTRUSION", "RecallData", "counted", "pad", "through_stop"]


@dataclass(frozen=True, eq=False, repr=False)
class RecallData(RecallColumns):
    """Free-recall lists, checked and immutable. Make one with `reinstate.read`.

    An item's code is the serial position, from 1, at which its list first presented it.

    Attributes:
        presented: (lists, longest list) item codes in study order, padded with 0.
        recalls: (lists, longest recall + 1) item codes in recall order, padded with 0.
            Repeats are kept, and an intrusion is -1.
        source: where the data came from, for messages.
        notes: what reading left out or had to assume.
        corrections: what `spelling=True` made of each intrusion that is close to a list word.
    """

    notes: tuple[str, ...] = ()
    corrections: pd.DataFrame | None = None
    # The data that these lists were selected from, and which of its lists they are.
    _selected_from: "tuple[RecallData, np.ndarray] | None" = None

    def __reduce__(self) -> tuple:
        """For sending to a worker: these lists, and their subjects' others as their history."""
        whole, among = self.unselected
        of_subjects = np.isin(whole.subject_index, whole.subject_index[among])
        if of_subjects.sum() > len(self):
            chosen = np.isin(np.flatnonzero(of_subjects), among)
            return RecallData.select, (whole.select(of_subjects), chosen)
        events = self._events
        return type(self), (self.presented, self.recalls, self.source, self._lists, events.copy)

    def __repr__(self) -> str:
        return f"<RecallData: {self.summary()}>"

    def _repr_html_(self) -> str:
        description = html.escape(f"{self.source}: {self.describe()}")
        return f"<pre>{description}</pre>"

    def summary(self) -> str:
        """One line with the numbers of subjects, lists, items, responses and errors."""
        return size_in_words(self)

    def describe(self) -> str:
        """Lines of text: the summary, then what reading left out, then the unusual lists."""
        return "\n".join([self.summary(), *self.notes, *describe_unusual_lists(self)])

    def write(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write `.csv` or `.tsv` (gzipped if `.gz` follows), `.json`, `.parquet` or `.h5`."""
        write(self, path, overwrite=overwrite)

    def fingerprint(self) -> str:
        """A hash of who studied which words, and recalled which of them."""
        digest = hashlib.sha256(self.keys.to_csv(index=False, lineterminator="\n").encode())
        for codes in (self.presented, self.recalls):
            digest.update(repr(codes.shape).encode())
            digest.update(codes.astype("<i4").tobytes())
        digest.update("\n".join(self.words.ravel().tolist()).encode())
        return digest.hexdigest()

    @property
    def unselected(self) -> "tuple[RecallData, np.ndarray]":
        """The data as they were before any `select`, and the indices of these lists in them."""
        if self._selected_from is None:
            return self, np.arange(len(self))
        return self._selected_from

    def select(self, trial_mask: ArrayLike | None = None, /, **values: Any) -> "RecallData":
        """The lists where `trial_mask` is true and each named column has a given value.

        `data.select(session=[2, 3], condition="delay")`; `data.select(data.lists["list"] > 2)`.
        """
        keep = np.ones(len(self), dtype=bool) if trial_mask is None else np.array(trial_mask)
        if keep.dtype != bool or keep.shape != (len(self),):
            raise DataError(
                f"A trial mask needs one True or False for each of the {len(self)} rows of "
                f"data.lists. This one holds {keep.dtype} values in the shape {keep.shape}."
            )
        for name, wanted in values.items():
            keep &= has_one_of(self.list_column(name), wanted, name, f"{self.source}: no list has")
        if not keep.any():
            raise DataError(f"{self.source}: no list meets the selection. Loosen it.")

        def make_events() -> pd.DataFrame:
            keep_row = np.repeat(keep, self.list_lengths + self.response_counts)
            return self._events[keep_row].reset_index(drop=True)

        all_data, indices = self.unselected
        return RecallData(
            presented=self.presented[keep, : self.list_lengths[keep].max()],
            recalls=self.recalls[keep, : self.response_counts[keep].max() + 1],
            source=self.source,
            _lists=self._lists[keep].reset_index(drop=True),
            _make_events=make_events,
            notes=self.notes,
            _selected_from=(all_data, indices[keep]),
        )

    def where(self, *conditions: str) -> "RecallData":
        """The lists that meet every condition, as in `data.where("list>2", "group!=old,other")`."""
        keep = np.ones(len(self), dtype=bool)
        for condition in map(Condition.parse, conditions):
            cells = self.list_column(condition.column)
            keep &= condition.is_met(cells, f"{self.source}: no list has")
        return self.select(keep)
