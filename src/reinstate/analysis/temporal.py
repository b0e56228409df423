"""Transitions, by their lag in the study list.

A transition to or from a repeat or an intrusion does not count.
"""

import numpy as np
import pandas as pd

from reinstate.analysis.groups import By
from reinstate.analysis.masking import choices
from reinstate.analysis.ranks import rank_table
from reinstate.analysis.tally import Tally
from reinstate.data import RecallData
from reinstate.data.read import DataLike, read


def all_lags(data: RecallData) -> np.ndarray:
    """The lags from −(L − 1) to L − 1, where L is the length of the longest list."""
    return np.arange(1 - data.presented.shape[1], data.presented.shape[1])


def lag_crp(data: DataLike, *, by: By = None) -> pd.DataFrame:
    """Conditional response probability: how often a possible transition of each `lag` is made.

    CRP(lag) = transitions of that lag / transitions at which the item at that lag was available.
    """
    data = read(data)
    lags = all_lags(data)
    tally = Tally(data, by, lag=lags)
    for step in choices(data, after=1):
        groups = tally.groups.of_transitions(step)
        tally.count(groups, step.lags - lags[0], step.chosen, step.available)
    return tally.table("lag-crp")


def compound_lag_crp(data: DataLike, *, by: By = None) -> pd.DataFrame:
    """The lag-CRP for each lag of the `previous` transition, which must have counted too."""
    data = read(data)
    lags = all_lags(data)
    tally = Tally(data, by, previous=lags, lag=lags)
    for step in choices(data, after=2):
        previous_lag = step.previous - step.earlier
        previous_bin = previous_lag - lags[0]
        bins = previous_bin[:, None] * len(lags) + step.lags - lags[0]
        tally.count(tally.groups.of_transitions(step), bins, step.chosen, step.available)
    return tally.table("compound-lag-crp")


def lag_rank(
    data: DataLike, *, by: By = None, permutations: int = 0, seed: int = 0
) -> pd.DataFrame:
    """Temporal clustering: 1 if the nearest available item is always recalled next, 0.5 by chance.

    Args:
        permutations: shuffle each list's correct recalls this often, and add their mean score as
            `baseline`, and as `p` how often they scored at least as high.
    """
    return rank_table("lag-rank", read(data), lambda step: abs(step.lags), by, permutations, seed)
