"""CMR's recall phase and its adjoint, for eight parameter vectors at once.

This is the only second statement of any model logic, and tests hold it to `CMRState`. Support is
linear in context. So with u[r] the input that recalling r retrieves, the tables A[r] = u[r]·Mcf
and G[r] = u[r]·uᵀ turn a recall into a ← ρa + βA[r] and d ← ρd + βG[r], with ρ from d[r]:
O(L) an event. A name that starts with `d_` is the gradient of the NLL with respect to the rest.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from reinstate.likelihood.lanes import (
    WIDTH,
    as_lanes,
    exp2,
    filled,
    if_below,
    log2,
    maximum,
    sqrt,
)
from reinstate.models.cmr.choice import EPSILON
from reinstate.models.cmr.context import ROOT_FLOOR

LN2 = math.log(2)


class Tables(NamedTuple):
    """What the study phase gives the kernel. Every shape is (units, ..., WIDTH).

    Attributes:
        cues: (L + 1, C) each item's retrieved input, then the context at the start of recall.
        targets: (L, C) Mcf transposed.
        rates: (2,) β_rec and τ.
        stop: (events,) P(stop) after each number of recalls.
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


class Scratch(NamedTuple):
    """Working memory, allocated once a call."""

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


# What the forward pass keeps of each event for the backward pass.
RHO, ROOT, TOP, TIES, TOTAL, MEAN_LOG, TARGET_LOG, P = range(8)


def score_units(
    tables: Tables, sequences: Sequences, spans: np.ndarray, *, repeats: bool, lb: float, grad: bool
) -> tuple[np.ndarray, Tables]:
    """Each unit's NLL as (units, WIDTH), and with `grad`, its gradient in the unit's tables.

    A unit scores the sequences in its row of `spans`, (first, last + 1).
    """
    dtype, length, events = tables.cues.dtype, tables.targets.shape[1], tables.stop.shape[1]
    _, orders, pool = sequences.pool.shape
    shapes = [(length + 1, length)] * 4 + [(events, pool)] * 3 + [(pool,)] * 3
    shapes += [(events, P + 1), (orders,)]
    scratch = Scratch(*(np.empty((*shape, WIDTH), dtype) for shape in shapes))
    gradient = Tables(
        *(np.zeros(table.shape if grad else table[:0].shape, dtype) for table in tables)
    )
    nll = np.zeros((len(spans), WIDTH))
    tiny = float(np.finfo(dtype).tiny)
    _score_units(tables, sequences, spans, repeats, lb, tiny, grad, scratch, nll, gradient)
    return nll, gradient


_compiled = njit(nogil=True, cache=True, error_model="numpy")
_helper = njit(error_model="numpy", forceinline=True, no_cpython_wrapper=True, _nrt=False)


@_helper
def _tabulate(cues: Any, rows: Any, table: Any) -> None:
    """table = cues · rowsᵀ, for as many rows as the table has columns."""
    for r in range(table.shape[0]):
        for i in range(table.shape[1]):
            total = filled(cues[0, 0], 0)
            for unit in range(cues.shape[1]):
                total += cues[r, unit] * rows[i, unit]
            table[r, i] = total


@_helper
def _untabulate(cues: Any, rows: Any, d_table: Any, d_cues: Any, d_rows: Any) -> None:
    """The adjoint of `_tabulate`."""
    for r in range(d_table.shape[0]):
        for i in range(d_table.shape[1]):
            d_entry = d_table[r, i]
            for unit in range(cues.shape[1]):
                d_cues[r, unit] += d_entry * rows[i, unit]
                d_rows[i, unit] += d_entry * cues[r, unit]


@_helper
def _forward(
    unit: Tables,
    work: Scratch,
    pool: Any,
    scored: Any,
    recalled: int,
    repeats: bool,
    lb: float,
    tiny: float,
) -> Any:
    """log₂ of one sequence's probability."""
    supports, overlaps, a, d, events = work.supports, work.overlaps, work.a, work.d, work.events
    beta, tau = unit.rates[0], unit.rates[1]
    zero = filled(beta, 0)
    slack = (1 - beta) * (1 + beta)
    unsupported = if_below(zero, tau, 0, 1)
    start, size = np.uint64(supports.shape[0] - 1), np.uint64(len(pool))
    count, one = np.uint64(recalled), np.uint64(1)
    for j in range(size):
        a[0, j] = supports[start, pool[j]]
    for j in range(count):
        d[0, j] = overlaps[start, pool[j]]

    log_p = zero
    for k in range(count):
        if scored[k]:
            first = count if repeats else k
            top = zero + tiny
            for j in range(first, size):
                top = maximum(top, a[k, j])
            # Three short loops overlap in the processor far better than one long one.
            scale, logs, weights = 1 / top, work.logs, work.weight[k]
            for j in range(k, size):
                logs[j] = log2(a[k, j] * scale)
            for j in range(k, size):
                weights[j] = if_below(a[k, j], tiny, 0, exp2(tau * logs[j]))
            total, mean_log, ties = zero, zero, zero
            for j in range(first, size):
                total += maximum(weights[j], unsupported)
                mean_log += weights[j] * logs[j]
                ties += if_below(a[k, j], top, 0, 1)
            total += EPSILON * (size - first)
            p = (1 - unit.stop[k]) * (maximum(weights[k], unsupported) + EPSILON) / total
            log_p += log2(p + lb)
            events[k, TOP], events[k, TIES], events[k, TOTAL] = top, ties, total
            events[k, MEAN_LOG], events[k, TARGET_LOG], events[k, P] = mean_log, logs[k], p

        pull = beta * d[k, k]
        root = sqrt(maximum(slack + pull * pull, ROOT_FLOOR))
        rho = slack / (root + pull)
        events[k, RHO], events[k, ROOT] = rho, root
        after, item = k + one, pool[k]
        for j in range(after, size):
            a[after, j] = rho * a[k, j] + beta * supports[item, pool[j]]
        for j in range(after, count):
            d[after, j] = rho * d[k, j] + beta * overlaps[item, pool[j]]

    if scored[count]:
        p = unit.stop[count] + lb
        log_p += if_below(p, tiny, -np.inf, log2(p))
    return log_p


@_helper
def _backward(
    unit: Tables,
    d_unit: Tables,
    work: Scratch,
    pool: Any,
    scored: Any,
    recalled: int,
    repeats: bool,
    lb: float,
    tiny: float,
    share: Any,
) -> None:
    """Add `share` times the gradient of the sequence that `_forward` has just scored."""
    a, d, d_a, d_d, events = work.a, work.d, work.d_a, work.d_d, work.events
    beta, tau = unit.rates[0], unit.rates[1]
    zero = filled(beta, 0)
    unsupported = if_below(zero, tau, 0, 1)
    start, size = np.uint64(work.supports.shape[0] - 1), np.uint64(len(pool))
    count, one = np.uint64(recalled), np.uint64(1)
    for j in range(size):
        d_a[j] = d_d[j] = zero
    d_beta, d_tau = zero, zero
    if scored[count]:
        d_unit.stop[count] -= share / (unit.stop[count] + lb)

    for after in range(count, 0, -1):
        k = np.uint64(after - 1)
        item, rho, root = pool[k], events[k, RHO], events[k, ROOT]
        d_rho = zero
        for j in range(k + one, size):
            d_rho += d_a[j] * a[k, j]
            d_beta += d_a[j] * work.supports[item, pool[j]]
            work.d_supports[item, pool[j]] += beta * d_a[j]
            d_a[j] *= rho
        for j in range(k + one, count):
            d_rho += d_d[j] * d[k, j]
            d_beta += d_d[j] * work.overlaps[item, pool[j]]
            work.d_overlaps[item, pool[j]] += beta * d_d[j]
            d_d[j] *= rho
        ratio = rho / root
        d_d[k] -= d_rho * ratio * beta
        d_beta -= d_rho * (ratio * d[k, k] + beta * (2 - ratio) / (root + beta * d[k, k]))

        if scored[k]:
            first = count if repeats else k
            d_log_p = share * events[k, P] / (events[k, P] + lb)
            d_unit.stop[k] += d_log_p / (1 - unit.stop[k])
            weight = work.weight[k, k]
            d_total = d_log_p / events[k, TOTAL]
            d_log_target = d_log_p * weight / (maximum(weight, unsupported) + EPSILON)
            d_tau += d_total * events[k, MEAN_LOG] - d_log_target * events[k, TARGET_LOG]
            # But for ε, the largest support would cancel. Ties share its gradient, as in JAX.
            powers = events[k, TOTAL] - EPSILON * (size - first)
            d_log_top = tau * (d_log_target - d_total * powers) / maximum(events[k, TIES], 1)
            top, slope = events[k, TOP], tau * d_total
            for j in range(first, size):
                d_log_a = slope * work.weight[k, j] + if_below(a[k, j], top, 0, d_log_top)
                d_a[j] += d_log_a / maximum(a[k, j], tiny)
            d_a[k] -= tau * d_log_target / maximum(a[k, k], tiny)

    for j in range(size):
        work.d_supports[start, pool[j]] += d_a[j]
    for j in range(count):
        work.d_overlaps[start, pool[j]] += d_d[j]
    d_unit.rates[0] += d_beta
    d_unit.rates[1] += LN2 * d_tau


@_helper
def _lanes_of(tables: Tables, unit: int) -> Tables:
    return Tables(
        as_lanes(tables.cues)[unit],
        as_lanes(tables.targets)[unit],
        as_lanes(tables.rates)[unit],
        as_lanes(tables.stop)[unit],
    )


@_compiled
def _score_units(
    tables: Tables,
    sequences: Sequences,
    spans: np.ndarray,
    repeats: bool,
    lb: float,
    tiny: float,
    grad: bool,
    scratch: Scratch,
    nll: np.ndarray,
    gradient: Tables,
) -> None:
    work = Scratch(
        as_lanes(scratch.supports),
        as_lanes(scratch.overlaps),
        as_lanes(scratch.d_supports),
        as_lanes(scratch.d_overlaps),
        as_lanes(scratch.a),
        as_lanes(scratch.d),
        as_lanes(scratch.weight),
        as_lanes(scratch.logs),
        as_lanes(scratch.d_a),
        as_lanes(scratch.d_d),
        as_lanes(scratch.events),
        as_lanes(scratch.by_order),
    )
    by_order, orders = work.by_order, sequences.pool.shape[1]
    for index in range(len(spans)):
        if spans[index, 0] == spans[index, 1]:
            continue
        unit, d_unit = _lanes_of(tables, index), _lanes_of(gradient, index)
        zero = filled(unit.rates[0], 0)
        _tabulate(unit.cues, unit.targets, work.supports)
        _tabulate(unit.cues, unit.cues, work.overlaps)
        for r in range(work.d_supports.shape[0]):
            for i in range(work.d_supports.shape[1]):
                work.d_supports[r, i] = work.d_overlaps[r, i] = zero

        for row in range(spans[index, 0], spans[index, 1]):
            recalled, size = sequences.recalled[row], sequences.size[row]
            log_p = zero
            # Several orders take two rounds: each one's share of the gradient depends on all.
            for turn in range(2 * orders if grad and orders > 1 else orders):
                order = turn % orders
                pool, scored = sequences.pool[row, order, :size], sequences.scored[row, order]
                by_order[order] = sequences.log_weight[row, order] / LN2 + _forward(
                    unit, work, pool, scored, recalled, repeats, lb, tiny
                )
                if turn == orders - 1:
                    log_p = _log2_sum(by_order)
                if grad and (orders == 1 or turn >= orders):
                    share = exp2(by_order[order] - log_p)
                    _backward(unit, d_unit, work, pool, scored, recalled, repeats, lb, tiny, share)
            by_order[0] = log_p
            for lane in range(WIDTH):
                nll[index, lane] -= LN2 * scratch.by_order[0, lane]

        if grad:
            _untabulate(unit.cues, unit.targets, work.d_supports, d_unit.cues, d_unit.targets)
            _untabulate(unit.cues, unit.cues, work.d_overlaps, d_unit.cues, d_unit.cues)


@_helper
def _log2_sum(logs: Any) -> Any:
    """log₂ of the sum of powers of 2."""
    largest = logs[0]
    if len(logs) == 1:
        return largest
    for log in logs:
        largest = maximum(largest, log)
    total = filled(largest, 0)
    for log in logs:
        total += exp2(log - largest)
    return largest + log2(total)
