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
    """Whether a table has that form's columns."""
    return "trial_type" not in table and {*COLUMNS, "item"} <= set(table)


def from_scored(table: pd.DataFrame, source: str) -> pd.DataFrame:
    """The long table."""
    kept = table.drop(columns=[*COLUMNS, *DERIVED, "position"], errors="ignore")
    identity = [name for name in (*LIST_KEYS, "position", "item") if name in (*kept, "position")]
    parts, used = [], np.zeros(len(table), dtype=bool)
    for phase, column in (("study", "input"), ("recall", "output")):
        flag = map_distinct(table[phase], code_key).map(FLAGS)
        placed = map_distinct(table[column], text) != ""
        # The row of a repeated recall has the item's input position, and is no study event.
        bad = flag.isna() | (placed & (flag != True) & (phase == "recall"))  # noqa: E712
        if bad.any():
            raise DataError(
                f"{source}, row {bad.idxmax()}: {phase} must be True or False, and agree with "
                f"{column}. Correct it, or give the table from before scoring."
            )
        chosen = flag.to_numpy(dtype=bool)
        rows = kept[chosen].assign(trial_type=phase, position=table[column].to_numpy()[chosen])
        # Scoring pairs each presentation of a word with each of its recalls.
        parts.append(rows.drop_duplicates(identity))
        used |= chosen
    if not used.all():
        raise DataError(f"{source}, row {table.index[~used][0]}: neither study nor recall is True.")
    return pd.concat(parts)
