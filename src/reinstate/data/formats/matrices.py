"""Matrices with a row a list: what MATLAB, HDF5, arrays and plain text have in common."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from reinstate.data.cells import label_key, map_distinct
from reinstate.data.columns import EVENT_COLUMNS, UNIDENTIFIED
from reinstate.data.description import counted
from reinstate.data.formats.codes import (
    BLANK,
    Codes,
    cellwise,
    classify,
    intrusions_option,
    padding_codes,
    refuse_scores,
)
from reinstate.data.long_table import require_few_rows
from reinstate.data.options import Reading, code_key, how_to_give
from reinstate.errors import DataError, abridge

Fields = Mapping[str, np.ndarray]
MAX_CODES_OFFERED = 10


def anonymous_words(lengths: np.ndarray) -> np.ndarray:
    """Study lists of these lengths, whose words are their serial positions as text."""
    positions = np.arange(1, lengths.max() + 1)
    return np.where(positions <= lengths[:, None], positions.astype(str).astype(object), "")


@dataclass
class Matrices:
    """An experiment's matrices, ready to become a long table.

    Attributes:
        words: (lists, length) text, blank past a list's end.
        recalls: (lists, outputs) codes.
        by_position: whether those codes are serial positions, and not words or their ids.
        named: if known beside codes that are positions, the word of each response.
        unscored: the responses that `named` has, and that `recalls` has as padding.
        lists: more columns, each with a value for each list.
        study: more columns, each shaped like `words`.
        recall: more columns, each shaped like `recalls`.
    """

    source: str
    words: np.ndarray
    recalls: np.ndarray
    by_position: bool
    named: np.ndarray | None = None
    unscored: np.ndarray | None = None
    lists: dict[str, np.ndarray] = field(default_factory=dict)
    study: dict[str, np.ndarray] = field(default_factory=dict)
    recall: dict[str, np.ndarray] = field(default_factory=dict)

    def add_columns(self, fields: Fields, reading: Reading) -> None:
        """Keep each field that has a value for every list, study event or response."""
        count = len(self.words)
        left_out = []
        for name, values in fields.items():
            if name in EVENT_COLUMNS:
                name = f"original_{name}"
            fits_study = values.shape == self.words.shape
            fits_recall = values.shape == self.recalls.shape
            # A field that fits both phases is placed by its name.
            if values.shape in ((count,), (count, 1)):
                self.lists[name] = values.ravel()
            elif fits_study and (not fits_recall or name.startswith("pres")):
                self.study[name] = values
            elif fits_recall and (not fits_study or name.startswith(("r", "intr"))):
                self.recall[name] = values
            else:
                left_out.append(name)
        if left_out:
            reading.notes.append(
                f"Left out fields that do not line up with the lists: {abridge(left_out, 15)}."
            )

    def name_responses(self, names: np.ndarray, reading: Reading) -> bool:
        """Take each response's word or id from a matrix, if it lines up with `recalls`.

        It does if it has the word of every recalled position, at the same output position.
        Anything else in it is then an error. Returns whether it lined up.
        """
        if names.ndim != 2 or not len(names) == len(self.recalls) == len(self.words):
            return False
        named = response_names(names, reading)
        used = np.flatnonzero((named != "").any(axis=0))
        width = max(self.recalls.shape[1], used.max(initial=-1) + 1)
        named = _widened(named[:, :width], width)
        recalls = _widened(self.recalls, width)

        codes = Codes(recalls)
        position = codes.apply(_position)
        row, output = np.nonzero((position >= 1) & (position <= self.words.shape[1]))
        recalled = cellwise(self.words[row, position[row, output] - 1], code_key)
        # Where ids count from 0, that word's id looks like padding in `names`.
        differs = (recalled != cellwise(named[row, output], code_key)) & (recalled != "0")
        if differs.any():
            return False
        self.recalls = recalls
        self.named = named
        self.unscored = codes.are({"0", *padding_codes(reading)}) & (named != "")
        self.recall = {name: _widened(values, width) for name, values in self.recall.items()}
        return True

    def long_table(self, reading: Reading) -> pd.DataFrame:
        """The long table, whose index holds the matrices' row numbers."""
        if len(self.recalls) != len(self.words):
            raise DataError(
                f"{self.source} has {counted(len(self.recalls), 'row')} of recalls for "
                f"{counted(len(self.words), 'study list')}. Give a row for each list, with padding "
                "alone for one that had no recall."
            )
        lists = pd.DataFrame(self.lists, index=np.arange(len(self.words)) + 1)
        lists["subject"] = lists.get("subject", 1)
        if "list" not in lists:
            keys = [key for key in ("subject", "session") if key in lists]
            owners = [map_distinct(lists[key], label_key) for key in keys]
            lists["list"] = lists.groupby(owners).cumcount() + 1
        responses = self._responses(reading)
        study_rows = self._event_rows(lists, "study", self.words, self.study)
        recall_rows = self._event_rows(lists, "recall", responses, self.recall)
        parts = [study_rows, recall_rows]
        # An empty part would change the types of the other's columns.
        filled_parts = [part for part in parts if len(part)]
        return pd.concat(filled_parts or parts)

    def _event_rows(
        self, lists: pd.DataFrame, phase: str, items: np.ndarray, other_columns: Fields
    ) -> pd.DataFrame:
        """One phase's rows of the long table: a row for each cell of `items` that is not blank."""
        row, column = np.nonzero(items != "")
        require_few_rows(len(row), self.source)
        events: dict[str, Any] = {
            "trial_type": phase,
            "position": column + 1,
            "item": items[row, column],
        }
        for name, values in other_columns.items():
            events[name] = values[row, column]
        return lists.iloc[row].assign(**events)

    def _responses(self, reading: Reading) -> np.ndarray:
        """The word of each response, and blanks for padding."""
        codes = Codes(self.recalls)
        lengths = (self.words != "").sum(axis=1, keepdims=True)
        refuse_scores(codes, int(lengths.min()), self.source)
        unscored = np.zeros(self.recalls.shape, bool) if self.unscored is None else self.unscored
        kinds = classify(codes, unscored, self.by_position, self.source, reading)
        errors = kinds.intrusion | kinds.repeat
        is_recall = ~(kinds.padding | errors)
        if self.by_position:
            position = codes.apply(_position)
            outside = (position < 1) | (position > lengths)
            self._refuse(is_recall & outside, "no position in its list", reading)
            # Padding and errors get the first word for now, which is replaced below.
            items = np.take_along_axis(self.words, np.where(is_recall, position - 1, 0), axis=1)
        else:
            negative = codes.apply(lambda code: code[:1] == "-" and code[1:].isdecimal())
            self._refuse(is_recall & negative, "no word's id", reading)
            items = cellwise(self.recalls, label_key)
        items[kinds.padding] = ""
        items[errors] = UNIDENTIFIED
        if self.named is not None:
            self._name_errors(items, is_recall, errors, kinds.intrusion & ~unscored, reading)
        self._name_repeats(items, is_recall, kinds.repeat & (items == UNIDENTIFIED), reading)
        return items

    def _name_errors(
        self,
        items: np.ndarray,
        is_recall: np.ndarray,
        errors: np.ndarray,
        scored_as_intrusion: np.ndarray,
        reading: Reading,
    ) -> None:
        """Put the errors' words into `items`. The scored positions decide what is correct."""
        assert self.named is not None
        has_word = (self.named != "") & (self.named != UNIDENTIFIED)
        named = cellwise(self.named, code_key)
        scored = cellwise(items, code_key)
        disputed = is_recall & has_word & (named != scored)

        row, output = np.nonzero(errors & has_word)
        word = named[row, output][:, None]
        earlier = np.arange(items.shape[1]) < output[:, None]
        was_studied = (cellwise(self.words, code_key)[row] == word).any(axis=1)
        is_repeat = ((scored[row] == word) & earlier).any(axis=1)
        # Some labs give repeats the code of intrusions, but not those that score them by position.
        recalled = pd.DataFrame({"row": np.nonzero(is_recall)[0], "word": scored[is_recall]})
        if recalled.duplicated().any():
            is_repeat &= ~scored_as_intrusion[row, output]
        contradicts = was_studied & ~is_repeat
        disputed[row, output] = contradicts
        items[row, output] = np.where(contradicts, UNIDENTIFIED, self.named[row, output])
        if disputed.any():
            rows = np.flatnonzero(disputed.any(axis=1)) + 1
            reading.notes.append(
                f"For {counted(int(disputed.sum()), 'response')}, the position and the word "
                f"disagree, and the position was used: rows {abridge(rows)}."
            )

    def _name_repeats(
        self, items: np.ndarray, is_recall: np.ndarray, repeat: np.ndarray, reading: Reading
    ) -> None:
        """Give each repeat that has no word in `items` the word of the recall before it."""
        if not repeat.any():
            return
        too_early = repeat & (is_recall.cumsum(axis=1) == 0)
        self._refuse(too_early, "a repeat with no recall before it", reading)
        output_positions = np.arange(items.shape[1])
        latest = np.maximum.accumulate(np.where(is_recall, output_positions, 0), axis=1)
        items[repeat] = np.take_along_axis(items, latest, axis=1)[repeat]
        reading.notes.append(
            f"{counted(int(repeat.sum()), 'repeat')} had no word, so each repeats the recall "
            "before it. Only a model that scores repeats would notice."
        )

    def _refuse(self, bad: np.ndarray, problem: str, reading: Reading) -> None:
        """Raise for the first bad code, and offer the option that would explain all of them."""
        if not bad.any():
            return
        found = pd.unique(cellwise(self.recalls[bad], label_key)).tolist()
        row = bad.any(axis=1).argmax()
        others = f" So is {abridge(found[1:])}." if len(found) > 1 else ""
        option = intrusions_option(found[:MAX_CODES_OFFERED], Codes(self.recalls), reading)
        raise DataError(
            f"{self.source}, row {row + 1}, a list of {(self.words[row] != '').sum()}: the code "
            f"{found[0]} is {problem}.{others} If it marks an intrusion, say so with "
            f"{how_to_give(option)}; padding= and repeats= are alike."
        )


def response_names(matrix: np.ndarray, reading: Reading) -> np.ndarray:
    """Responses' words or ids as text. Padding is blank, and an error with no word is `?`."""
    codes = Codes(matrix)
    names = cellwise(matrix, label_key)
    names[codes.are({"-1", "-2", *reading.intrusions, *reading.repeats})] = UNIDENTIFIED
    names[codes.are({BLANK, "0", *reading.padding})] = ""
    return names


def _position(code: str) -> int:
    """The serial position that a code stands for, or 0 if it is none."""
    return int(code) if code.isdecimal() and len(code) < 10 else 0


def _widened(matrix: np.ndarray, width: int) -> np.ndarray:
    """The matrix with blank columns added to make up this width."""
    if matrix.shape[1] == width:
        return matrix
    if matrix.dtype.kind in "iuf":
        wide = np.full((len(matrix), width), np.nan)
    else:
        wide = np.full((len(matrix), width), "", dtype=object)
    wide[:, : matrix.shape[1]] = matrix
    return wide
