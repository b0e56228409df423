"""Matrices without a header, as arrays or as lines of text."""

import os
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reinstate.data.advice import NotUnderstoodError
from reinstate.data.cells import PLAIN_NUMBER, SCIENTIFIC, is_number, number, numbers, text
from reinstate.data.description import counted
from reinstate.data.formats.codes import (
    BLANK,
    SCORES,
    Codes,
    is_padding,
    refuse_scores,
    study_words,
    zero_may_be_an_id,
)
from reinstate.data.formats.matrices import Matrices, anonymous_words
from reinstate.data.long_table import MAX_LIST_LENGTH, MAX_RESPONSES, require_few_rows
from reinstate.data.options import Reading, code_key, how_to_give
from reinstate.data.side_files import MAX_TITLE_LINES, numbered_lines, read_list_values
from reinstate.errors import DataError

DELIMITER = re.compile(r"[,;\t]")
DELIMITER_OR_SPACE = re.compile(r"[,;\s]+")
# Much of a matrix may be padding, so the limit on events allows this many cells for each.
CELLS_PER_EVENT = 4


def read_plain(recalls: Any, source: str, reading: Reading) -> pd.DataFrame:
    """The long table of a matrix of recalls, and of the matrices that the options name."""
    if (reading.length is None) == (reading.presented is None):
        raise DataError(
            f"{source} is read as a matrix, which needs either the list length, as "
            f"{how_to_give('length=N')}, or the matrix of the study lists, as presented=FILE."
        )
    codes = _matrix(recalls, "recalls", reading)
    if reading.presented is None:
        words = anonymous_words(list_lengths(reading, len(codes), source))
    else:
        presented = _matrix(reading.presented, "presented", reading)
        words = study_words(presented, source, reading)
        _refuse_likely_id_zero(presented, codes, source, reading)
    by_position = reading.presented is None or reading.codes == "positions"
    if reading.presented is not None and reading.codes is None:
        refuse_scores(Codes(codes), words.shape[1], source)
        refuse_likely_positions(codes, words, source, reading)
    matrices = Matrices(source, words, codes, by_position)
    if reading.subjects is not None:
        matrices.lists["subject"] = _for_each_list(
            reading.subjects, "subjects", len(codes), reading
        )
    if reading.sessions is not None:
        matrices.lists["session"] = _for_each_list(
            reading.sessions, "sessions", len(codes), reading
        )
    if reading.subjects is None:
        reading.notes.append("No subjects were given (subjects=), so all lists are of subject 1.")
    return matrices.long_table(reading)


def _matrix(given: Any, name: str, reading: Reading) -> np.ndarray:
    """The cells of a file, DataFrame or sequence of rows, with blanks after short rows."""
    rows: Any
    if isinstance(given, str | os.PathLike):
        name = str(given)
        rows = _lines(Path(given).expanduser(), reading)
    elif isinstance(given, pd.DataFrame):
        rows = given.to_numpy()
    else:
        rows = list(given)
    return as_matrix(rows, name)


def as_matrix(rows: Any, name: str) -> np.ndarray:
    """Rows of any lengths as a matrix, with blanks after the short ones."""
    if not len(rows) or not all(map(pd.api.types.is_list_like, rows)):
        raise DataError(f"{name} must be a matrix, with a row for each list.")
    width = max(1, *map(len, rows))
    if width > MAX_RESPONSES:
        raise DataError(f"{name} has a row of {width:,} cells. The limit is {MAX_RESPONSES:,}.")
    require_few_rows(len(rows) * width // CELLS_PER_EVENT, name)
    matrix = np.full((len(rows), width), "", dtype=object)
    for target, row in zip(matrix, rows, strict=True):
        target[: len(row)] = list(row)
    return matrix


def _lines(path: Path, reading: Reading) -> list[list[str]]:
    """The cells of each line that is a list."""
    lines = numbered_lines(path)
    above = _lines_above_numbers(list(lines.values()), reading)
    if above:
        lines = dict(list(lines.items())[above:])
        reading.notes.append(f"Left out the title or header of {path}, above line {min(lines)}.")
    has_delimiters = any(DELIMITER.search(line.strip()) for line in lines.values())
    split = DELIMITER.split if has_delimiters else str.split
    rows = {}
    for line_number, line in lines.items():
        rows[line_number] = [_cell(cell) for cell in split(line)]
    if reading.blank_lines == "lists":
        return list(rows.values())

    filled = {line_number: row for line_number, row in rows.items() if any(row)}
    last = max(filled, default=0)
    blank = [
        line_number for line_number in rows if line_number < last and line_number not in filled
    ]
    if blank and reading.blank_lines is None:
        raise DataError(
            f"{path}, line {blank[0]} is blank. If such a line is a list with no recall, say "
            f"{how_to_give('blank_lines=lists')}, and otherwise blank_lines=skip."
        )
    return list(filled.values())


def _lines_above_numbers(lines: list[str], reading: Reading) -> int:
    """How many lines of title and header there are, if all the rest are numbers and codes."""
    codes = {BLANK, *SCORES, *reading.padding, *reading.intrusions, *reading.repeats}

    def cells_of(line: str) -> list[str]:
        return [cell for cell in map(_cell, DELIMITER_OR_SPACE.split(line)) if cell]

    def is_name(cell: str) -> bool:
        return not is_number(cell) and code_key(cell) not in codes

    above = 0
    for count, line in enumerate(lines[:MAX_TITLE_LINES], 1):
        cells = cells_of(line)
        is_mostly_names = sum(map(is_name, cells)) >= len(cells) / 2
        if len(set(cells)) > 1 and is_name(cells[0]) and is_mostly_names:
            above = count
        elif cells:
            break
    if not above:
        return 0
    below = set()
    for line in lines[above:]:
        below.update(cells_of(line))
    if any(map(is_name, below)) or not any(number(cell) > 0 for cell in below):
        return 0
    # Blank lines set a title off. Below a header they may be lists.
    is_title = " " in DELIMITER.split(lines[above - 1].strip())[0]
    while is_title and reading.blank_lines is None and not cells_of(lines[above]):
        above += 1
    return above


def _cell(cell: str) -> str:
    """A cell without spaces and quotes around it, and with `1.2e+01` written as `12`."""
    cell = cell.strip().strip('"').replace("\N{MINUS SIGN}", "-")
    return text(float(cell)) if SCIENTIFIC.fullmatch(cell) else cell


def _for_each_list(given: Any, name: str, count: int, reading: Reading) -> np.ndarray:
    """A value for each list, from one value, from several, or from a file of them."""
    if isinstance(given, str | os.PathLike) and not PLAIN_NUMBER.fullmatch(str(given)):
        given = [_cell(value) for value in read_list_values(given, name, count, reading.notes)]
    values = np.asarray(given, dtype=object)
    if values.ndim and values.size != count:
        raise DataError(
            f"{name} has {counted(values.size, 'value')} for {counted(count, 'list')}. "
            "Give one a list."
        )
    return np.resize(values, count)


def list_lengths(reading: Reading, count: int, source: str) -> np.ndarray:
    """The checked length of each list, from the option `length`."""
    lengths = numbers(pd.Series(_for_each_list(reading.length, "length", count, reading)))
    if not (lengths.between(1, MAX_LIST_LENGTH) & (lengths == lengths.round())).all():
        raise DataError(f"{source}: length must be a whole number from 1 to {MAX_LIST_LENGTH}.")
    return lengths.to_numpy(dtype=int)


def _refuse_likely_id_zero(
    presented: np.ndarray, recalls: np.ndarray, source: str, reading: Reading
) -> None:
    """Refuse study lists that end in a single 0, if the recalls are not padded with zeros."""
    zeros = Codes(presented).are(["0"])
    if reading.padding or zeros.sum(axis=1).max() != 1:
        return
    codes = Codes(recalls)
    recalled_zeros = codes.are(["0"])
    has_run_of_zeros = (recalled_zeros[:, 1:] & recalled_zeros[:, :-1]).any()
    if BLANK in codes.present and not has_run_of_zeros:
        raise zero_may_be_an_id(source, zeros)


def refuse_likely_positions(
    codes: np.ndarray, words: np.ndarray, source: str, reading: Reading
) -> None:
    """Refuse recalls that look like serial positions, unless the user has said what they are.

    Positions that were taken for ids would make nearly every response an intrusion.
    """
    length = words.shape[1]
    values = numbers(pd.Series(codes[~is_padding(codes, reading)]))
    as_positions = np.array_equal(words, anonymous_words((words != "").sum(axis=1)))
    if not as_positions and (values <= length).mean() > 0.75:
        raise NotUnderstoodError(
            f"{source}: most recalls are at most {length}, the list length, so they may be serial "
            f"positions or word ids. Say which with {how_to_give('codes=positions')} or "
            "codes=words.",
            [{"codes": "positions"}],
        )
