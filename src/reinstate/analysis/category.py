"""Clustering by a column of the study rows, such as a category or an encoding task."""

import numpy as np
import pandas as pd

from reinstate.analysis.groups import By
from reinstate.analysis.masking import choices
from reinstate.analysis.tally import Tally, ratio_or_nan
from reinstate.data import RecallData
from reinstate.data.read import DataLike, read


def category_crp(data: DataLike, category: str = "category", *, by: By = None) -> pd.DataFrame:
    """How often a transition stays within its category, of those that could."""
    data = read(data)
    categories = data.study_categories(category)
    tally = Tally(data, by)
    for step in choices(data, after=1):
        previous_category = categories[step.lists, step.previous]
        same_category = categories[step.lists] == previous_category[:, None]
        actual = (same_category & step.chosen).any(axis=1)
        possible = (same_category & step.available).any(axis=1)
        tally.count(tally.groups.of_transitions(step)[:, 0], 0, actual, possible)
    return tally.table("category-crp")


def arc(data: DataLike, category: str = "category", *, by: By = None) -> pd.DataFrame:
    """The adjusted ratio of clustering: 0 by chance, and 1 if each category is recalled in one run.

    ARC = (R − E) / (N − k − E), with E = Σ n_i·(n_i − 1) / N. R counts successive recalls of one
    category, among N recalls from k categories, of which n_i are from category i.

    Errors are removed first. A list whose order could make no difference has no score.
    """
    data = read(data)
    data.require_order("clustering")
    recalled = _recalled_categories(data, data.study_categories(category))
    per_category = (recalled[:, :, None] == np.arange(1, recalled.max() + 1)).sum(axis=1)
    recall_count = per_category.sum(axis=1)
    observed = _category_repetitions(recalled)
    expected = (per_category * (per_category - 1)).sum(axis=1) / recall_count.clip(1)
    maximum = recall_count - np.count_nonzero(per_category, axis=1)
    scores = ratio_or_nan(observed - expected, maximum - expected)
    return _mean_over_lists("arc", data, by, scores)


def lbc(data: DataLike, category: str = "category", *, by: By = None) -> pd.DataFrame:
    """List-based clustering: successive recalls of one category, beyond what the list predicts.

    LBC = R − (N − 1)·p. R counts successive recalls of one category, among N recalls, and p is the
    chance that two items of the list are of one category.

    Random recall scores 0 on average, whatever the sizes of the categories. Errors are removed
    first. A list with no correct recall has no score.
    """
    data = read(data)
    data.require_order("clustering")
    studied = np.where(data.first_presentations, data.study_categories(category), 0)
    recalled = _recalled_categories(data, studied)
    recall_count = np.count_nonzero(recalled, axis=1)
    observed = _category_repetitions(recalled)
    expected = (recall_count - 1) * _chance_of_one_category(studied)
    scores = np.where(recall_count > 0, observed - expected, np.nan)
    return _mean_over_lists("lbc", data, by, scores)


def _chance_of_one_category(studied: np.ndarray) -> np.ndarray:
    """For each list, the share of its pairs of items that are of one category. 0 is no item."""
    ordered = np.sort(studied, axis=1)
    position = np.arange(ordered.shape[1])
    starts_category = np.diff(ordered, axis=1, prepend=0) > 0
    category_start = np.maximum.accumulate(np.where(starts_category, position, 0), axis=1)
    # Once sorted, an item makes a pair with each one between it and the start of its category.
    same_pairs = np.where(ordered > 0, position - category_start, 0).sum(axis=1)
    length = np.count_nonzero(studied, axis=1)
    all_pairs = length * (length - 1) / 2
    return same_pairs / all_pairs.clip(1)


def _recalled_categories(data: RecallData, studied: np.ndarray) -> np.ndarray:
    """(lists, outputs) the category of each correct recall, padded with 0."""
    # Item codes count from 1, and the added column 0 is for padding.
    by_item_code = np.pad(studied, ((0, 0), (1, 0)))
    return np.take_along_axis(by_item_code, data.cleaned_recalls(), axis=1)


def _category_repetitions(recalled: np.ndarray) -> np.ndarray:
    """For each list, how many recalls are of the same category as the recall before."""
    same_as_previous = recalled[:, 1:] == recalled[:, :-1]
    return (same_as_previous & (recalled[:, 1:] > 0)).sum(axis=1)


def _mean_over_lists(measure: str, data: RecallData, by: By, scores: np.ndarray) -> pd.DataFrame:
    """The table of each subject's and group's mean, from a score for each list."""
    tally = Tally(data, by)
    for level in ("study", "recall"):
        tally.groups.refuse(level, f"changes within a list, and {measure} scores whole lists")
    tally.score(tally.groups.of_lists, 0, scores)
    return tally.table(measure)
