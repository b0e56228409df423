"""From the layers' supports to those that choice and stopping see, as in `CMRState.supports`."""

from typing import Any

import numpy as np

from reinstate.likelihood.kernel.lanes import filled, if_below, maximum
from reinstate.likelihood.kernel.layout import (
    CONTEXT,
    ITEM,
    NO_CUE,
    ONE,
    SEMANTIC,
    ZERO,
    Cell,
    Options,
    Scratch,
    Sequence,
    inlined,
)


@inlined
def adjust(
    options: Options, cell: Cell, work: Scratch, sequence: Sequence, k: Any, first: Any
) -> None:
    """`seen` after k recalls, for the pool's entries from `first` on."""
    numbers, pool, last = cell.numbers, sequence.pool, _last(sequence, k)
    size, seen = np.uint64(len(pool)), work.seen[k]
    # A loop for each step, so that a step which is left out costs nothing.
    for j in range(first, size):
        seen[j] = work.a[0, k, j]
    for layer in range(ONE, np.uint64(len(work.a))):
        for j in range(first, size):
            seen[j] += work.a[layer, k, j]
    if options.cue != NO_CUE:
        semantic = numbers[cell.places.recall[SEMANTIC, k]]
        for j in range(first, size):
            seen[j] += semantic * _similarity(options, work, sequence, k, last, j)
    if options.tables:
        for j in range(first, size):
            work.raw[k, j] = seen[j] + numbers[cell.places.added[last, pool[j]]]
            seen[j] = work.raw[k, j] * numbers[cell.places.factor[last, pool[j]]]
    for j in range(first, size):
        work.above_floor[k, j] = if_below(seen[j], options.least_support, 0, 1)
        seen[j] = maximum(seen[j], options.least_support)


@inlined
def unadjust(
    options: Options, cell: Cell, work: Scratch, sequence: Sequence, k: Any, first: Any
) -> None:
    """Pass `d_seen` on, and clear it."""
    numbers, pool, last = cell.numbers, sequence.pool, _last(sequence, k)
    size, d_seen, zero = np.uint64(len(pool)), work.d_seen, filled(numbers[0], 0)
    for j in range(first, size):
        d_seen[j] *= work.above_floor[k, j]
    if options.tables:
        for j in range(first, size):
            cell.d_numbers[cell.places.factor[last, pool[j]]] += d_seen[j] * work.raw[k, j]
            d_seen[j] *= numbers[cell.places.factor[last, pool[j]]]
            cell.d_numbers[cell.places.added[last, pool[j]]] += d_seen[j]
    if options.cue != NO_CUE:
        place, d_semantic = cell.places.recall[SEMANTIC, k], zero
        for j in range(first, size):
            d_semantic += d_seen[j] * _similarity(options, work, sequence, k, last, j)
            if options.cue == CONTEXT:
                work.d_m[j] += numbers[place] * d_seen[j]
        cell.d_numbers[place] += d_semantic
    for layer in range(np.uint64(len(work.a))):
        for j in range(first, size):
            work.d_a[layer, j] += d_seen[j]
    for j in range(first, size):
        d_seen[j] = zero


@inlined
def meaning(work: Scratch, sequence: Sequence, row: Any, first: Any) -> None:
    """`meanings[row]`: each trace's similarity to the items that are active in that row of Mfc."""
    active, pool = work.cue_units[0, row], sequence.pool
    for j in range(first, np.uint64(len(pool))):
        similarities, total = sequence.similarity[pool[j]], filled(active[0], 0)
        for i in range(sequence.length):
            total += active[i + ONE] * similarities[i]
        work.meanings[row, pool[j]] = total
        work.d_meanings[row, pool[j]] = filled(total, 0)


@inlined
def unmeaning(work: Scratch, sequence: Sequence, row: Any, first: Any) -> None:
    """Pass `d_meanings[row]` on, and clear it."""
    d_active, pool = work.d_cue_units[0, row], sequence.pool
    for j in range(first, np.uint64(len(pool))):
        similarities, d_total = sequence.similarity[pool[j]], work.d_meanings[row, pool[j]]
        work.d_meanings[row, pool[j]] = filled(d_total, 0)
        for i in range(sequence.length):
            d_active[i + ONE] += d_total * similarities[i]


@inlined
def _last(sequence: Sequence, k: Any) -> Any:
    """1 + the first trace of the kth recall, or 0 before any recall."""
    return np.uint64(sequence.pool[sequence.starts[k - ONE]]) + ONE if k else ZERO


@inlined
def _similarity(
    options: Options, work: Scratch, sequence: Sequence, k: Any, last: Any, j: Any
) -> Any:
    """Of entry j of the pool to the semantic cue."""
    if options.cue == CONTEXT:
        return work.m[k, j]
    if options.cue == ITEM and last:
        return filled(work.a[0, k, j], sequence.similarity[last - ONE, sequence.pool[j]])
    return filled(work.a[0, k, j], 0)
