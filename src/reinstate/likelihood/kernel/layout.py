"""What the kernel's functions pass to one another."""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import njit

LN2 = math.log(2)

# Without reference counting, which would cost more than a short list does.
inlined = njit(error_model="numpy", forceinline=True, no_cpython_wrapper=True, _nrt=False)

# The entries of `Tables.rates`.
DRIFT, SENSITIVITY, STOP_SENSITIVITY = range(3)
# What the forward pass keeps of each event for the backward pass.
KEPT = RHO, ROOT, TOP, TIES, TOTAL, MEAN_LOG, TARGET_LOG, CHOICE, STOP, RATIO, USED = range(11)


class Tables(NamedTuple):
    """What the study phase gives the kernel. Every shape is (units, ..., WIDTH).

    Attributes:
        cues: (L + 1, C) each item's retrieved input, then the context at the start of recall.
        targets: (L, C) Mcf transposed.
        rates: (3,) β_rec, the choice rule's sensitivity, and the support-ratio rule's.
        stop: (events,) after each number of recalls, P(stop), or its floor under that rule.
    """

    cues: Any
    targets: Any
    rates: Any
    stop: Any


class Sequences(NamedTuple):
    """Recall sequences, laid out so that the available items are always the tail of a row.

    Every shape starts (lists, orders). Only an order-free likelihood has more than one order.

    Attributes:
        pool: the items (from 0) in the order recalled, then those still available at the stop.
        recalled: (lists,) the number of recalls.
        size: (lists,) the number of entries in the pool.
        scored: whether each event counts.
        log_weight: the log of each order's weight in its list's probability.
    """

    pool: np.ndarray
    recalled: np.ndarray
    size: np.ndarray
    scored: np.ndarray
    log_weight: np.ndarray


class Rules(NamedTuple):
    """The model's choice of parts, the lower bound, and the least normal number in use."""

    repeats: bool
    softmax: bool
    support_ratio: bool
    lb: float
    tiny: float


class Scratch(NamedTuple):
    """Working memory, allocated once a call. `a`, `d` and `weight` are (events, pool)."""

    supports: Any
    overlaps: Any
    d_supports: Any
    d_overlaps: Any
    a: Any
    d: Any
    weight: Any
    logs: Any
    d_a: Any
    d_d: Any
    events: Any
    by_order: Any
