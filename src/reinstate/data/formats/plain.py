"""Matrices without a header, as arrays or as lines of text."""

import os
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reinstate.data.cells import PLAIN_NUMBER, numbers, text
from reinstate.data.dataset import counted
from reinstate.data.files import read_text
from reinstate.data.formats.matrices import Matrices, anonymous_words, is_padding, labels_of
from reinstate.data.long_table import MAX_LIST_LENGTH, MAX_RESPONSES, require_few_rows
from reinstate.data.options import Reading, how
from reinstate.errors import DataError

DELIMITER = re.compile(r"[,;\t]")
# As NumPy and MATLAB save numbers in text.
SCIENTIFIC = re.compile(r"-?\d(\.\d+)?[eE][+-]\d\d", re.ASCII)


def read_plain(recalls: Any, source: str, reading: Reading) -> pd.DataFrame:
    """The long table of a matrix of recalls, and of the matrices that the options name."""
    if (reading.length is None) == (reading.presented is None):
        raise DataError(
            f"{source} is read as a matrix, which needs either the list length, as "
            f"{how('length=N')}, or the matrix of the study lists, as presented=FILE."
        )
    codes = _matrix(recalls, "recalls", reading)
    if reading.presented is None:
        words = anonymous_words(_lengths(reading, len(codes), source))
    else:
        words = labels_of(_matrix(reading.presented, "presented", reading), reading)
    by_position = reading.presented is None or reading.codes == "positions"
    if reading.presented is not None and reading.codes is None:
        _refuse_likely_positions(codes, words, source, reading)
    study = Matrices(source, words, codes, by_position)
    for key, given in (("subject", reading.subjects), ("session", reading.sessions)):
        if given is not None:
            study.lists[key] = _for_each_list(given, f"{key}s", len(codes))
    if reading.subjects is None:
        reading.notes.append("No subjects were given (subjects=), so all lists are of subject 1.")
    return study.long_table(reading)


def _matrix(given: Any, name: str, reading: Reading) -> np.ndarray:
    rows: Any
    if isinstance(given, str | os.PathLike):
        name, rows = str(given), _lines(Path(given).expanduser(), reading)
    else:
        rows = given.to_numpy() if isinstance(given, pd.DataFrame) else list(given)
    if not len(rows) or not all(map(pd.api.types.is_list_like, rows)):
        raise DataError(f"{name} must be a matrix, with a row for each list.")
    width = max(1, *map(len, rows))
    if width > MAX_RESPONSES:
        raise DataError(f"{name} has a row of {width:,} cells. The limit is {MAX_RESPONSES:,}.")
    require_few_rows(len(rows) * width // 4, name)
    matrix = np.full((len(rows), width), "", dtype=object)
    for target, row in zip(matrix, rows, strict=True):
        target[: len(row)] = list(row)
    return matrix


def _lines(path: Path, reading: Reading) -> list[list[str]]:
    lines = read_text(path).splitlines()
    split = DELIMITER.split if any(map(DELIMITER.search, map(str.strip, lines))) else str.split
    rows = [[*map(_cell, split(line))] for line in lines]
    if reading.blank_lines == "lists":
        return rows
    while rows and not any(rows[-1]):
        rows.pop()
    if reading.blank_lines is None and not all(map(any, rows)):
        raise DataError(
            f"{path}, line {[*map(any, rows)].index(False) + 1} is blank. If such a line is a list "
            f"with no recall, say {how('blank_lines=lists')}, and otherwise blank_lines=skip."
        )
    return [*filter(any, rows)]


def _cell(cell: str) -> str:
    cell = cell.strip().strip('"')
    return text(float(cell)) if SCIENTIFIC.fullmatch(cell) else cell


def _for_each_list(given: Any, name: str, count: int) -> np.ndarray:
    if isinstance(given, str | os.PathLike) and not PLAIN_NUMBER.fullmatch(str(given)):
        given = read_text(Path(given).expanduser()).strip().splitlines()
        in_a_row = count > 1 and len(given) == 1
        given = [*map(_cell, DELIMITER.sub(" ", given[0]).split() if in_a_row else given)]
    values = np.asarray(given, dtype=object)
    if values.ndim and values.size != count:
        raise DataError(
            f"{name} has {counted(values.size, 'value')} for {counted(count, 'list')}. "
            "Give one a list."
        )
    return np.resize(values, count)


def _lengths(reading: Reading, count: int, source: str) -> np.ndarray:
    lengths = numbers(pd.Series(_for_each_list(reading.length, "length", count)))
    if not (lengths.between(1, MAX_LIST_LENGTH) & (lengths == lengths.round())).all():
        raise DataError(f"{source}: length must be a whole number from 1 to {MAX_LIST_LENGTH}.")
    return lengths.to_numpy(dtype=int)


def _refuse_likely_positions(
    codes: np.ndarray, words: np.ndarray, source: str, reading: Reading
) -> None:
    """Positions that are taken for ids would make nearly every response an intrusion."""
    length = words.shape[1]
    values = numbers(pd.Series(codes[~is_padding(codes, reading)]))
    as_positions = np.array_equal(words, anonymous_words((words != "").sum(axis=1)))
    if not as_positions and (values <= length).mean() > 0.75:
        raise DataError(
            f"{source}: most recalls are at most {length}, the list length, so they may be serial "
            f"positions or word ids. Say which with {how('codes=positions')} or codes=words."
        )
