"""The sampler's draws, labelled and summarised."""

from typing import Any

import numpy as np
import pandas as pd

from reinstate.data import RecallData
from reinstate.data.cells import label_key
from reinstate.estimation import Task
from reinstate.fitting.hierarchy import tables
from reinstate.fitting.hierarchy.design import GroupDesign
from reinstate.fitting.hierarchy.inference import MOST_R_HAT, arviz, convergence
from reinstate.fitting.hierarchy.nuts import Statistics
from reinstate.fitting.hierarchy.population import Population
from reinstate.fitting.hierarchy.tables import SPREAD
from reinstate.runs.journal import Piece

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
    estimates = population.values(draws["x"].mean(axis=(0, 1), dtype=float))
    _, low, high = np.quantile(values, MEDIAN_AND_LIMITS, axis=0)
    return tables.subject_table(task, estimates, low, high)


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
    """The population's table, from the medians and quantiles of the draws."""
    # Shaped (chains, draws, terms, parameters), with σ as a last term.
    by_chain = np.concatenate([draws["coefficients"], draws["spread"][:, :, None]], axis=2)
    by_chain = by_chain.astype(float)
    log_odds = by_chain.reshape(-1, *by_chain.shape[2:])
    estimate, low, high = np.quantile(log_odds, MEDIAN_AND_LIMITS, axis=0)
    p_positive = (log_odds > tables.where_zero(population)).mean(axis=0)
    r_hat, ess = convergence(by_chain)
    summary = tables.Summary(estimate, low, high, p_positive, r_hat, ess)
    return tables.population_table(population, design, summary)
