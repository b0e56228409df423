"""Dealing each subject's lists out at random."""

import hashlib

import numpy as np

from reinstate.data.dataset import RecallData


def shuffled_ranks(data: RecallData, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """For each list: its place in a shuffle of its subject's lists, and how many those are.

    A subject's shuffle does not depend on who else is in the data.
    """
    counts = np.bincount(data.subject_index)
    ranks = [
        np.random.default_rng([seed, *hashlib.sha256(str(subject).encode()).digest()]).permutation(
            count
        )
        for subject, count in zip(data.subjects, counts, strict=True)
    ]
    return np.concatenate(ranks), np.repeat(counts, counts)
