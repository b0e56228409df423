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
        part_count = min(len(rows), math.ceil(len(rows) * count / SEQUENCES_AT_ONCE))
        for part in np.array_split(rows, part_count):
            # Sorted, so that the order in which the items were recorded has no effect.
            items = np.sort(recalls[part, :size])
            if math.factorial(size) <= count:
                every_order = np.resize(list(permutations(range(size))), (count, size))
                orders[part, :, :size] = items[:, every_order]
            else:
                sampled, log_weights[part] = _sample(items, lengths[part], count, random)
                orders[part, :, :size] = sampled
    # A small set's orders are repeated to fill its row, and the copies get no weight.
    distinct = np.array([min(count, math.factorial(size)) for size in range(sizes.max() + 1)])
    log_weights[np.arange(count) >= distinct[sizes, None]] = -np.inf
    return orders, log_weights


def _sample(
    items: np.ndarray, lengths: np.ndarray, count: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """`count` random orders of each row's items, and their log weights, −log(count·q(order)).

    Each order is a walk that favours short and forward lags, with one of the `STRENGTHS`. The
    proposal q is the mean of the order's probabilities under all the strengths.
    """
    lists, size = items.shape
    # A walk starts just past the end of the list, which is the last of the places it can come from.
    origins = np.column_stack([items, lengths + 1])
    lags = items[:, None, :] - origins[:, :, None]
    closeness = np.where(lags > 0, FORWARD_BIAS, 1) / np.abs(lags).clip(1)
    # (lists, origins, strengths, items) the weight of each transition.
    weights = closeness[:, :, None, :] ** STRENGTHS[:, None]

    rows, columns = np.arange(lists)[:, None], np.arange(count)
    strength = random.integers(len(STRENGTHS), size=(lists, count))
    previous = np.full((lists, count), size)
    available = np.ones((lists, count, size))
    log_probability = np.zeros((lists, count, len(STRENGTHS)))
    orders = np.empty((lists, count, size), dtype=items.dtype)
    for output in range(size):
        totals = np.einsum("lcsi,lci->lcs", weights[rows, previous], available)
        cumulative = (weights[rows, previous, strength] * available).cumsum(axis=-1)
        threshold = random.random((lists, count, 1)) * cumulative[..., -1:]
        drawn = (cumulative <= threshold).sum(axis=-1)
        log_probability += np.log(weights[rows, previous, :, drawn] / totals)
        orders[:, :, output] = items[rows, drawn]
        available[rows, columns, drawn] = 0
        previous = drawn
    log_proposal = np.logaddexp.reduce(log_probability, axis=-1) - math.log(len(STRENGTHS))
    return orders, -log_proposal - math.log(count)
