"""The sampler's draws, labelled and summarised."""

from typing import Any

import numpy as np
import pandas as pd

from reinstate.data import RecallData
from reinstate.data.cells import label_key
from reinstate.fitting.hierarchy.inference import arviz, convergence
from reinstate.fitting.hierarchy.nuts import Statistics
from reinstate.fitting.hierarchy.population import MEAN, Population
from reinstate.runs.journal import Piece

SPREAD = "sd"


def inference_data(
    population: Population, terms: list[str], data: RecallData, draws: Piece, by_list: np.ndarray
) -> dict[str, Any]:
    """ArviZ's groups, each an xarray data set.

    `coefficient` and `sd` are in log odds. `value` is each subject's, in its own units.
    """
    groups = {
        "posterior": {
            "coefficient": draws["coefficients"],
            SPREAD: draws["spread"],
            "value": population.values(draws["x"])[..., population.free],
        },
        "log_likelihood": {"recalls": -by_list},
        "sample_stats": {name: draws[name] for name in Statistics._fields},
    }
    coords = {
        "parameter": population.names,
        "term": terms,
        "subject": [*map(label_key, data.subjects)],
        "list": [*map(data.describe_list, range(len(data)))],
    }
    dims = {
        "coefficient": ["term", "parameter"],
        SPREAD: ["parameter"],
        "value": ["subject", "parameter"],
        "recalls": ["list"],
    }
    return {
        group: arviz().dict_to_dataset(arrays, coords=coords, dims=dims)
        for group, arrays in groups.items()
    }


def population_table(population: Population, terms: list[str], draws: Piece) -> pd.DataFrame:
    """A row for each parameter's mean, contrasts and standard deviation, in log odds.

    A mean is also given as a `value` in the parameter's units, and `p_positive` is then of that.
    """
    every = np.concatenate([draws["coefficients"], draws["spread"][:, :, None]], axis=2).astype(
        float
    )
    flat = every.reshape(-1, *every.shape[2:])
    values = np.full(flat.shape, np.nan)
    values[:, 0] = population.values(flat[:, 0])[:, population.free]
    signed = np.where(np.isnan(values), flat, values)
    columns = dict(
        zip(
            ("estimate", "low", "high"), np.quantile(flat, [0.5, 0.025, 0.975], axis=0), strict=True
        )
    )
    columns |= dict(
        zip(
            ("value", "value_low", "value_high"),
            np.quantile(values, [0.5, 0.025, 0.975], axis=0),
            strict=True,
        )
    )
    columns["p_positive"] = (signed > 0).mean(axis=0)
    columns["r_hat"], columns["ess"] = convergence(every)
    index = pd.MultiIndex.from_product(
        [[*terms, SPREAD], population.names], names=["term", "parameter"]
    )
    table = pd.DataFrame(
        {name: column.ravel() for name, column in columns.items()}, index
    ).reset_index()
    can_be_negative = {
        each.name for each in population.engine.model.parameters if each.bounds[0] < 0
    }
    is_contrast = ~table["term"].isin([MEAN, SPREAD]) | (
        (table["term"] == MEAN) & table["parameter"].isin(can_be_negative)
    )
    return table.assign(p_positive=table["p_positive"].where(is_contrast))
