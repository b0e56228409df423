"""Units of work: eight parameter vectors against lists that share a study phase."""

from typing import Any

import numpy as np

from reinstate.likelihood.kernel.caching import entry_point
from reinstate.likelihood.kernel.lanes import WIDTH, as_lanes, exp2, filled, log2, maximum
from reinstate.likelihood.kernel.layout import (
    KEPT,
    LN2,
    Rules,
    Scratch,
    Sequences,
    Tables,
    at,
    inlined,
)
from reinstate.likelihood.kernel.sequence import backward, forward


def score_units(
    tables: Tables, sequences: Sequences, spans: np.ndarray, rules: Rules, *, grad: bool
) -> tuple[np.ndarray, Tables]:
    """Each unit's NLL as (units, WIDTH), and with `grad`, its gradient in the unit's tables.

    A unit scores the sequences in its row of `spans`, (first, last + 1).
    """
    dtype, length, events = tables.cues.dtype, tables.targets.shape[1], tables.stop.shape[2]
    _, orders, pool = sequences.pool.shape
    shapes = [(length + 1, length)] * 4 + [(events, pool)] * 6 + [(pool,)] * 5
    shapes += [(events, len(KEPT)), (orders,)]
    scratch = Scratch(*(np.empty((*shape, WIDTH), dtype) for shape in shapes))
    if not rules.adjusted:
        scratch = scratch._replace(seen=scratch.a, d_seen=scratch.d_a)
    gradient = Tables(
        *(np.zeros(table.shape if grad else table[:0].shape, dtype) for table in tables)
    )
    nll = np.zeros((len(spans), WIDTH))
    _score_units(tables, sequences, spans, rules, grad, scratch, nll, gradient)
    return nll, gradient


@inlined
def _tabulate(cues: Any, rows: Any, table: Any) -> None:
    """table = cues · rowsᵀ, for as many rows as the table has columns."""
    for r in range(table.shape[0]):
        for i in range(table.shape[1]):
            total = filled(cues[0, 0], 0)
            for unit in range(cues.shape[1]):
                total += cues[r, unit] * rows[i, unit]
            table[r, i] = total


@inlined
def _untabulate(cues: Any, rows: Any, d_table: Any, d_cues: Any, d_rows: Any) -> None:
    """The adjoint of `_tabulate`."""
    for r in range(d_table.shape[0]):
        for i in range(d_table.shape[1]):
            d_entry = d_table[r, i]
            for unit in range(cues.shape[1]):
                d_cues[r, unit] += d_entry * rows[i, unit]
                d_rows[i, unit] += d_entry * cues[r, unit]


@inlined
def _lanes_of(tables: Tables, unit: int, place: int) -> Tables:
    """For the list at this place in the unit."""
    return Tables(
        as_lanes(tables.cues)[unit],
        as_lanes(tables.targets)[unit],
        as_lanes(tables.drift)[unit, min(place, tables.drift.shape[1] - 1)],
        as_lanes(tables.sensitivity)[unit, min(place, tables.sensitivity.shape[1] - 1)],
        as_lanes(tables.stop_sensitivity)[unit, min(place, tables.stop_sensitivity.shape[1] - 1)],
        as_lanes(tables.semantic)[unit, min(place, tables.semantic.shape[1] - 1)],
        as_lanes(tables.stop)[unit, min(place, tables.stop.shape[1] - 1)],
    )


@entry_point
def _score_units(
    tables: Tables,
    sequences: Sequences,
    spans: np.ndarray,
    rules: Rules,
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
        as_lanes(scratch.m),
        as_lanes(scratch.n),
        as_lanes(scratch.seen),
        as_lanes(scratch.weight),
        as_lanes(scratch.logs),
        as_lanes(scratch.d_a),
        as_lanes(scratch.d_d),
        as_lanes(scratch.d_m),
        as_lanes(scratch.d_seen),
        as_lanes(scratch.events),
        as_lanes(scratch.by_order),
    )
    by_order, orders = work.by_order, sequences.pool.shape[1]
    for index in range(len(spans)):
        if spans[index, 0] == spans[index, 1]:
            continue
        unit, d_unit = _lanes_of(tables, index, 0), _lanes_of(gradient, index, 0)
        zero = filled(unit.stop[0], 0)
        _tabulate(unit.cues, unit.targets, work.supports)
        _tabulate(unit.cues, unit.cues, work.overlaps)
        for r in range(work.d_supports.shape[0]):
            for i in range(work.d_supports.shape[1]):
                work.d_supports[r, i] = work.d_overlaps[r, i] = zero

        for row in range(spans[index, 0], spans[index, 1]):
            recalled, size = sequences.recalled[row], sequences.size[row]
            place, log_p = row - spans[index, 0], zero
            unit, d_unit = _lanes_of(tables, index, place), _lanes_of(gradient, index, place)
            similarity = sequences.similarity[at(sequences.similarity, row)]
            # Several orders take two rounds: each one's share of the gradient depends on all.
            for turn in range(2 * orders if grad and orders > 1 else orders):
                order = turn % orders
                pool, scored = sequences.pool[row, order, :size], sequences.scored[row, order]
                by_order[order] = sequences.log_weight[row, order] / LN2 + forward(
                    rules, unit, work, similarity, pool, scored, recalled
                )
                if turn == orders - 1:
                    log_p = _log2_sum(by_order)
                if grad and (orders == 1 or turn >= orders):
                    share = exp2(by_order[order] - log_p)
                    backward(rules, unit, d_unit, work, similarity, pool, scored, recalled, share)
            by_order[0] = log_p
            for lane in range(WIDTH):
                nll[index, lane] -= LN2 * scratch.by_order[0, lane]

        if grad:
            _untabulate(unit.cues, unit.targets, work.d_supports, d_unit.cues, d_unit.targets)
            _untabulate(unit.cues, unit.cues, work.d_overlaps, d_unit.cues, d_unit.cues)


@inlined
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
