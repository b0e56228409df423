"""One recall sequence, forward and backward."""

from typing import Any

import numpy as np

from reinstate.likelihood.kernel.choice import Event, choose, unchoose
from reinstate.likelihood.kernel.lanes import filled, if_below, log2
from reinstate.likelihood.kernel.layout import (
    CHOSEN,
    CONTEXT,
    ONE,
    SENSITIVITY,
    STOP,
    TOTAL,
    ZERO,
    Cell,
    Options,
    Scratch,
    Sequence,
    inlined,
)
from reinstate.likelihood.kernel.retrieval import (
    followed_from,
    retrieve,
    share,
    unretrieve,
    unshare,
)
from reinstate.likelihood.kernel.stopping import stop, unstop
from reinstate.likelihood.kernel.supports import adjust, meaning, unadjust, unmeaning


@inlined
def forward(options: Options, cell: Cell, work: Scratch, sequence: Sequence) -> Any:
    """log₂ of the sequence's probability."""
    pool, start, count = sequence.pool, sequence.length, sequence.recalls
    size, to_recall = np.uint64(len(pool)), np.uint64(sequence.starts[count])
    layers = ZERO if options.stops_only else np.uint64(len(work.a))
    for layer in range(layers):
        for j in range(size):
            work.a[layer, 0, j] = work.supports[layer, start, pool[j]]
        for j in range(to_recall):
            work.d[layer, 0, j] = work.overlaps[layer, start, pool[j]]
    if options.cue == CONTEXT:
        meaning(work, sequence, start, ZERO)
        for j in range(size):
            work.m[0, j] = work.meanings[start, pool[j]]

    log_p = filled(cell.numbers[0], 0)
    for k in range(count + ONE):
        event = _event(options, sequence, k)
        if options.adjusted:
            adjust(options, cell, work, sequence, k, followed_from(options, event.low))
        p = stop(options, cell, work, k, event.first, size)
        if k == count:
            p += options.lb
            if sequence.scored[k]:
                log_p += if_below(p, options.tiny, -np.inf, log2(p))
            break
        p = 1 - p
        if not options.stops_only:
            p *= choose(options, work, cell.numbers[cell.places.recall[SENSITIVITY, k]], event)
            if event.high - event.low > 1:
                share(options, cell, work, event)
        if sequence.scored[k]:
            log_p += log2(p + options.lb)
        for layer in range(layers):
            retrieve(options, cell, work, sequence, event, layer)
    return log_p


@inlined
def backward(options: Options, cell: Cell, work: Scratch, sequence: Sequence, weight: Any) -> None:
    """Add `weight` times the gradient of the sequence that `forward` has just scored."""
    pool, start, count = sequence.pool, sequence.length, sequence.recalls
    size, to_recall = np.uint64(len(pool)), np.uint64(sequence.starts[count])
    layers, zero = ZERO if options.stops_only else np.uint64(len(work.a)), filled(weight, 0)
    for layer in range(layers):
        for j in range(size):
            work.d_a[layer, j] = work.d_d[layer, j] = work.d_m[j] = work.d_seen[j] = zero

    for done in range(count + ONE):
        k = count - done
        event, kept = _event(options, sequence, k), work.events[k]
        scored = weight if sequence.scored[k] else zero
        if k == count:
            d_stop = 0 - scored / (kept[STOP] + options.lb) if sequence.scored[k] else zero
        else:
            p = 1 - kept[STOP]
            if not options.stops_only:
                p *= kept[CHOSEN] / kept[TOTAL]
            # The share of the event's gradient that the lower bound leaves.
            scored *= p / (p + options.lb)
            d_stop = scored / (1 - kept[STOP])
            if not options.stops_only:
                _unrecall(options, cell, work, sequence, event, scored)
        unstop(options, cell, work, k, event.first, size, d_stop)
        if options.adjusted:
            unadjust(options, cell, work, sequence, k, followed_from(options, event.low))

    for layer in range(layers):
        for j in range(size):
            work.d_supports[layer, start, pool[j]] += work.d_a[layer, j]
        for j in range(to_recall):
            work.d_overlaps[layer, start, pool[j]] += work.d_d[layer, j]
    if options.cue == CONTEXT:
        for j in range(size):
            work.d_meanings[start, pool[j]] += work.d_m[j]
        unmeaning(work, sequence, start, ZERO)


@inlined
def _unrecall(
    options: Options, cell: Cell, work: Scratch, sequence: Sequence, event: Event, scored: Any
) -> None:
    """Pass gradients back over a recall: its drift in each layer, and then its choice."""
    pooled = event.high - event.low > 1
    if pooled:
        for entry in range(event.low, event.high):
            work.d_shares[entry] = filled(scored, 0)
    for layer in range(np.uint64(len(work.a))):
        unretrieve(options, cell, work, sequence, event, layer)
    if pooled:
        unshare(options, cell, work, event)
    place = cell.places.recall[SENSITIVITY, event.k]
    cell.d_numbers[place] += unchoose(options, work, cell.numbers[place], event, scored)


@inlined
def _event(options: Options, sequence: Sequence, k: Any) -> Event:
    """Event k. The stop has no traces. If repeats are allowed, the whole list ends the pool."""
    starts, count = sequence.starts, sequence.recalls
    low, high = np.uint64(starts[k]), np.uint64(starts[min(k + ONE, count)])
    first = np.uint64(starts[count]) if options.repeats else low
    return Event(k, low, high, first, np.uint64(len(sequence.pool)))
