"""Units of work: eight parameter vectors against a run of cells, each with its study phase."""

import math
from typing import Any

import numpy as np

from reinstate.likelihood.kernel.lanes import WIDTH, as_lanes, exp2, filled, if_below, log2, maximum
from reinstate.likelihood.kernel.layout import (
    LN2,
    OF_DRIFT,
    OF_EVENT,
    Cell,
    Options,
    Places,
    Plans,
    Results,
    Rows,
    Scratch,
    Sequence,
    Sequences,
    inlined,
)
from reinstate.likelihood.kernel.references import by_reference
from reinstate.likelihood.kernel.sequence import backward, forward
from reinstate.likelihood.kernel.study import study_mcf, study_mfc, unstudy_mcf, unstudy_mfc

# A vector that lies across two lines of the processor's cache takes twice as long to load.
CACHE_LINE_BYTES = 64


def allocate_scratch(
    places: Places, plans: Plans, sequences: Sequences, dtype: Any, adjusted: bool
) -> Scratch:
    """Working memory for one thread, which is large enough for any of these cells."""
    _, layers, steps = plans.unit.shape
    columns, contexts = int(plans.unit_count.max()) + 2, steps + 1
    _, orders, entries = sequences.pool.shape
    events = sequences.starts.shape[2]
    shapes = {
        "numbers": places.low.shape,
        "by_unit": (layers, contexts, columns),
        "by_context": (layers, contexts, contexts),
        "cue_units": (layers, steps, columns),
        "cue_contexts": (layers, steps, contexts),
        "weights": (layers, 2, 3, steps),
        "steps": (layers, steps, len(OF_DRIFT)),
        "supports": (layers, steps, steps),
        "overlaps": (layers, steps, steps),
        "scales": (layers, steps),
        "input_units": (columns,),
        "input_contexts": (contexts,),
        "a": (layers, events, entries),
        "d": (layers, events, entries),
        "meanings": (steps, steps),
        "shares": (entries,),
        "mix": (layers, entries),
        "drifts": (layers, events, len(OF_DRIFT)),
        "events": (events, len(OF_EVENT)),
        "by_order": (orders,),
        "d_a": (layers, entries),
        "d_d": (layers, entries),
    }
    for name in ("m", "raw", "above_floor", "seen", "powers", "logs"):
        shapes[name] = (events, entries)
    # These gradients are needed for one layer or one event at a time.
    for name in ("by_unit", "by_context", "weights", "m", "seen", "mix"):
        shapes[f"d_{name}"] = shapes[name][1:]
    for name in Scratch._fields:
        shapes.setdefault(name, shapes.get(name.removeprefix("d_"), ()))
    scratch = Scratch(**{name: _aligned((*shape, WIDTH), dtype) for name, shape in shapes.items()})
    return scratch if adjusted else scratch._replace(seen=scratch.a[0], d_seen=scratch.d_a[0])


def _aligned(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """An empty array that starts on a line of the cache."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(size + CACHE_LINE_BYTES, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE_BYTES
    return memory[start : start + size].view(dtype).reshape(shape)


def score_units(
    options: Options,
    rows: Rows,
    places: Places,
    plans: Plans,
    sequences: Sequences,
    runs: np.ndarray,
    scratch: Scratch,
    results: Results,
) -> None:
    """Fill in the results of each unit. Its NLL must start at 0. `precisions.py` compiles this.

    Args:
        runs: (units, 2) each unit's first cell, and one past its last. Further rows are padding.
    """
    numbers, d_rows, views = as_lanes(rows), as_lanes(results.gradient), as_lanes(scratch)
    cell = Cell(views.numbers, views.d_numbers, places)
    # Study and recall have a copy each, so that the compiler sees all that is done with recall's.
    study = options, by_reference(cell), by_reference(plans), by_reference(views)
    recall = options, by_reference(cell), by_reference(views), by_reference(sequences)
    layers = 0 if options.stops_only else len(places.layers)
    first_own = rows.common.shape[1]
    for unit in range(len(runs)):
        common_valid = _load_numbers(options, cell, numbers.common[unit], 0)
        for in_run, which in enumerate(range(runs[unit, 0], runs[unit, 1])):
            own_valid = _load_numbers(options, cell, numbers.own[unit, in_run], first_own)
            as_lanes(results.valid)[unit, in_run] = common_valid * own_valid
            for layer in range(layers):
                if not plans.continues[which, layer]:
                    study_mfc(*study, which, layer)
                study_mcf(*study, which, layer)
            for row in range(plans.spans[which, 0], plans.spans[which, 1]):
                _score_list(*recall, row, np.uint64(plans.length[which]))
                for lane in range(WIDTH):
                    results.nll[unit, lane] -= LN2 * scratch.by_order[0, lane]
            for layer in range(layers if options.grad else 0):
                unstudy_mcf(*study, which, layer)
                # The last of the cells that share Mfc takes the gradient for all of them.
                if not plans.continues[which + 1, layer]:
                    unstudy_mfc(*study, which, layer)
            _store_gradient(cell, d_rows.own[unit, in_run], first_own)
        _store_gradient(cell, d_rows.common[unit], 0)


@inlined
def _load_numbers(options: Options, cell: Cell, given: Any, first: int) -> Any:
    """Put numbers in the cell's row, with no gradient yet. Returns 1 if all are in range, or 0."""
    valid = filled(cell.numbers[0], 1)
    for index in range(len(given)):
        number, place = given[index], first + index
        cell.numbers[place], cell.d_numbers[place] = number, filled(number, 0)
        valid = if_below(
            filled(number, cell.places.low[place] - options.rounding), number, valid, 0
        )
        valid = if_below(number, cell.places.high[place] + options.rounding, valid, 0)
    return valid


@inlined
def _store_gradient(cell: Cell, gradient: Any, first: int) -> None:
    for index in range(len(gradient)):
        gradient[index] = cell.d_numbers[first + index]


@inlined
def _score_list(
    options: Options, cell: Cell, work: Scratch, sequences: Sequences, row: int, length: Any
) -> None:
    """Put log₂ of a list's probability in `by_order[0]`, and if asked add its gradient."""
    by_order, orders = work.by_order, sequences.pool.shape[1]
    similarity = sequences.similarity[row if len(sequences.similarity) > 1 else 0]
    log_p = filled(cell.numbers[0], 0)
    # Several orders take two rounds, since each one's share of the gradient depends on all.
    for turn in range(2 * orders if options.grad and orders > 1 else orders):
        order = turn if turn < orders else turn - orders
        sequence = Sequence(
            length,
            sequences.pool[row, order, : sequences.size[row]],
            sequences.starts[row, order],
            np.uint64(sequences.recalls[row]),
            sequences.scored[row, order],
            similarity,
        )
        log_weight = sequences.log_weight[row, order] / LN2
        by_order[order] = log_weight + forward(options, cell, work, sequence)
        if turn == orders - 1:
            log_p = _log2_sum(by_order)
        if options.grad and (orders == 1 or turn >= orders):
            backward(options, cell, work, sequence, exp2(by_order[order] - log_p))
    by_order[0] = log_p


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
