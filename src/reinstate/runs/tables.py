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
    """A table that a run saved. Its `required` columns have no gap, and the unnamed are numbers."""
    table = read_delimited(path, required).reset_index(drop=True)
    for name in table.columns.difference(["subject"]):
        table[name] = table[name].astype("str") if name in text else numbers(table[name])
    if table.empty or table.reindex(columns=[*required, *integers]).isna().any(axis=None):
        raise damaged(path, "it has lost rows, columns or numbers")
    if "subject" in table:
        table["subject"] = labels(table["subject"])
    return table.astype(dict.fromkeys(integers, "int64"))
