"""Transitions, by the similarity of their words."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from reinstate.analysis.groups import By
from reinstate.analysis.masking import Choices, choices
from reinstate.analysis.ranks import rank_table
from reinstate.analysis.tally import Tally
from reinstate.data.read import DataLike, read
from reinstate.data.similarity import SimilarityLike, similarities
from reinstate.errors import ReinstateError

BINS = 10


def semantic_crp(
    data: DataLike, vectors: SimilarityLike, *, by: By = None, edges: ArrayLike | None = None
) -> pd.DataFrame:
    """How often a possible transition to a word of some `similarity` is made.

    Args:
        vectors: word vectors, whose cosines are used, or a square table of similarities.
        edges: of the bins, each of which holds its upper edge and is named by its middle. By
            default they are the deciles of the lists' pairs of words, named by their medians.
    """
    data = read(data)
    similarity = similarities(data, vectors)
    if edges is None:
        edges, middles = _decile_bins(similarity, data.first_presentations)
    else:
        edges = np.asarray(edges, dtype=float)
        if edges.ndim != 1 or len(edges) < 2 or not (np.diff(edges) > 0).all():
            raise ReinstateError(f"edges must be two or more rising numbers, not {edges}.")
        middles = (edges[1:] + edges[:-1]) / 2
    tally = Tally(data, by, similarity=middles)
    for step in choices(data, after=1):
        bins = np.searchsorted(edges, similarity[step.lists, step.previous]) - 1
        possible = step.available & (bins >= 0) & (bins < len(middles))
        tally.count(tally.groups.of_transitions(step), bins, step.chosen & possible, possible)
    return tally.table("semantic-crp")


def _decile_bins(similarity: np.ndarray, is_item: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The edges and medians of bins that each hold a tenth of the lists' pairs of words.

    Deciles that are equal make one bin.
    """
    off_diagonal = ~np.eye(is_item.shape[1], dtype=bool)
    pairs = similarity[is_item[:, :, None] & is_item[:, None, :] & off_diagonal]
    if len(pairs) == 0:
        pairs = np.zeros(1)
    # These alternate between a bin's edge and its median.
    quantiles = np.quantile(pairs, np.linspace(0, 1, 2 * BINS + 1))
    upper_edges, distinct_bins = np.unique(quantiles[2::2], return_index=True)
    medians = quantiles[1::2][distinct_bins]
    return np.append(-np.inf, upper_edges), medians


def distance_rank(
    data: DataLike, vectors: SimilarityLike, *, by: By = None, permutations: int = 0, seed: int = 0
) -> pd.DataFrame:
    """Semantic clustering: 1 if the most similar available word is always next, 0.5 by chance.

    `semantic_crp` describes `vectors`, and `lag_rank` the permutations.
    """
    data = read(data)
    distance = -similarities(data, vectors)

    def distances(step: Choices) -> np.ndarray:
        return distance[step.lists, step.previous]

    return rank_table("distance-rank", data, distances, by, permutations, seed)
