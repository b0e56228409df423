"""How far one set of recalls is from another, on the three standard curves."""

import numpy as np
import pandas as pd

from reinstate.analysis.measures import MEASURES
from reinstate.analysis.tally import ratio_or_nan
from reinstate.data import RecallData

COMPARED = ("spc", "pfr", "lag-crp")
MAX_LAG = 4

Grids = dict[str, np.ndarray]


def curve_grids(data: RecallData, length: int) -> Grids:
    """For each compared measure, (subjects, bins) values, for lists of up to this length."""
    grids = {}
    for measure in COMPARED:
        curve = MEASURES[measure](data)
        values = curve["value"].to_numpy().reshape(len(data.subjects), -1)
        axis = "lag" if "lag" in curve else "position"
        by_bin = pd.DataFrame(values, columns=curve[axis].unique())
        grids[measure] = by_bin.reindex(columns=bins(measure, length)).to_numpy()
    return grids


def bins(measure: str, length: int) -> np.ndarray:
    """The lags or serial positions that are compared."""
    if measure == "lag-crp":
        return np.arange(-MAX_LAG, MAX_LAG + 1)
    return np.arange(1, length + 1)


def rmse(observed: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Each row's root mean squared error, √mean((observed − predicted)²).

    The mean is over the bins that were observed. A bin with no prediction predicts 0.
    """
    return np.sqrt(mean_of_known((observed - np.nan_to_num(predicted)) ** 2, axis=1))


def scaled_error(observed: Grids, predicted: Grids) -> np.ndarray:
    """Row by row, the sum of the curves' RMSEs, each divided by the range of the observed curve."""
    errors = []
    for measure, grid in observed.items():
        spread = np.fmax.reduce(grid, axis=1) - np.fmin.reduce(grid, axis=1)
        errors.append(rmse(grid, predicted[measure]) / np.where(spread > 0, spread, 1))
    return np.nansum(errors, axis=0)


def mean_of_known(values: np.ndarray, axis: int) -> np.ndarray:
    """The mean along an axis of the values that are not NaN, or NaN if there are none."""
    counts = (~np.isnan(values)).sum(axis=axis)
    return ratio_or_nan(np.nansum(values, axis=axis), counts)
