"""MATLAB structs with an element for each event."""

from pathlib import Path

import numpy as np
import pandas as pd

from reinstate.data.formats import bids
from reinstate.data.formats.matlab_structs import EVENT_WORD_FIELDS, Struct, subject_by_place
from reinstate.data.formats.tables import with_usual_names
from reinstate.data.long_table import COLUMNS, require_few_rows
from reinstate.data.options import Reading


def from_events(structs: list[Struct], path: Path, reading: Reading) -> pd.DataFrame:
    """The long table of structs with an element for each event, which are read as BIDS events."""
    tables = []
    for number, struct in enumerate(structs, 1):
        count = len(struct[reading.trial_type or "type"])
        require_few_rows(count, str(path))
        columns = {}
        for name, values in struct.items():
            if isinstance(values, list | np.ndarray) and len(values) == count:
                cells = [each if np.isscalar(each) else None for each in values]
                columns[name] = pd.Series(cells, pd.RangeIndex(1, count + 1))
        table = with_usual_names(pd.DataFrame(columns), reading, COLUMNS, str(path))
        word = next(name for name in EVENT_WORD_FIELDS if name in table)
        table["item"] = table[word]
        renamed = {"itemno": "item_id"}
        if "trial_type" not in table:
            renamed["type"] = "trial_type"
        if "subject" not in table:
            table["subject"] = subject_by_place(struct, number, str(path), reading)
        tables.append(table.rename(columns=renamed).drop(columns="position", errors="ignore"))
    return bids.from_events({path: pd.concat(tables)}, str(path), reading)
