"""Reading the curves of patients and controls, for Figure 6."""

import pandas as pd

from reinstate.analysis.distance import COMPARED
from reinstate.data.cells import map_distinct, numbers, text, tidy_table, word_key
from reinstate.data.delimited import read_delimited
from reinstate.data.files import PathLike
from reinstate.errors import DataError

REQUIRED_COLUMNS = ("group", "measure", "x", "value")
COLUMNS = (*REQUIRED_COLUMNS, "error")


def read_patients(path: PathLike) -> pd.DataFrame:
    """Each group's curves, from a CSV file. Any rows of Rational-CMR are left out."""
    table = tidy_table(read_delimited(path, COLUMNS), COLUMNS, str(path))
    for name in REQUIRED_COLUMNS:
        if name not in table:
            raise DataError(
                f"{path} has no column {name!r}. Curves need {', '.join(REQUIRED_COLUMNS)}."
            )
    if table.empty:
        raise DataError(f"{path} has a header and no rows. Add the curves.")
    table = table.reindex(columns=list(COLUMNS))
    table["group"] = map_distinct(table["group"], text)
    table["measure"] = map_distinct(table["measure"], word_key).replace("crp", "lag-crp")
    table["x"] = numbers(table["x"])
    is_valid = table["measure"].isin(COMPARED) & table["x"].notna()
    for name in ("value", "error"):
        is_blank = table[name].map(text) == ""
        table[name] = numbers(table[name])
        is_valid &= is_blank | table[name].between(0, 1)
    if not is_valid.all():
        raise DataError(
            f"{path}, row {is_valid.idxmin()}: measure must be spc, pfr or crp, x a number, and "
            "value and error proportions from 0 to 1."
        )
    return table[table["group"].map(word_key) != "rational_cmr"]
