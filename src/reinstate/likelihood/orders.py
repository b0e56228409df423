"""Recall orders for the order-free likelihood: P(set) = Σ P(order), over the set's orders.

Small sets are enumerated. For larger ones the sum is estimated by importance sampling. The
proposal does not depend on the parameters, so the estimate is smooth in them.
"""

import math
from itertools import permutations

import numpy as np

# The proposal mixes walks that favour near and late items this strongly. The uniform walk bounds
# the weights for models that have no such preference.
STRENGTHS = np.array([0.0, 0.8, 1.2, 1.6])
FORWARD_BIAS = 1.5
SEQUENCES_AT_ONCE = 2**12


def recall_orders(
    recalls: np.ndarray, lengths: np.ndarray, most: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """(lists, orders, events) orders of each row's items, and (lists, orders) their log weights."""
    random = np.random.default_rng(seed)
    sizes = np.count_nonzero(recalls, axis=1)
    count = min(most, math.factorial(sizes.max()))
    orders = np.zeros((len(recalls), count, recalls.shape[1]), dtype=recalls.dtype)
    log_weights = np.zeros((len(recalls), count))
    for size in np.unique(sizes[sizes > 0]):
        rows = np.flatnonzero(sizes == size)
        for part in np.array_split(
            rows, min(len(rows), -(-len(rows) * count // SEQUENCES_AT_ONCE))
        ):
            # Sorted, so that the order in which the items were recorded has no effect.
            items = np.sort(recalls[part, :size])
            if math.factorial(size) <= count:
                every = np.resize(list(permutations(range(size))), (count, size))
                orders[part, :, :size] = items[:, every]
            else:
                orders[part, :, :size], log_weights[part] = _sample(
                    items, lengths[part], count, random
                )
    distinct = np.array([min(count, math.factorial(size)) for size in range(sizes.max() + 1)])
    log_weights[np.arange(count) >= distinct[sizes, None]] = -np.inf
    return orders, log_weights


def _sample(
    items: np.ndarray, lengths: np.ndarray, count: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    lists, size = items.shape
    # Walks start just past the end of the list, which is the last row here.
    lags = items[:, None, :] - np.column_stack([items, lengths + 1])[:, :, None]
    appeal = np.where(lags > 0, FORWARD_BIAS, 1) / np.abs(lags).clip(1)
    appeal = appeal[:, :, None, :] ** STRENGTHS[:, None]
    rows, columns = np.arange(lists)[:, None], np.arange(count)
    walk = random.integers(len(STRENGTHS), size=(lists, count))
    at = np.full((lists, count), size)
    left = np.ones((lists, count, size))
    log_density = np.zeros((lists, count, len(STRENGTHS)))
    orders = np.empty((lists, count, size), dtype=items.dtype)
    for step in range(size):
        totals = np.einsum("lcsi,lci->lcs", appeal[rows, at], left)
        cumulative = (appeal[rows, at, walk] * left).cumsum(axis=-1)
        drawn = (cumulative <= random.random((lists, count, 1)) * cumulative[..., -1:]).sum(axis=-1)
        log_density += np.log(appeal[rows, at, :, drawn] / totals)
        orders[:, :, step], left[rows, columns, drawn], at = items[rows, drawn], 0, drawn
    log_mixture = np.logaddexp.reduce(log_density, axis=-1) - math.log(len(STRENGTHS))
    return orders, -log_mixture - math.log(count)
