"""The one data set type: a table at the edges, padded arrays inside."""

import hashlib
import html
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from reinstate.data.cells import header_name, label_key, map_distinct, numbers, word_key
from reinstate.data.files import PathLike
from reinstate.data.oddities import odd_lists
from reinstate.errors import DataError, abridge, suggest

INTRUSION = -1
# The word of an intrusion whose word was not recorded.
UNIDENTIFIED = "?"
LIST_KEYS = ("subject", "session", "list")
EVENT_COLUMNS = ("trial_type", "position", "item")


@dataclass(frozen=True, eq=False, repr=False)
class RecallData:
    """Free-recall lists, checked and immutable. Make one with `reinstate.read`.

    An item's code is the serial position, from 1, at which its list first presented it.

    Attributes:
        presented: (lists, longest list) item codes in study order, padded with 0.
        recalls: (lists, longest recall + 1) item codes in recall order, padded with 0.
            Repeats are kept, and an intrusion is -1.
        source: where the data came from, for messages.
        notes: what reading left out or had to assume.
    """

    presented: np.ndarray
    recalls: np.ndarray
    source: str
    _lists: pd.DataFrame
    # Called on demand: most simulated lists are analysed without ever becoming rows.
    _make_events: Callable[[], pd.DataFrame]
    notes: tuple[str, ...] = ()
    # The data that these lists were selected from, and which of its lists they are.
    _selected_from: "tuple[RecallData, np.ndarray] | None" = None

    def __post_init__(self) -> None:
        self.presented.flags.writeable = self.recalls.flags.writeable = False

    def __len__(self) -> int:
        return len(self.presented)

    def __reduce__(self) -> tuple:
        """For sending to a worker: these lists alone, and not all that they were selected from."""
        events = self._events
        return type(self), (self.presented, self.recalls, self.source, self._lists, events.copy)

    def __repr__(self) -> str:
        return f"<RecallData: {self.summary()}>"

    @property
    def lists(self) -> pd.DataFrame:
        """One row a list, with every column that describes whole lists."""
        return self._lists.copy(deep=False)

    @property
    def keys(self) -> pd.DataFrame:
        """The columns of `lists` that identify a list."""
        return self._lists[[key for key in LIST_KEYS if key in self._lists]]

    @cached_property
    def _events(self) -> pd.DataFrame:
        return self._make_events()

    def to_frame(self) -> pd.DataFrame:
        """The long table: each list's study rows, then its recall rows, with all columns."""
        return self._events.copy(deep=False)

    def write(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write `.csv` or `.tsv` (gzipped if `.gz` follows), `.json`, `.parquet` or `.h5`."""
        # Imported here because the formats are built on this class.
        from reinstate.data.write import write

        write(self, path, overwrite=overwrite)

    @cached_property
    def _subjects(self) -> tuple[np.ndarray, pd.Index]:
        return pd.factorize(self._lists["subject"])

    @property
    def subjects(self) -> pd.Index:
        """The subjects' ids, in order."""
        return self._subjects[1].rename("subject")

    @property
    def subject_index(self) -> np.ndarray:
        """For each list, where its subject stands in `subjects`."""
        return self._subjects[0].copy()

    @property
    def list_lengths(self) -> np.ndarray:
        """The number of study events in each list."""
        return np.count_nonzero(self.presented, axis=1)

    @property
    def first_presentations(self) -> np.ndarray:
        """(lists, longest list) whether a serial position brings a new item."""
        return self.presented == np.arange(1, self.presented.shape[1] + 1)

    @property
    def has_repeats(self) -> bool:
        """Whether any list presents an item twice."""
        return bool((self.first_presentations != (self.presented > 0)).any())

    @property
    def correct(self) -> np.ndarray:
        """Shaped like `recalls`: whether a response is the first recall of a studied item."""
        rows = np.arange(len(self))
        seen = np.zeros((len(self), self.presented.shape[1] + 1), dtype=bool)
        seen[:, 0] = True
        correct = np.empty(self.recalls.shape, dtype=bool)
        for output, items in enumerate(self.recalls.clip(0).T):
            correct[:, output] = ~seen[rows, items]
            seen[rows, items] = True
        return correct

    def cleaned_recalls(self, *, keep_repeats: bool = False) -> np.ndarray:
        """`recalls` closed up without intrusions and repeats. Every row ends in a 0, its stop."""
        keep = self.recalls > 0 if keep_repeats else self.correct
        return pad(self.recalls[keep], keep.sum(axis=1), spare=1)

    def error_counts(self) -> dict[str, int]:
        """How many responses are repeats, and how many are intrusions."""
        return {
            "repeats": int((self.recalls > 0).sum() - self.correct.sum()),
            "intrusions": int((self.recalls == INTRUSION).sum()),
        }

    def summary(self) -> str:
        """The size of the data set, in a line."""
        lengths, errors = self.list_lengths, self.error_counts()
        span = " to ".join(map(str, sorted({lengths.min(), lengths.max()})))
        return (
            f"{counted(len(self.subjects), 'subject')}, {counted(len(self), 'list')} of {span} "
            f"items, {counted(int(np.count_nonzero(self.recalls)), 'response')} "
            f"({counted(errors['repeats'], 'repeat')}, "
            f"{counted(errors['intrusions'], 'intrusion')})"
        )

    def describe(self) -> str:
        """The summary, then what reading left out, then the lists that are odd."""
        lines = [self.summary(), *self.notes]
        for oddity, which in odd_lists(self).items():
            if len(rows := np.flatnonzero(which)):
                names = "; ".join(map(self.describe_list, rows[:4])) + "; ..." * (len(rows) > 4)
                lines.append(f"{counted(len(rows), 'list')} {oddity}: {names}")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(f'{self.source}: {self.describe()}')}</pre>"

    def describe_list(self, index: int) -> str:
        """A list as its owner would name it: `subject 63, session 1, list 4`."""
        return describe_list(self._lists, index)

    @cached_property
    def words(self) -> np.ndarray:
        """The studied words, shaped like `presented` and padded with empty text."""
        codes, spellings = self.word_codes
        words = np.array([*spellings, ""], dtype=object)[codes]
        words.flags.writeable = False
        return words

    @cached_property
    def word_codes(self) -> tuple[np.ndarray, list[str]]:
        """`words` as indices, with -1 for padding, and the spellings that they stand for."""
        codes, spellings = pd.factorize(self._events["item"][self._is_study], sort=True)
        return pad(codes.astype(np.int32) + 1, self.list_lengths) - 1, spellings.tolist()

    @cached_property
    def _is_study(self) -> np.ndarray:
        counts = np.column_stack([self.list_lengths, np.count_nonzero(self.recalls, axis=1)])
        return np.tile([True, False], len(self)).repeat(counts.ravel())

    def study_grid(self, column: ArrayLike) -> np.ndarray:
        """A column of the long table at its study rows, shaped like `presented`."""
        return pad(np.asarray(column)[self._is_study], self.list_lengths)

    def recall_grid(self, column: ArrayLike) -> np.ndarray:
        """A column of the long table at its recall rows, shaped like `recalls`."""
        responses = np.count_nonzero(self.recalls, axis=1)
        return pad(np.asarray(column)[~self._is_study], responses, spare=1)

    @property
    def unselected(self) -> "tuple[RecallData, np.ndarray]":
        """All the lists that were read, and the indices of these among them."""
        return self._selected_from or (self, np.arange(len(self)))

    @property
    def vocabulary(self) -> list[str]:
        """Each spelling that was studied, once, in order."""
        return list(self.word_codes[1])

    def event_keys(self, events: np.ndarray, keep: np.ndarray) -> pd.DataFrame:
        """A row for each kept entry of (lists, outputs) event codes, 0 being the stop."""
        lists, outputs = np.nonzero(keep)
        codes = events[keep].astype(int)
        items = pd.Series(self.words[lists, codes - 1], dtype="str").where(codes > 0)
        keys = self.keys.iloc[lists].reset_index(drop=True)
        return keys.assign(output=outputs + 1, event=codes, item=items)

    def fingerprint(self) -> str:
        """A hash of who studied which words, and recalled which of them."""
        digest = hashlib.sha256(self.keys.to_csv(index=False, lineterminator="\n").encode())
        for codes in (self.presented, self.recalls):
            digest.update(repr(codes.shape).encode() + codes.astype("<i4").tobytes())
        digest.update("\n".join(self.words.ravel()).encode())
        return digest.hexdigest()

    def list_column(self, name: str) -> pd.Series:
        """Each list's value in a column that is the same throughout a list."""
        if self.level(name) != "list":
            raise DataError(
                f"{self.source}: the column {name!r} changes within a list, so it cannot select "
                f"or group whole lists. These can: {abridge(self._lists, 15)}."
            )
        return self._lists[self._spelling(name)]

    def event_column(self, name: str) -> pd.Series:
        """A column of the long table."""
        return self._events[self._spelling(name)]

    def has_column(self, name: str) -> bool:
        """Whether the long table has it, in any letter case."""
        return header_name(name) in map(header_name, self._events.columns)

    def level(self, name: str) -> str:
        """Whether a column has a value a "list", else on "study" rows, else on "recall" rows."""
        if self._spelling(name) in self._lists:
            return "list"
        return "study" if self.event_column(name)[self._is_study].notna().any() else "recall"

    def _spelling(self, name: str) -> str:
        """The table's own, which may differ from the user's in letter case and spaces."""
        if name in self._lists or name in self._events:
            return name
        alike = [each for each in self._events.columns if header_name(each) == header_name(name)]
        if len(alike) != 1:
            raise DataError(f"{self.source} has no column {name!r}. {suggest(name, self._events)}")
        return alike[0]

    def study_values(self, name: str) -> np.ndarray:
        """A numeric column's values on the study rows, shaped like `presented`."""
        values = numbers(self._on_study_rows(name)).to_numpy()
        self._require_studied(np.isfinite(values), "number", name)
        return pad(values, self.list_lengths)

    def study_categories(self, name: str) -> np.ndarray:
        """A column's values on the study rows as codes from 1, shaped like `presented`."""
        codes = pd.factorize(map_distinct(self._on_study_rows(name), word_key).replace("", None))[0]
        self._require_studied(codes >= 0, "value", name)
        return pad(codes + 1, self.list_lengths)

    def _on_study_rows(self, name: str) -> pd.Series:
        if self.level(name) == "list":
            return self.list_column(name).repeat(self.list_lengths.tolist())
        return self.event_column(name)[self._is_study]

    def _require_studied(self, known: np.ndarray, what: str, name: str) -> None:
        if not known.all():
            index = np.repeat(np.arange(len(self)), self.list_lengths)[known.argmin()]
            raise DataError(
                f"{self.source}, {self.describe_list(index)}: a study row has no {what} in the "
                f"column {name!r}. Fill it in, or leave that list out."
            )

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
        keep &= self._matches(values)
        if not keep.any():
            raise DataError(f"{self.source}: no list meets the selection. Loosen it.")
        responses = np.count_nonzero(self.recalls, axis=1)
        rows = np.repeat(keep, self.list_lengths + responses)
        whole, among = self.unselected
        return RecallData(
            presented=self.presented[keep, : self.list_lengths[keep].max()],
            recalls=self.recalls[keep, : responses[keep].max() + 1],
            source=self.source,
            _lists=self._lists[keep].reset_index(drop=True),
            _make_events=lambda: self._events[rows].reset_index(drop=True),
            notes=self.notes,
            _selected_from=(whole, among[keep]),
        )

    def _matches(self, values: Mapping[str, Any]) -> np.ndarray:
        matches = np.ones(len(self), dtype=bool)
        for name, wanted in values.items():
            column = map_distinct(self.list_column(name), label_key)
            keys = [*map(label_key, wanted if pd.api.types.is_list_like(wanted) else [wanted])]
            if absent := [key for key in keys if key not in set(column)]:
                raise DataError(
                    f"{self.source}: no list has {name} {absent[0]!r}. "
                    f"The values are {abridge(column.unique(), 10)}."
                )
            matches &= column.isin(keys).to_numpy()
        return matches


def pad(values: np.ndarray, lengths: np.ndarray, *, spare: int = 0) -> np.ndarray:
    """Deal values into rows of the given lengths, padded with 0, with `spare` columns more."""
    filled = np.arange(lengths.max() + spare) < lengths[:, None]
    padded = np.zeros(filled.shape, dtype=values.dtype)
    padded[filled] = values
    return padded


def through_stop(recalls: np.ndarray) -> np.ndarray:
    """Which entries of padded recalls are events: each row's recalls, and its first 0."""
    return np.arange(recalls.shape[1]) <= np.count_nonzero(recalls, axis=1)[:, None]


def describe_list(table: pd.DataFrame, row: int) -> str:
    """The list that a row of a table belongs to."""
    return ", ".join(f"{key} {table[key].iloc[row]}" for key in LIST_KEYS if key in table)


def counted(count: int, noun: str) -> str:
    """`1 list`, `3,528 lists`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
