"""psifr's scored table, in which a row is a studied item with its recall, or an error."""

import numpy as np
import pandas as pd

from reinstate.data.cells import map_distinct, text
from reinstate.data.columns import LIST_KEYS
from reinstate.data.options import code_key
from reinstate.errors import DataError

COLUMNS = ("input", "output", "study", "recall")
# What psifr works out from the rest, and the index that pandas saves.
DERIVED = ("repeat", "intrusion", "prior_list", "prior_input", "column_1", "Unnamed: 0")
FLAGS = {"true": True, "1": True, "false": False, "0": False}


def is_scored(table: pd.DataFrame) -> bool:
    """Whether a table has the columns of psifr's scored table."""
    return "trial_type" not in table and {*COLUMNS, "item"} <= set(table)


def from_scored(table: pd.DataFrame, source: str) -> pd.DataFrame:
    """The long table with the study and recall events of a scored table."""
    kept = table.drop(columns=[*COLUMNS, *DERIVED, "position"], errors="ignore")
    list_keys = [name for name in LIST_KEYS if name in kept]
    parts = []
    is_event = np.zeros(len(table), dtype=bool)
    for phase, position_column in (("study", "input"), ("recall", "output")):
        in_phase = _is_in_phase(table, phase, position_column, source)
        positions = table[position_column].to_numpy()[in_phase]
        rows = kept[in_phase].assign(trial_type=phase, position=positions)
        # Scoring pairs each presentation of a word with each of its recalls.
        parts.append(rows.drop_duplicates([*list_keys, "position", "item"]))
        is_event |= in_phase
    if not is_event.all():
        row = table.index[~is_event][0]
        raise DataError(f"{source}, row {row}: neither study nor recall is True.")
    return pd.concat(parts)


def _is_in_phase(table: pd.DataFrame, phase: str, position_column: str, source: str) -> np.ndarray:
    """For each row, the checked truth value in the column `study` or `recall`."""
    flag = map_distinct(table[phase], code_key).map(FLAGS)
    bad = flag.isna()
    # The row of a repeated recall has the item's input position, and is no study event.
    # So only an output position has to agree with its flag.
    if phase == "recall":
        has_position = map_distinct(table[position_column], text) != ""
        bad |= has_position & flag.ne(True)
    if bad.any():
        raise DataError(
            f"{source}, row {bad.idxmax()}: {phase} must be True or False, and agree with "
            f"{position_column}. Correct it, or give the table from before scoring."
        )
    return flag.to_numpy(dtype=bool)
