"""Matrices with a row a list: what MATLAB, HDF5, arrays and plain text have in common."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from reinstate.data.cells import label_key, map_distinct
from reinstate.data.dataset import UNIDENTIFIED, counted
from reinstate.data.long_table import COLUMNS, require_few_rows
from reinstate.data.options import Reading, code_key, how
from reinstate.errors import DataError, abridge

Fields = Mapping[str, np.ndarray]


def cellwise(matrix: np.ndarray, function: Callable[[Any], Any]) -> np.ndarray:
    """A function of each cell, worked out once for each distinct one."""
    cells = map_distinct(pd.Series(matrix.ravel(), dtype=matrix.dtype), function)
    return cells.to_numpy().reshape(matrix.shape).copy()


def is_padding(matrix: np.ndarray, reading: Reading) -> np.ndarray:
    """Blank and NaN cells, and those with a padding code: 0, unless others are stated."""
    codes = {"", "nan", *(reading.padding or ["0"])}
    return cellwise(matrix, lambda cell: code_key(cell) in codes).astype(bool)


def anonymous_words(lengths: np.ndarray) -> np.ndarray:
    """Lists whose items are known by their positions alone."""
    positions = np.arange(1, lengths.max() + 1)
    return np.where(positions <= lengths[:, None], positions.astype(str).astype(object), "")


@dataclass
class Matrices:
    """A study, ready to become a long table.

    Attributes:
        words: (lists, length) text, blank past a list's end.
        recalls: (lists, outputs) codes.
        named: if known beside codes that are positions, the word of each response.
        lists, study, recall: more columns, shaped like one of the three.
    """

    source: str
    words: np.ndarray
    recalls: np.ndarray
    by_position: bool
    named: np.ndarray | None = None
    lists: dict[str, np.ndarray] = field(default_factory=dict)
    study: dict[str, np.ndarray] = field(default_factory=dict)
    recall: dict[str, np.ndarray] = field(default_factory=dict)

    def adopt(self, fields: Fields, reading: Reading) -> None:
        """Keep each field that has a value for every list, study event or response."""
        count, left_out = len(self.words), []
        for name, values in fields.items():
            name = f"original_{name}" if name in COLUMNS[3:] else name
            of_recall = values.shape == self.recalls.shape
            if values.shape in ((count,), (count, 1)):
                self.lists[name] = values.ravel()
            elif values.shape == self.words.shape and (name.startswith("pres") or not of_recall):
                self.study[name] = values
            elif of_recall and (values.shape != self.words.shape or name.startswith(("r", "intr"))):
                self.recall[name] = values
            else:
                left_out.append(name)
        if left_out:
            reading.notes.append(
                f"Left out fields that do not line up with the lists: {abridge(left_out, 15)}."
            )

    def long_table(self, reading: Reading) -> pd.DataFrame:
        """Its index holds the matrices' row numbers."""
        if len(self.recalls) != len(self.words):
            raise DataError(
                f"{self.source} has {counted(len(self.recalls), 'row')} of recalls for "
                f"{counted(len(self.words), 'study list')}. Give a row for each list, with padding "
                "alone for one that had no recall."
            )
        lists = pd.DataFrame(self.lists, index=np.arange(len(self.words)) + 1)
        lists["subject"] = lists.get("subject", 1)
        if "list" not in lists:
            owners = [key for key in ("subject", "session") if key in lists]
            lists["list"] = lists.groupby(owners, dropna=False).cumcount() + 1
        parts = []
        for phase, items, more in (
            ("study", self.words, self.study),
            ("recall", self._responses(reading), self.recall),
        ):
            row, column = np.nonzero(items != "")
            require_few_rows(len(row), self.source)
            events: dict[str, Any] = {
                "trial_type": phase,
                "position": column + 1,
                "item": items[row, column],
            }
            more = {name: values[row, column] for name, values in more.items()}
            parts.append(lists.iloc[row].assign(**events, **more))
        return pd.concat([part for part in parts if len(part)] or parts)

    def _responses(self, reading: Reading) -> np.ndarray:
        """The word of each response, and blanks for padding."""
        codes = cellwise(self.recalls, code_key)
        padding = is_padding(self.recalls, reading)
        intrusion, repeat = (
            pd.Series(codes.ravel()).isin(given).to_numpy().reshape(codes.shape) & ~padding
            for given in (reading.intrusions or ["-1"], reading.repeats)
        )
        if len(gaps := np.flatnonzero((padding[:, :-1] & ~padding[:, 1:]).any(axis=1))):
            reading.notes.append(
                f"Padding before a response was skipped in rows {abridge(gaps + 1)}."
            )
        plain = ~(padding | intrusion | repeat)
        if self.by_position:
            position = cellwise(codes, lambda code: int(code) if code.isdecimal() else 0)
            lengths = (self.words != "").sum(axis=1, keepdims=True)
            self._refuse(plain & ((position < 1) | (position > lengths)), "no position in its list")
            items = np.take_along_axis(self.words, (position * plain).astype(int) - 1, axis=1)
        else:
            negative = cellwise(codes, lambda code: code[:1] == "-" and code[1:].isdecimal())
            self._refuse(plain & negative.astype(bool), "no word's id")
            items = cellwise(self.recalls, label_key)
        items[padding], items[intrusion | repeat] = "", UNIDENTIFIED
        if self.named is not None:
            self._identify(items, plain, intrusion | repeat, reading)
        self._place_repeats(items, plain, repeat & (items == UNIDENTIFIED), reading)
        return items

    def _identify(
        self, items: np.ndarray, plain: np.ndarray, errors: np.ndarray, reading: Reading
    ) -> None:
        """Name the errors. The scored positions have the last word on what counts as correct."""
        assert self.named is not None
        named, disputed = self.named, plain & (self.named != "")
        disputed[disputed] = cellwise(named[disputed], code_key) != cellwise(
            items[disputed], code_key
        )
        for row, output in zip(*np.nonzero(errors & (named != "")), strict=True):
            word = code_key(named[row, output])
            unrecalled = {*map(code_key, self.words[row])} - {*map(code_key, items[row, :output])}
            if word in unrecalled:
                disputed[row, output] = True
            else:
                items[row, output] = named[row, output]
        if disputed.any():
            reading.notes.append(
                f"For {counted(int(disputed.sum()), 'response')}, the position and the word "
                "disagree, and the position was used: rows "
                f"{abridge(np.flatnonzero(disputed.any(axis=1)) + 1)}."
            )

    def _place_repeats(
        self, items: np.ndarray, plain: np.ndarray, repeat: np.ndarray, reading: Reading
    ) -> None:
        if not repeat.any():
            return
        self._refuse(repeat & (plain.cumsum(axis=1) == 0), "a repeat with no recall before it")
        latest = np.maximum.accumulate(plain * np.arange(items.shape[1]), axis=1)
        items[repeat] = np.take_along_axis(items, latest, axis=1)[repeat]
        reading.notes.append(
            f"{counted(int(repeat.sum()), 'repeat')} had no word, so each repeats the recall "
            "before it. Only a model that scores repeats would notice."
        )

    def _refuse(self, bad: np.ndarray, problem: str) -> None:
        if bad.any():
            codes = pd.unique(cellwise(self.recalls[bad], label_key))
            row = bad.any(axis=1).argmax()
            others = f" So is {abridge(codes[1:])}." * (len(codes) > 1)
            raise DataError(
                f"{self.source}, row {row + 1}, a list of {(self.words[row] != '').sum()}: the "
                f"code {codes[0]} is {problem}.{others} If it marks an intrusion, say so with "
                f"{how(f'intrusions={chr(44).join(codes[:5])}')}; padding= and repeats= are alike."
            )


def labels_of(matrix: np.ndarray, reading: Reading) -> np.ndarray:
    """Words or their ids as text, with blanks for padding."""
    return np.where(is_padding(matrix, reading), "", cellwise(matrix, label_key))
