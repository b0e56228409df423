"""Parameter values as users give them, checked and lined up with a data set's subjects."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from reinstate.data.cells import label_key, numbers, text, tidy_table
from reinstate.data.delimited import read_delimited
from reinstate.data.files import PathLike
from reinstate.errors import ModelError, abridge, suggest
from reinstate.models.parameters import Parameter
from reinstate.models.protocol import Model

ParamsLike = Mapping[str, float] | pd.Series | pd.DataFrame | PathLike | None

# The subject of a pooled fit's one row, which applies to everyone.
POOLED = "pooled"


def values_by_subject(model: Model, params: ParamsLike, subjects: pd.Index) -> np.ndarray:
    """(subjects, parameters) values, from a mapping, a table or a CSV file.

    A table has a row a subject, or one row without a subject that applies to everyone.
    Parameters that the model fixes may be left out.
    """
    table, source = _as_table(model, params)
    values = np.empty((len(table), len(model.parameters)))
    for column, parameter in enumerate(model.parameters):
        values[:, column] = _column(parameter, table, source)
    if not model.parameters:
        return np.empty((len(subjects), 0))
    return values[_rows(table, subjects, source)]


def _as_table(model: Model, params: ParamsLike) -> tuple[pd.DataFrame, str]:
    names = model.parameter_names
    intervals = (f"{name}_{end}" for name in names for end in ("low", "high"))
    known = (*names, "subject", "nll", *intervals)
    if params is None or isinstance(params, Mapping | pd.Series):
        table, source = pd.DataFrame([{} if params is None else dict(params)]), "params"
    elif isinstance(params, pd.DataFrame):
        table, source = params, "params"
        if table.index.name == "subject" and "subject" not in table:
            table = table.reset_index()
    else:
        table, source = read_delimited(params, known), str(params)
    if len(table.columns):
        table = tidy_table(table, known, source)
    # A column of text, or an unnamed index, cannot be a misspelt parameter. Any other may be.
    named = [
        name for name in table.columns.difference(list(known), sort=False) if name != "column_1"
    ]
    if unknown := [name for name in named if numbers(table[name]).notna().any()]:
        raise ModelError(
            f"{source}: {model.name} has no parameter {unknown[0]!r}. Remove or rename that "
            f"column. {suggest(unknown[0], names)}"
        )
    if missing := [p.name for p in model.parameters if p.free and p.name not in table]:
        raise ModelError(
            f"{source} has no value for {abridge(missing, 15)}. Add them, or fix them in the model."
        )
    return table, source


def _column(parameter: Parameter, table: pd.DataFrame, source: str) -> np.ndarray | float:
    low, high = parameter.bounds
    if parameter.name not in table:
        return low
    values = numbers(table[parameter.name])
    if len(bad := np.flatnonzero(~values.between(low, high))):
        allowed = f"a number from {low:g} to {high:g}, with a decimal point"
        allowed = allowed if parameter.free else f"its fixed {low!r}"
        raise ModelError(
            f"{source}, row {table.index[bad[0]]}: {parameter.name} is "
            f"{text(table[parameter.name].iloc[bad[0]])!r}. It must be {allowed}."
        )
    return values.to_numpy()


def _rows(table: pd.DataFrame, subjects: pd.Index, source: str) -> np.ndarray:
    if "subject" not in table and len(table) != 1:
        raise ModelError(
            f"{source} has {len(table)} rows and no subject column. Add one, or keep a single row "
            "to apply it to everyone."
        )
    keys = pd.Index([label_key(cell) for cell in table.get("subject", [POOLED])])
    if list(keys) == [POOLED]:
        return np.zeros(len(subjects), dtype=int)
    if keys.has_duplicates:
        twice = abridge(keys[keys.duplicated()].unique())
        raise ModelError(f"{source} has more than one row for subject {twice}. Keep one each.")
    rows = keys.get_indexer(subjects.map(label_key))
    if (rows < 0).any():
        raise ModelError(
            f"{source} has no row for subject {abridge(subjects[rows < 0])}. Add rows, or select "
            "only the subjects that it has (--where subject=... or data.select)."
        )
    return rows
