"""Reading back the tables that a run saved."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd

from reinstate.data.cells import labels, numbers
from reinstate.data.delimited import read_delimited
from reinstate.data.run_file import damaged


def read_table(
    path: Path, required: list[str], text: Collection[str] = (), integers: Collection[str] = ()
) -> pd.DataFrame:
    """A table that a run saved, with its columns' types restored.

    Args:
        required: columns that must have no gap.
        text, integers: the columns of those types. All others but `subject` are floats.
    """
    table = read_delimited(path, required).reset_index(drop=True)
    for name in table.columns.difference(["subject"]):
        if name in text:
            table[name] = table[name].astype("str")
        else:
            table[name] = numbers(table[name])
    has_gaps = table.reindex(columns=[*required, *integers]).isna().any(axis=None)
    if table.empty or has_gaps:
        raise damaged(path, "it has lost rows, columns or numbers")
    if "subject" in table:
        table["subject"] = labels(table["subject"])
    return table.astype(dict.fromkeys(integers, "int64"))
