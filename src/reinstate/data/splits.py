"""A random order of each subject's lists, for splitting them into folds or held-out sets."""

import hashlib

import numpy as np

from reinstate.data.dataset import RecallData


def shuffled_ranks(data: RecallData, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """For each list: its rank from 0 in a shuffle of its subject's lists, and their number.

    A subject's shuffle is seeded by their id, so it does not depend on who else is in the data.
    """
    counts = np.bincount(data.subject_index)
    ranks = []
    for subject, count in zip(data.subjects, counts, strict=True):
        subject_hash = hashlib.sha256(str(subject).encode()).digest()
        random = np.random.default_rng([seed, *subject_hash])
        ranks.append(random.permutation(count))
    return np.concatenate(ranks), np.repeat(counts, counts)
