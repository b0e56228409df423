"""Clustering as a percentile rank, against a baseline of shuffled recalls."""

import dataclasses
from collections.abc import Callable

import numpy as np
import pandas as pd

from reinstate.analysis.groups import By
from reinstate.analysis.masking import Choices, choices
from reinstate.analysis.tally import Tally
from reinstate.data import INTRUSION, RecallData
from reinstate.errors import DataError, require_at_least

# From some transitions, (transitions, items) how far each item is.
Distances = Callable[[Choices], np.ndarray]


def rank_table(
    measure: str, data: RecallData, distances: Distances, by: By, permutations: int, seed: int
) -> pd.DataFrame:
    """The mean share of the other available items that were farther than the one recalled.

    Ties count half. A transition with no other item available has no rank.
    """
    require_at_least(0, permutations=permutations, seed=seed)
    observed = _ranks(data, distances, Tally(data, by))
    if not permutations:
        return observed.table(measure)
    if not observed.groups.of_whole_lists:
        raise DataError("A shuffled baseline is of whole lists. Group by columns of lists alone.")
    random, pooled = np.random.default_rng(int(seed)), Tally(data, by)
    reached, scored = np.ones((2, len(observed.values)))
    for _ in range(int(permutations)):
        shuffled = _shuffled(data, random)
        values = _ranks(shuffled, distances, Tally(shuffled, by)).values
        pooled.score(np.arange(len(values)), 0, values)
        reached += values >= observed.values - 1e-12
        scored += ~np.isnan(values)
    p = np.where(np.isnan(observed.values), np.nan, reached / scored)
    return observed.table(measure, baseline=pooled.values, p=p)


def _ranks(data: RecallData, distances: Distances, tally: Tally) -> Tally:
    for step in choices(data, after=1):
        each = distances(step)
        gone = np.take_along_axis(each, step.item[:, None], axis=1)
        farther, nearer = (
            (side & step.available).sum(axis=1) for side in (each > gone, each < gone)
        )
        others = step.available.sum(axis=1) - 1
        ranks = 0.5 + (farther - nearer) / np.where(others > 0, 2 * others, np.nan)
        tally.score(tally.groups.of_transitions(step)[:, 0], 0, ranks)
    return tally


def _shuffled(data: RecallData, random: np.random.Generator) -> RecallData:
    """Each list's correct recalls in a random order. Errors stay where they broke transitions."""
    correct = data.correct
    recalls = np.where(data.recalls == 0, 0, INTRUSION).astype(data.recalls.dtype)
    lists = np.nonzero(correct)[0]
    recalls[correct] = data.recalls[correct][np.argsort(lists + random.random(len(lists)))]
    return dataclasses.replace(data, recalls=recalls)
