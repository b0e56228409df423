"""What the kernel's functions pass to one another."""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import njit

LN2 = math.log(2)

# Without reference counting, which would cost more than a short list does.
inlined = njit(error_model="numpy", forceinline=True, no_cpython_wrapper=True, _nrt=False)

# Unsigned indices spare the check for a negative one.
ZERO, ONE = np.uint64(0), np.uint64(1)
# What `Rules.cue` may be.
CUES = (None, "item", "context")
NO_CUE, ITEM, CONTEXT = range(3)
# What the forward pass keeps of each event for the backward pass.
KEPT = RHO, ROOT, TOP, TIES, TOTAL, MEAN_LOG, TARGET_LOG, CHOICE, STOP, RATIO, USED = range(11)


class Tables(NamedTuple):
    """What the study phase gives the kernel. Every shape is (units, ..., WIDTH).

    Attributes:
        cues: (L + 1, C) each item's retrieved input, then the context at the start of recall.
        targets: (L, C) Mcf transposed.

    The others are (lists, events): for each of the unit's lists, after each number of recalls.
    An axis along which they do not vary has one entry.

        drift, sensitivity, stop_sensitivity, semantic: β_rec, τ, ε_d and s.
        stop: P(stop), or its floor under the support-ratio rule.
    """

    cues: Any
    targets: Any
    drift: Any
    sensitivity: Any
    stop_sensitivity: Any
    semantic: Any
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
        similarity: (lists, L, L) of the words, or (1, 0, 0).
    """

    pool: np.ndarray
    recalled: np.ndarray
    size: np.ndarray
    scored: np.ndarray
    log_weight: np.ndarray
    similarity: np.ndarray


class Rules(NamedTuple):
    """The model's choice of parts, the lower bound, and the least normal number in use.

    Supports are `adjusted` if there is a semantic `cue` or a `floor`.
    """

    repeats: bool
    softmax: bool
    support_ratio: bool
    adjusted: bool
    cue: int
    floor: float
    lb: float
    tiny: float


class Scratch(NamedTuple):
    """Working memory, allocated once a call. From `a` to `weight`, shapes are (events, pool).

    Unless supports are adjusted, `seen` and `d_seen` are `a` and `d_a` themselves.
    """

    supports: Any
    overlaps: Any
    d_supports: Any
    d_overlaps: Any
    a: Any
    d: Any
    m: Any
    n: Any
    seen: Any
    weight: Any
    logs: Any
    d_a: Any
    d_d: Any
    d_m: Any
    d_seen: Any
    events: Any
    by_order: Any


@inlined
def at(values: Any, index: int) -> Any:
    """The index along an axis that has a single entry if nothing varies along it."""
    return np.uint64(index) if len(values) > 1 else ZERO
