"""Semantic support and the floor under supports, as in `CMRState.supports`, with their adjoints.

`m` is each item's similarity to the cue. Context is linear in what it has retrieved, so with that
as the cue, m ← ρm + βn, where n is the similarity to the recalled item's input.
"""

from typing import Any

import numpy as np

from reinstate.likelihood.kernel.lanes import filled, if_below, maximum
from reinstate.likelihood.kernel.layout import (
    CONTEXT,
    ITEM,
    ONE,
    Rules,
    Scratch,
    Tables,
    at,
    inlined,
)


@inlined
def cue(
    rules: Rules,
    unit: Tables,
    work: Scratch,
    similarity: Any,
    pool: Any,
    k: int,
    first: int,
    rho: Any,
    beta: Any,
) -> None:
    """`m` after k recalls, for the pool's entries from `first` on."""
    zero, size = filled(beta, 0), np.uint64(len(pool))
    if rules.cue == CONTEXT:
        active = unit.cues[_row(unit, pool, k)]
        for j in range(first, size):
            alike, total = similarity[pool[j]], zero
            for i in range(np.uint64(len(alike))):
                total += active[i + ONE] * alike[i]
            work.n[k, j] = total
            work.m[k, j] = rho * work.m[k - ONE, j] + beta * total if k else total
    else:
        for j in range(first, size):
            work.m[k, j] = (
                zero + similarity[pool[k - ONE], pool[j]] if k and rules.cue == ITEM else zero
            )


@inlined
def uncue(
    unit: Tables,
    d_unit: Tables,
    work: Scratch,
    similarity: Any,
    pool: Any,
    k: int,
    first: int,
    rho: Any,
    beta: Any,
) -> Any:
    """Pass `d_m` back over recall k, with context as the cue. Gives the gradients of ρ and β."""
    d_rho = d_beta = filled(beta, 0)
    d_active = d_unit.cues[_row(unit, pool, k)]
    for j in range(first, np.uint64(len(pool))):
        alike, d_total = similarity[pool[j]], beta * work.d_m[j]
        for i in range(np.uint64(len(alike))):
            d_active[i + ONE] += d_total * alike[i]
        if k:
            d_rho += work.d_m[j] * work.m[k - ONE, j]
            d_beta += work.d_m[j] * work.n[k, j]
            work.d_m[j] *= rho
    return d_rho, d_beta


@inlined
def adjust(rules: Rules, unit: Tables, work: Scratch, k: int, first: int, size: int) -> None:
    """The supports that choice and stopping see."""
    weight = unit.semantic[at(unit.semantic, k)]
    for j in range(first, size):
        work.seen[k, j] = maximum(work.a[k, j] + weight * work.m[k, j], rules.floor)


@inlined
def unadjust(
    rules: Rules, unit: Tables, d_unit: Tables, work: Scratch, k: int, first: int, size: int
) -> None:
    """Pass `d_seen` on, and clear it."""
    weight = unit.semantic[at(unit.semantic, k)]
    d_weight = zero = filled(weight, 0)
    for j in range(first, size):
        d_sum = if_below(work.a[k, j] + weight * work.m[k, j], rules.floor, 0, work.d_seen[j])
        work.d_a[j] += d_sum
        work.d_m[j] += weight * d_sum
        d_weight += work.m[k, j] * d_sum
        work.d_seen[j] = zero
    d_unit.semantic[at(unit.semantic, k)] += d_weight


@inlined
def _row(unit: Tables, pool: Any, k: int) -> Any:
    """Of `cues`: the context at the start, or the kth recall's input."""
    return np.uint64(pool[k - ONE]) if k else np.uint64(len(unit.cues) - 1)
