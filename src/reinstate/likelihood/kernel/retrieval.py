"""What a recall does to each layer of context, as in `CMRState.retrieve`, and the adjoint."""

from typing import Any

import numpy as np

from reinstate.likelihood.kernel.choice import Event, weight
from reinstate.likelihood.kernel.drift import retain, unretain
from reinstate.likelihood.kernel.lanes import exp2, filled, if_below, log2, maximum, sqrt
from reinstate.likelihood.kernel.layout import (
    CONTEXT,
    LN2,
    MFC_SENSITIVITY,
    ONE,
    RECALL_DRIFT,
    RHO,
    SCALE,
    SENSITIVITY,
    ZERO,
    Cell,
    Options,
    Scratch,
    Sequence,
    inlined,
)
from reinstate.likelihood.kernel.supports import meaning, unmeaning
from reinstate.models.cmr.choice import LEAST_SHARE


@inlined
def followed_from(options: Options, recalled_entries: Any) -> Any:
    """The first entry whose support is still needed. Only the stop rule needs recalled ones'."""
    return ZERO if options.support_ratio else recalled_entries


@inlined
def retrieve(
    options: Options, cell: Cell, work: Scratch, sequence: Sequence, event: Event, layer: Any
) -> None:
    """One layer's `a` and `d` after the event, and with them `m`."""
    k, low, high, _, size = event
    pool, mix, first = sequence.pool, work.mix[layer], followed_from(options, high)
    if high - low == 1:
        mix[low] = work.scales[layer, pool[low]]
    else:
        _mix(work, pool, event, layer)
    overlap = mix[low] * work.d[layer, k, low]
    for entry in range(low + ONE, high):
        overlap += mix[entry] * work.d[layer, k, entry]
    beta = cell.numbers[cell.places.layers[layer, RECALL_DRIFT, k + ONE]]
    rho = retain(beta, overlap, work.drifts[layer, k])
    to_recall = np.uint64(sequence.starts[sequence.recalls])
    _follow(work.a[layer], work.supports[layer], pool, event, first, size, rho, beta, mix)
    _follow(work.d[layer], work.overlaps[layer], pool, event, high, to_recall, rho, beta, mix)
    if options.cue == CONTEXT and layer == 0:
        for entry in range(low, high):
            meaning(work, sequence, np.uint64(pool[entry]), first)
        _follow(work.m, work.meanings, pool, event, first, size, rho, beta, mix)


@inlined
def unretrieve(
    options: Options, cell: Cell, work: Scratch, sequence: Sequence, event: Event, layer: Any
) -> None:
    """Pass the gradients of one layer's `a`, `d` and `m` back over the event."""
    k, low, high, _, size = event
    pool, mix, first = sequence.pool, work.mix[layer], followed_from(options, high)
    place, kept = cell.places.layers[layer, RECALL_DRIFT, k + ONE], work.drifts[layer, k]
    beta, rho, d_mix = cell.numbers[place], kept[RHO], work.d_mix
    for entry in range(low, high):
        d_mix[entry] = filled(beta, 0)
    to_recall = np.uint64(sequence.starts[sequence.recalls])
    of_a = work.a[layer], work.supports[layer], work.d_a[layer], work.d_supports[layer]
    of_d = work.d[layer], work.overlaps[layer], work.d_d[layer], work.d_overlaps[layer]
    d_rho = _unfollow(of_a, pool, event, first, size, rho, beta, mix, d_mix)
    d_rho += _unfollow(of_d, pool, event, high, to_recall, rho, beta, mix, d_mix)
    if options.cue == CONTEXT and layer == 0:
        of_m = work.m, work.meanings, work.d_m, work.d_meanings
        d_rho += _unfollow(of_m, pool, event, first, size, rho, beta, mix, d_mix)
        for entry in range(low, high):
            unmeaning(work, sequence, np.uint64(pool[entry]), first)

    d_beta, d_overlap = unretain(beta, kept, d_rho)
    for entry in range(low, high):
        # So far `d_mix` has been the gradient of β × mix.
        d_beta += d_mix[entry] * mix[entry]
        d_mix[entry] = d_mix[entry] * beta + d_overlap * work.d[layer, k, entry]
        work.d_d[layer, entry] += d_overlap * mix[entry]
    cell.d_numbers[place] += d_beta
    if high - low == 1:
        work.d_scales[layer, pool[low]] += d_mix[low]
    else:
        _unmix(work, pool, event, layer)


@inlined
def share(options: Options, cell: Cell, work: Scratch, event: Event) -> None:
    """`shares` = (w / largest w)^κ for the several traces of a recalled item."""
    k, low, high, _, _ = event
    tau, kappa = _sensitivities(cell, k)
    top = _top_weight(options, work, tau, event)
    for entry in range(low, high):
        power = exp2(kappa * log2(weight(options, tau, work.powers[k, entry]) / top))
        work.shares[entry] = if_below(power, LEAST_SHARE, 0, power)


@inlined
def unshare(options: Options, cell: Cell, work: Scratch, event: Event) -> None:
    """Turn `d_shares` into the gradients of the traces' weights, and pass on that of κ.

    The largest weight has no gradient, since the input is scaled to unit length anyway.
    """
    k, low, high, _, _ = event
    tau, kappa = _sensitivities(cell, k)
    top = _top_weight(options, work, tau, event)
    for entry in range(low, high):
        w = weight(options, tau, work.powers[k, entry])
        d_log = work.d_shares[entry] * work.shares[entry]
        cell.d_numbers[cell.places.recall[MFC_SENSITIVITY, k]] += d_log * LN2 * log2(w / top)
        work.d_shares[entry] = d_log * kappa / w


@inlined
def _sensitivities(cell: Cell, k: Any) -> tuple[Any, Any]:
    places = cell.places.recall
    return cell.numbers[places[SENSITIVITY, k]], cell.numbers[places[MFC_SENSITIVITY, k]]


@inlined
def _top_weight(options: Options, work: Scratch, tau: Any, event: Event) -> Any:
    top = filled(tau, 0)
    for entry in range(event.low, event.high):
        top = maximum(top, weight(options, tau, work.powers[event.k, entry]))
    return top


@inlined
def _mix(work: Scratch, pool: Any, event: Event, layer: Any) -> None:
    """The shares, scaled so that their mix of the rows of Mfc has unit length."""
    squared = filled(work.shares[event.low], 0)
    for one in range(event.low, event.high):
        for other in range(event.low, event.high):
            overlap = work.overlaps[layer, pool[one], pool[other]]
            squared += work.shares[one] * work.shares[other] * overlap
    work.drifts[layer, event.k, SCALE] = scale = 1 / sqrt(squared)
    for entry in range(event.low, event.high):
        work.mix[layer, entry] = work.shares[entry] * scale


@inlined
def _unmix(work: Scratch, pool: Any, event: Event, layer: Any) -> None:
    scale, shares = work.drifts[layer, event.k, SCALE], work.shares
    d_squared = filled(scale, 0)
    for entry in range(event.low, event.high):
        d_squared -= 0.5 * scale * scale * work.d_mix[entry] * work.mix[layer, entry]
        work.d_shares[entry] += work.d_mix[entry] * scale
    for one in range(event.low, event.high):
        for other in range(event.low, event.high):
            overlap = work.overlaps[layer, pool[one], pool[other]]
            work.d_shares[one] += 2 * d_squared * shares[other] * overlap
            work.d_overlaps[layer, pool[one], pool[other]] += (
                d_squared * shares[one] * shares[other]
            )


@inlined
def _follow(
    state: Any,
    table: Any,
    pool: Any,
    event: Event,
    first: Any,
    end: Any,
    rho: Any,
    beta: Any,
    mix: Any,
) -> None:
    """state[k + 1] = ρ·state[k] + β·Σ mix·table[trace], for the entries from `first` to `end`."""
    before, after = state[event.k], state[event.k + ONE]
    row, take = table[pool[event.low]], beta * mix[event.low]
    for j in range(first, end):
        after[j] = rho * before[j] + take * row[pool[j]]
    for entry in range(event.low + ONE, event.high):
        row, take = table[pool[entry]], beta * mix[entry]
        for j in range(first, end):
            after[j] += take * row[pool[j]]


@inlined
def _unfollow(
    arrays: Any,
    pool: Any,
    event: Event,
    first: Any,
    end: Any,
    rho: Any,
    beta: Any,
    mix: Any,
    d_take: Any,
) -> Any:
    """Pass `d_state` back over the event. Returns the gradient of ρ."""
    state, table, d_state, d_table = arrays
    for entry in range(event.low + ONE, event.high):
        row, d_row, take = table[pool[entry]], d_table[pool[entry]], beta * mix[entry]
        for j in range(first, end):
            d_take[entry] += d_state[j] * row[pool[j]]
            d_row[pool[j]] += take * d_state[j]
    row, d_row, take = table[pool[event.low]], d_table[pool[event.low]], beta * mix[event.low]
    before = state[event.k]
    d_rho = d_first = filled(rho, 0)
    for j in range(first, end):
        gradient, trace = d_state[j], pool[j]
        d_rho += gradient * before[j]
        d_first += gradient * row[trace]
        d_row[trace] += take * gradient
        d_state[j] = rho * gradient
    d_take[event.low] += d_first
    return d_rho
