"""The Kahana lab's older `.dat` files, which have five lines for each list.

They are a header, the ids of the studied words, the serial positions that were recalled, the ids
of those words, and their times. The last three are blank if nothing was recalled.
"""

import dataclasses
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from reinstate.data.cells import is_number, number, numbers_or_text
from reinstate.data.files import read_text
from reinstate.data.formats.codes import cellwise, study_words
from reinstate.data.formats.matrices import Matrices, response_names
from reinstate.data.formats.plain import as_matrix
from reinstate.data.options import Reading, how_to_give
from reinstate.errors import DataError

# The header of Howard & Kahana (1999). Of any other, only the first number is known.
HEADER = ("subject", "session", "list", "condition")


class _List(NamedTuple):
    """The numbers on a list's five lines."""

    header: list[str]
    studied: list[str]
    positions: list[str]
    recalled: list[str]
    times: list[str]


def read_five_lines(path: Path, reading: Reading) -> pd.DataFrame | None:
    """The long table, or None if the file does not start with numbers, as a table's does not."""
    lines = [line.split() for line in read_text(path).splitlines()]
    first_line = next((line for line in lines if line), [""])
    if not all(map(is_number, first_line)):
        return None
    source = str(path)
    reading.allow_only(source, "five lines a list")
    lists = _lists(lines, source)

    positions = as_matrix([each.positions for each in lists], source)
    # A negative position is an intrusion, and says which earlier list its word is from.
    positions[cellwise(positions, number).astype(float) < 0] = "-1"
    words = study_words(as_matrix([each.studied for each in lists], source), source, reading)
    matrices = Matrices(source, words, positions, by_position=True)
    matrices.named = response_names(
        as_matrix([each.recalled for each in lists], source),
        dataclasses.replace(reading, intrusions=frozenset(["-99"])),
    )
    matrices.lists = _header_columns(lists, reading)
    times = cellwise(as_matrix([each.times for each in lists], source), number).astype(float)
    # In Howard & Kahana's files, each time runs from the response before.
    if (np.diff(times, axis=1) < 0).any():
        times = times.cumsum(axis=1)
        reading.notes.append("Times were taken to run from the response before, and added up.")
    matrices.recall["rt_ms"] = times
    return matrices.long_table(reading)


def _lists(lines: list[list[str]], source: str) -> list[_List]:
    """The lists in a file's lines. Blank lines matter only directly after a study list."""
    filled = [index for index, line in enumerate(lines) if line]
    lists: list[_List] = []
    start = 0
    while start < len(filled):
        next_three = filled[start : start + 3]
        has_recall = len(next_three) == 3 and next_three[2] == next_three[1] + 1
        count = 5 if has_recall else 2
        found = [lines[index] for index in filled[start : start + count]]
        header_length = len(lists[0].header) if lists else len(found[0])
        is_list = (
            len(found) == count
            and len(found[0]) == header_length
            and len({len(line) for line in found[2:]}) <= 1
            and all(is_number(cell) for line in found for cell in line)
        )
        if not is_list:
            raise DataError(
                f"{source}, line {filled[start] + 1}: here there should be a list's five lines of "
                "numbers: a header, the ids studied, and as many positions, ids and times as there "
                f"were responses. The lines have {', '.join(str(len(line)) for line in found)} "
                f"numbers. If the file is a matrix of recalls, give {how_to_give('length=N')}."
            )
        lists.append(_List(*found) if has_recall else _List(found[0], found[1], [], [], []))
        start += count
    return lists


def _header_columns(lists: list[_List], reading: Reading) -> dict[str, np.ndarray]:
    """A column for each number of the headers."""
    headers = pd.DataFrame([each.header for each in lists]).apply(numbers_or_text)
    if headers.shape[1] == len(HEADER) and not headers.iloc[:, :3].duplicated().any():
        names = list(HEADER)
        reading.notes.append("Each header was read as the subject, session, list and condition.")
    else:
        names = ["subject", *(f"header_{place}" for place in range(2, headers.shape[1] + 1))]
        reading.notes.append("Each header starts with the subject. Lists are numbered in order.")
    return {name: headers[place].to_numpy() for place, name in enumerate(names)}
