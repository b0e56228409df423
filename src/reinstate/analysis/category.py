"""Clustering by a column of the study rows, such as a category or an encoding task."""

import numpy as np
import pandas as pd

from reinstate.analysis.groups import By
from reinstate.analysis.masking import choices
from reinstate.analysis.tally import Tally
from reinstate.data import RecallData
from reinstate.data.read import DataLike, read


def category_crp(data: DataLike, category: str = "category", *, by: By = None) -> pd.DataFrame:
    """How often a transition stays within its category, of those that could."""
    data = read(data)
    kinds, tally = data.study_categories(category), Tally(data, by)
    for step in choices(data, after=1):
        same = kinds[step.lists] == kinds[step.lists, step.previous][:, None]
        actual, possible = ((same & x).any(axis=1) for x in (step.chosen, step.available))
        tally.count(tally.groups.of_transitions(step)[:, 0], 0, actual, possible)
    return tally.table("category-crp")


def arc(data: DataLike, category: str = "category", *, by: By = None) -> pd.DataFrame:
    """The adjusted ratio of clustering: 0 by chance, and 1 if each category is recalled in one run.

    Errors are removed first. A list whose order could make no difference has no score.
    """
    data = read(data)
    kinds, runs = _recalled(data, data.study_categories(category))
    counts = (kinds[:, :, None] == np.arange(1, kinds.max() + 1)).sum(axis=1)
    recalled = counts.sum(axis=1)
    expected = (counts * (counts - 1)).sum(axis=1) / recalled.clip(1)
    room = recalled - np.count_nonzero(counts, axis=1) - expected
    return _mean("arc", data, by, (runs - expected) / np.where(room > 0, room, np.nan))


def lbc(data: DataLike, category: str = "category", *, by: By = None) -> pd.DataFrame:
    """List-based clustering: successive recalls of one category, beyond what the list predicts.

    Random recall scores 0 on average, whatever the sizes of the categories. Errors are removed
    first. A list with no correct recall has no score.
    """
    data = read(data)
    studied = data.study_categories(category) * data.first_presentations
    kinds, observed = _recalled(data, studied)
    recalled = np.count_nonzero(kinds, axis=1)
    expected = (recalled - 1) * _chance_of_one_category(studied)
    return _mean("lbc", data, by, np.where(recalled > 0, observed - expected, np.nan))


def _chance_of_one_category(studied: np.ndarray) -> np.ndarray:
    """For each list, the share of its pairs of items that are of one category. 0 is no item."""
    ordered = np.sort(studied, axis=1)
    position = np.arange(ordered.shape[1])
    starts_category = np.diff(ordered, axis=1, prepend=0) > 0
    category_start = np.maximum.accumulate(position * starts_category, axis=1)
    # Once sorted, an item makes a pair with each one between it and the start of its category.
    same_pairs = ((position - category_start) * (ordered > 0)).sum(axis=1)
    length = np.count_nonzero(studied, axis=1)
    all_pairs = length * (length - 1) / 2
    return same_pairs / all_pairs.clip(1)


def _recalled(data: RecallData, studied: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The category of each correct recall, and how often a list's next one is of the same."""
    kinds = np.take_along_axis(np.pad(studied, ((0, 0), (1, 0))), data.cleaned_recalls(), axis=1)
    return kinds, ((kinds[:, 1:] == kinds[:, :-1]) & (kinds[:, 1:] > 0)).sum(axis=1)


def _mean(measure: str, data: RecallData, by: By, scores: np.ndarray) -> pd.DataFrame:
    tally = Tally(data, by)
    for level in ("study", "recall"):
        tally.groups.refuse(level, f"changes within a list, and {measure} scores whole lists")
    tally.score(tally.groups.of_lists, 0, scores)
    return tally.table(measure)
