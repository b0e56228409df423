"""Parameter values as users give them, checked and lined up with a data set's subjects."""

import os
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from reinstate.data import RecallData
from reinstate.data.cells import label_key, map_distinct, numbers, text, tidy_table
from reinstate.data.delimited import read_delimited
from reinstate.data.files import PathLike
from reinstate.data.read import DataLike, log, read
from reinstate.errors import ModelError, abridge, suggest
from reinstate.models.beside import with_saved_settings
from reinstate.models.covariates import centres
from reinstate.models.parameters import Parameter
from reinstate.models.protocol import Model, require_model

ParamsLike = Mapping[str, float] | pd.Series | pd.DataFrame | PathLike | None

# The subject of a pooled fit's one row, which applies to everyone.
POOLED = "pooled"


class ModelOnData(NamedTuple):
    """A model that is ready for some data, and a row of its values for each of their subjects."""

    model: Model
    data: RecallData
    values: np.ndarray


def bind_to_data(
    model: Model, data: DataLike, params: ParamsLike, *, to_score: bool = False
) -> ModelOnData:
    """The model made ready for the data, the data as read, and each subject's checked values.

    A table has a row a subject, or one row without a subject that applies to everyone.
    Parameters that the model fixes may be left out. Subjects whom a fit left blank are dropped.

    Args:
        to_score: keep a subject who has blanks and recalls nothing in these data either, since
            the blank values then have no effect on their score.
    """
    require_model(model)
    data = read(data)
    if isinstance(params, str | os.PathLike):
        model = with_saved_settings(model, params)
    model = model.for_data(data)
    table, source = _as_table(model, params)
    model = _with_centres(model, table, source)
    values = _values_by_subject(model, table, data.subjects, source)

    if to_score:
        values = _fill_harmless_blanks(model, data, values)
    blank = np.isnan(values).any(axis=1)
    blank_subjects = list(map(str, data.subjects[blank]))
    if blank.all():
        raise ModelError(f"{source} is blank for subject {abridge(blank_subjects)}. Select others.")
    if blank.any():
        log.warning(
            "Subject %s has no fitted values, and is left out.", abridge(blank_subjects, 20)
        )
        data, values = data.select(~blank[data.subject_index]), values[~blank]
    unknown = model.unknown_subjects(data)
    if unknown.any():
        log.warning(
            "The network was not trained on subject %s, and takes them for the average subject. "
            "Check that the ids are those of the fit, or adapt the network.",
            abridge(data.subjects[unknown], 20),
        )
    return ModelOnData(model, data, values)


def _fill_harmless_blanks(model: Model, data: RecallData, values: np.ndarray) -> np.ndarray:
    """The values, with typical ones in the blanks of fitted subjects who recall nothing."""
    if model.remembers or model.predicted.errors:
        # A blank value could then act through earlier lists, or through intrusions.
        return values
    recalls_nothing = np.bincount(data.subject_index, data.correct.sum(axis=1)) == 0
    was_fitted = ~np.isnan(values).all(axis=1)
    harmless = np.isnan(values) & (recalls_nothing & was_fitted)[:, None]
    typical = [np.mean(parameter.likely) for parameter in model.parameters]
    return np.where(harmless, typical, values)


def read_values(model: Model, path: PathLike) -> pd.DataFrame:
    """A CSV file of values as a table. The options of a saved fit beside it are not read."""
    table = read_delimited(path, _known_columns(model))
    table.attrs["source"] = str(path)
    return table


def _known_columns(model: Model) -> tuple[str, ...]:
    """The names of the columns that a table of this model's values may have."""
    names = model.parameter_names
    intervals = [f"{name}_{end}" for name in names for end in ("low", "high")]
    unlisted = [parameter.name for parameter in model.unlisted_parameters]
    return (*names, *unlisted, "subject", "nll", *intervals, *centres(model.formula_covariates))


def _as_table(model: Model, params: ParamsLike) -> tuple[pd.DataFrame, str]:
    """The values as a table with the usual column names, and what to call it in messages."""
    if params is None:
        table = pd.DataFrame([{}])
    elif isinstance(params, Mapping | pd.Series):
        table = pd.DataFrame([dict(params)])
    elif isinstance(params, pd.DataFrame):
        table = params
        if table.index.name == "subject" and "subject" not in table:
            table = table.reset_index()
    else:
        table = read_values(model, params)
    known, source = _known_columns(model), table.attrs.get("source", "params")
    if len(table.columns):
        table = tidy_table(table, known, source)
    # A column of text, or an unnamed index, cannot be a misspelt parameter. Any other may be.
    for name in table.columns.difference([*known, "column_1"], sort=False):
        if numbers(table[name]).notna().any():
            raise ModelError(
                f"{source}: {model.name} has no parameter {name!r}. Remove or rename that "
                f"column. {suggest(name, model.parameter_names)}"
            )
    for parameter in model.unlisted_parameters:
        # A column for it must agree with the default at which the model fixes it.
        _checked_column(parameter, table, source)
    missing = [p.name for p in model.parameters if p.free and p.name not in table]
    if missing:
        raise ModelError(
            f"{source} has no value for {abridge(missing, 15)}. Add them, or fix them in the model."
        )
    return table, source


def _with_centres(model: Model, table: pd.DataFrame, source: str) -> Model:
    """The model with its covariates centred where the table says that its values hold."""
    covariates = []
    for covariate in model.formula_covariates:
        if covariate.centre_column in table:
            given = numbers(table[covariate.centre_column]).unique()
            if len(given) != 1 or not np.isfinite(given[0]):
                raise ModelError(
                    f"{source}: {covariate.centre_column} is a covariate's centre, and must be "
                    "one number in every row. Use the rows of each fit separately."
                )
            covariate = covariate._replace(centre=float(given[0]))
        covariates.append(covariate)
    if tuple(covariates) == model.formula_covariates:
        return model
    return model.replace(covariates=covariates)


def _values_by_subject(
    model: Model, table: pd.DataFrame, subjects: pd.Index, source: str
) -> np.ndarray:
    """(subjects, parameters) values, with NaN where a fit has left a blank."""
    if not model.parameters:
        return np.empty((len(subjects), 0))
    values = np.full((len(table), len(model.parameters)), np.nan)
    # Only a fit's table, which has NLLs, may have blanks. In any other, a gap is a mistake.
    is_fit = "nll" in table
    for column, parameter in enumerate(model.parameters):
        filled = np.ones(len(table), dtype=bool)
        if is_fit and parameter.name in table:
            filled = (map_distinct(table[parameter.name], text) != "").to_numpy()
        values[filled, column] = _checked_column(parameter, table[filled], source)
    return values[_subject_rows(table, subjects, source)]


def _checked_column(parameter: Parameter, table: pd.DataFrame, source: str) -> np.ndarray | float:
    """A parameter's value in each row, or its fixed value if the table has no column for it."""
    low, high = parameter.bounds
    if parameter.name not in table:
        return low
    values = numbers(table[parameter.name])
    if parameter.any_value:
        valid, allowed = np.isfinite(values), "a number, with a decimal point"
    elif parameter.free:
        valid = values.between(low, high)
        allowed = f"a number from {low:g} to {high:g}, with a decimal point"
    else:
        valid, allowed = values == low, f"its fixed {low!r}"
    bad = np.flatnonzero(~valid)
    if len(bad):
        raise ModelError(
            f"{source}, row {table.index[bad[0]]}: {parameter.name} is "
            f"{text(table[parameter.name].iloc[bad[0]])!r}. It must be {allowed}."
        )
    return values.to_numpy()


def _subject_rows(table: pd.DataFrame, subjects: pd.Index, source: str) -> np.ndarray:
    """For each subject, the row of the table that holds their values."""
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
