"""The subjects and lists of a table that need not have a column for each."""

import numpy as np
import pandas as pd

from reinstate.data.advice import NotUnderstoodError
from reinstate.data.cells import label_key, map_distinct
from reinstate.data.columns import LIST_KEYS, describe_list
from reinstate.data.formats.names import likely_columns
from reinstate.data.formats.tables import FILE
from reinstate.data.long_table import without_faulty
from reinstate.data.options import Reading, how_to_give


def with_subjects(table: pd.DataFrame, source: str, reading: Reading) -> pd.DataFrame:
    """The table with a subject on each row: the column's, or else the file's."""
    if "subject" not in table:
        likely = likely_columns("subject", table.columns)
        if likely:
            raise NotUnderstoodError(
                f"{source} has no column named 'subject', and {likely[0]!r} may be it. Name "
                f"yours with {how_to_give('subject=COLUMN')}. If each file is of one subject, say "
                "subject=file."
            )
        if FILE in table:
            reading.notes.append("No column names the subject, so each file is one subject.")
            return table.assign(subject=table[FILE])
        reading.notes.append("No column names the subject, so all lists are of subject 1.")
        return table.assign(subject=1)
    if FILE not in table:
        return table
    # Some programs write the id on one row of a participant's file.
    ids = map_distinct(table["subject"], label_key).replace("", None)
    in_file = ids.groupby(table[FILE].to_numpy())
    only_id = in_file.transform("first").where(in_file.transform("nunique") == 1)
    return table.assign(subject=ids.where(ids.notna(), only_id))


def group_numbers(table: pd.DataFrame, names: tuple[str, ...] = LIST_KEYS) -> np.ndarray:
    """For each row, a number from 0 that it shares with the rows that agree in these columns."""
    keys = [map_distinct(table[name], label_key).to_numpy() for name in names if name in table]
    return pd.Series(np.arange(len(table))).groupby(keys, sort=False).ngroup().to_numpy()


def any_in_list(flags: np.ndarray, lists: np.ndarray) -> np.ndarray:
    """For each row, whether any row of its list has the flag."""
    return count_in_list(flags, lists) > 0


def count_in_list(flags: np.ndarray, lists: np.ndarray) -> np.ndarray:
    """For each row, how many rows of its list have the flag."""
    return np.bincount(lists, weights=flags).astype(int)[lists]


def without_lists(
    table: pd.DataFrame, at_fault: np.ndarray, problem: str, source: str, reading: Reading
) -> pd.DataFrame:
    """The table without the lists that have a row at fault, if `skip_faulty` allows that."""
    if not at_fault.any():
        return table
    first = int(at_fault.argmax())
    fault = f"row {table.index[first]} ({describe_list(table, first)}): {problem}"
    return without_faulty(
        table, any_in_list(at_fault, group_numbers(table)), fault, source, reading
    )
