"""Clustering as a percentile rank, against a baseline of shuffled recalls."""

import dataclasses
from collections.abc import Callable

import numpy as np
import pandas as pd

from reinstate.analysis.groups import By
from reinstate.analysis.masking import Choices, choices
from reinstate.analysis.tally import Tally, ratio_or_nan
from reinstate.data import INTRUSION, RecallData
from reinstate.errors import DataError, require_at_least

# A function that gives (transitions, items) distances from the recall that each starts from.
Distances = Callable[[Choices], np.ndarray]


def rank_table(
    measure: str, data: RecallData, distances: Distances, by: By, permutations: int, seed: int
) -> pd.DataFrame:
    """Each subject's mean percentile rank of transitions, as a table.

    rank = (farther + tied / 2) / others, where `others` counts the available items other than the
    one recalled, and `farther` and `tied` compare their distances with that item's. A transition
    with no other item available has no rank.

    With permutations, p = (1 + shuffles that score at least as high) / (1 + shuffles with a score).
    """
    require_at_least(0, permutations=permutations, seed=seed)
    observed = _ranks(data, distances, Tally(data, by))
    if not permutations:
        return observed.table(measure)
    if not observed.groups.of_whole_lists:
        raise DataError("A shuffled baseline is of whole lists. Group by columns of lists alone.")
    random = np.random.default_rng(int(seed))
    baseline = Tally(data, by)
    # Both counts start at 1, for the observed order.
    at_least_as_high = np.ones(len(observed.values))
    with_a_score = np.ones(len(observed.values))
    for _ in range(int(permutations)):
        shuffled = _shuffled(data, random)
        values = _ranks(shuffled, distances, Tally(shuffled, by)).values
        baseline.score(np.arange(len(values)), 0, values)
        # The margin keeps rounding from breaking a tie.
        at_least_as_high += values >= observed.values - 1e-12
        with_a_score += ~np.isnan(values)
    p = np.where(np.isnan(observed.values), np.nan, at_least_as_high / with_a_score)
    return observed.table(measure, baseline=baseline.values, p=p)


def _ranks(data: RecallData, distances: Distances, tally: Tally) -> Tally:
    """The tally, with the percentile rank of every transition added to it."""
    for step in choices(data, after=1):
        distance = distances(step)
        recalled_distance = np.take_along_axis(distance, step.item[:, None], axis=1)
        farther = ((distance > recalled_distance) & step.available).sum(axis=1)
        nearer = ((distance < recalled_distance) & step.available).sum(axis=1)
        others = step.available.sum(axis=1) - 1
        # This equals (farther + tied / 2) / others, since tied = others − farther − nearer.
        ranks = 0.5 + ratio_or_nan(farther - nearer, 2 * others)
        tally.score(tally.groups.of_transitions(step)[:, 0], 0, ranks)
    return tally


def _shuffled(data: RecallData, random: np.random.Generator) -> RecallData:
    """Each list's correct recalls in a random order. Errors stay where they broke transitions."""
    correct = data.correct
    recalls = np.where(data.recalls == 0, 0, INTRUSION).astype(data.recalls.dtype)
    lists, _ = np.nonzero(correct)
    # A random fraction added to each list's number shuffles within lists, and not between them.
    order = np.argsort(lists + random.random(len(lists)))
    recalls[correct] = data.recalls[correct][order]
    return dataclasses.replace(data, recalls=recalls)
