"""The sampler's draws, labelled and summarised."""

from typing import Any

import numpy as np
import pandas as pd

from reinstate.data import RecallData
from reinstate.data.cells import label_key
from reinstate.estimation import Task
from reinstate.fitting.hierarchy.design import MEAN, GroupDesign
from reinstate.fitting.hierarchy.inference import MOST_R_HAT, arviz, convergence
from reinstate.fitting.hierarchy.nuts import Statistics
from reinstate.fitting.hierarchy.population import Population
from reinstate.likelihood.scoring import score_lists
from reinstate.runs.journal import Piece

SPREAD = "sd"
MEDIAN_AND_LIMITS = [0.5, 0.025, 0.975]


def inference_data(
    population: Population, terms: list[str], data: RecallData, draws: Piece, list_nll: np.ndarray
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
        "log_likelihood": {"recalls": -list_nll},
        "sample_stats": {name: draws[name] for name in Statistics._fields},
    }
    coords = {
        "parameter": population.names,
        "term": terms,
        "subject": [label_key(subject) for subject in data.subjects],
        "list": [data.describe_list(index) for index in range(len(data))],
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


def subject_table(
    task: Task, population: Population, draws: Piece, values: np.ndarray
) -> pd.DataFrame:
    """A row a subject: the values at the posterior mean of x, their NLL, and 95% limits.

    Args:
        values: (draws of all chains, subjects, parameters) values at the draws of x.
    """
    names = task.model.parameter_names
    estimates = population.values(draws["x"].mean(axis=(0, 1), dtype=float))
    _, list_nll = score_lists(task.model, task.data, task.events, estimates)
    table = pd.DataFrame(estimates, columns=names)
    table.insert(0, "nll", np.bincount(task.data.subject_index, list_nll))
    _, low, high = np.quantile(values, MEDIAN_AND_LIMITS, axis=0)
    for column, name in enumerate(names):
        table[f"{name}_low"] = low[:, column]
        table[f"{name}_high"] = high[:, column]
    return table


def subject_diagnostics(draws: Piece) -> pd.DataFrame:
    """A row a subject: the worst R-hat and effective sample size among their parameters."""
    r_hat, ess = convergence(draws["x"])
    return pd.DataFrame(
        {
            "converged": r_hat.max(axis=1) < MOST_R_HAT,
            "at_bound": "",
            "r_hat": r_hat.max(axis=1),
            "ess": ess.min(axis=1),
        }
    )


def population_table(population: Population, design: GroupDesign, draws: Piece) -> pd.DataFrame:
    """A row for each parameter's mean, contrasts and standard deviation, in log odds.

    A mean is also given as a `value` in the parameter's units, and `p_positive` is then of that.
    """
    # Shaped (chains, draws, terms, parameters), with σ as a last term.
    by_chain = np.concatenate([draws["coefficients"], draws["spread"][:, :, None]], axis=2)
    by_chain = by_chain.astype(float)
    log_odds = by_chain.reshape(-1, *by_chain.shape[2:])
    values = np.full(log_odds.shape, np.nan)
    values[:, 0] = population.values(log_odds[:, 0])[:, population.free]

    estimate, low, high = np.quantile(log_odds, MEDIAN_AND_LIMITS, axis=0)
    value, value_low, value_high = np.quantile(values, MEDIAN_AND_LIMITS, axis=0)
    is_positive = np.where(np.isnan(values), log_odds, values) > 0
    r_hat, ess = convergence(by_chain)
    columns = {
        "estimate": estimate,
        "low": low,
        "high": high,
        "value": value,
        "value_low": value_low,
        "value_high": value_high,
        "p_positive": is_positive.mean(axis=0),
        "r_hat": r_hat,
        "ess": ess,
    }
    terms = [*design.terms, SPREAD]
    index = pd.MultiIndex.from_product([terms, population.names], names=["term", "parameter"])
    table = index.to_frame(index=False)
    for name, column in columns.items():
        table[name] = column.ravel()

    # The chance of being positive says nothing of what cannot be negative.
    signed = [each.name for each in population.model.parameters if each.bounds[0] < 0]
    is_contrast = ~table["term"].isin([MEAN, SPREAD])
    is_signed_mean = (table["term"] == MEAN) & table["parameter"].isin(signed)
    table["p_positive"] = table["p_positive"].where(is_contrast | is_signed_mean)
    if design.reference:
        table["reference"] = np.where(table["term"] == SPREAD, "", design.reference)
    return table
