"""How similar the words of each list are to one another."""

import numpy as np
import pandas as pd

from reinstate.data.cells import word_key
from reinstate.data.dataset import RecallData
from reinstate.data.vectors import RANDOM, VectorsLike, WordVectors, read_vectors
from reinstate.errors import DataError, abridge

SimilarityLike = VectorsLike | pd.DataFrame

# About how many numbers are gathered at once.
BATCH_NUMBERS = 2**21


def meaningful_vectors(source: VectorsLike) -> WordVectors:
    """The vectors that `read_vectors` gives. Random ones are refused, as they have no meaning."""
    vectors = read_vectors(source)
    if vectors.name == RANDOM:
        raise DataError(
            "Similarity needs word vectors. Give a file, glove-50 or hub:OWNER/MODEL with "
            "--vectors (vectors= in Python)."
        )
    return vectors


def similarities(data: RecallData, source: SimilarityLike) -> np.ndarray:
    """(lists, length, length) cosines of word vectors, or the entries of a square table of words.

    Entries for padding mean nothing.
    """
    codes, words = data.word_codes
    if isinstance(source, pd.DataFrame):
        matrix = _similarity_matrix(source, words)
        return matrix[codes[:, :, None], codes[:, None, :]]
    vectors = meaningful_vectors(source).lookup(words).astype(float)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    batch_count = 1 + codes.size * vectors.shape[1] // BATCH_NUMBERS
    cosines = []
    for batch in np.array_split(codes, batch_count):
        list_vectors = vectors[batch]
        cosines.append(list_vectors @ list_vectors.mT)
    return np.concatenate(cosines)


def _similarity_matrix(table: pd.DataFrame, words: list[str]) -> np.ndarray:
    """(words, words) the table's entries for these words, with 0 on the diagonal."""
    keys = pd.Index(map(word_key, words))
    indices = []
    for labels in (table.index.map(word_key), table.columns.map(word_key)):
        if labels.has_duplicates or not keys.isin(labels).all():
            repeated_or_missing = [*labels[labels.duplicated()], *keys[~keys.isin(labels)]]
            raise DataError(
                "A table of similarities needs one row and one column for each studied word. "
                f"Check {abridge(repeated_or_missing, 20)}."
            )
        indices.append(labels.get_indexer(keys))
    rows, columns = indices
    matrix = table.iloc[rows, columns].to_numpy(dtype=float, copy=True)
    np.fill_diagonal(matrix, 0)
    if not np.isfinite(matrix).all():
        raise DataError("The table of similarities has blanks for studied words. Fill them in.")
    return matrix
