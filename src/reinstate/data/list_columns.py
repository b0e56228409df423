"""Which columns of the long table describe whole lists, and which describe single events."""

import numpy as np
import pandas as pd

from reinstate.data.cells import word_key

FLAGS = {"1", "true", "yes", "y", "x"}


def list_values(
    extras: pd.DataFrame, lists: np.ndarray, studied: np.ndarray, notes: list[str]
) -> pd.DataFrame:
    """A row a list, with each column that describes whole lists.

    `extras` has the rows of each list together, with its study rows first and in order. `lists`
    numbers each row's list from 0, and `studied` says which rows are study rows.
    """
    grouped = extras.groupby(lists)
    chosen = []
    for name in extras.columns:
        column = extras[name]
        if grouped[name].nunique().max() > 1:
            continue
        filled = column.notna().to_numpy()
        if filled.all() or _fills_a_phase(filled, lists, studied):
            chosen.append(name)
        elif _is_written_once(column, lists):
            chosen.append(name)
            notes.append(f"{name} is on first rows only, and was taken to hold for whole lists.")
        elif _has_stray_blanks(column, lists, studied):
            chosen.append(name)
            notes.append(
                f"{name} is blank on a few study rows, which were given their list's value."
            )
    return grouped[chosen].first()


def _rows_per_list(rows: np.ndarray, lists: np.ndarray) -> np.ndarray:
    """How many of these rows each list has."""
    return np.bincount(lists[rows], minlength=lists[-1] + 1)


def _fills_a_phase(filled: np.ndarray, lists: np.ndarray, studied: np.ndarray) -> bool:
    """Whether each list with a value has it on all its study rows, or on just its recall rows.

    A flag on one word, with blanks for the others, does not.
    """
    no_value = _rows_per_list(filled, lists) == 0
    all_study_rows = _rows_per_list(studied & ~filled, lists) == 0
    just_recall_rows = _rows_per_list(filled == studied, lists) == 0
    return bool((no_value | all_study_rows | just_recall_rows).all())


def _is_written_once(column: pd.Series, lists: np.ndarray) -> bool:
    """Whether only each list's first row has a value, as when a spreadsheet's cells are merged.

    A value such as 1 or `yes` is a flag on the first word instead.
    """
    is_first = np.diff(lists, prepend=-1) != 0
    if column[~is_first].notna().any():
        return False
    return not {word_key(cell) for cell in column.dropna().unique()} <= FLAGS


def _has_stray_blanks(column: pd.Series, lists: np.ndarray, studied: np.ndarray) -> bool:
    """Whether a column tells lists apart, and a few of them lack it on one study row."""
    blanks = _rows_per_list(studied & column.isna().to_numpy(), lists)
    return bool(column.nunique() > 1 and blanks.max() == 1 and blanks.mean() <= 0.5)
