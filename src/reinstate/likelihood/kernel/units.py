"""Units of work: eight parameter vectors against one cell of lists, which share a study phase."""

import math
from typing import Any

import numpy as np

from reinstate.likelihood.kernel.caching import entry_point
from reinstate.likelihood.kernel.lanes import WIDTH, as_lanes, exp2, filled, log2, maximum
from reinstate.likelihood.kernel.layout import (
    LN2,
    OF_DRIFT,
    OF_EVENT,
    Cell,
    Options,
    Places,
    Plans,
    Scratch,
    Sequence,
    Sequences,
    inlined,
)
from reinstate.likelihood.kernel.sequence import backward, forward
from reinstate.likelihood.kernel.study import study_mcf, study_mfc, unstudy_mcf, unstudy_mfc

# A vector that lies across two lines of the processor's cache takes twice as long to load.
CACHE_LINE_BYTES = 64


def allocate_scratch(plans: Plans, sequences: Sequences, dtype: Any, adjusted: bool) -> Scratch:
    """Working memory for one thread, which is large enough for any of these cells."""
    _, layers, steps = plans.unit.shape
    columns, contexts = int(plans.unit_count.max()) + 2, steps + 1
    _, orders, entries = sequences.pool.shape
    events = sequences.starts.shape[2]
    shapes = {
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


@entry_point
def score_units(
    options: Options,
    numbers: np.ndarray,
    places: Places,
    plans: Plans,
    sequences: Sequences,
    cells: np.ndarray,
    scratch: Scratch,
    nll: np.ndarray,
    d_numbers: np.ndarray,
) -> None:
    """Add each unit's NLL to `nll`, and if asked its gradient to `d_numbers`.

    Args:
        numbers, d_numbers: (units, numbers, WIDTH).
        cells: each unit's cell. Units past its end are padding. A cell that continues another
            must come straight after it, with the same parameter values.
        nll: (units, WIDTH), in float64.
    """
    work, layers = as_lanes(scratch), 0 if options.stops_only else len(places.layers)
    for index in range(len(cells)):
        which = cells[index]
        cell = Cell(as_lanes(numbers)[index], as_lanes(d_numbers)[index], places)
        for layer in range(layers):
            if not plans.continues[which, layer]:
                study_mfc(options, cell, plans, work, which, layer)
            study_mcf(options, cell, plans, work, which, layer)
        for row in range(plans.spans[which, 0], plans.spans[which, 1]):
            _score_list(options, cell, work, sequences, row, np.uint64(plans.length[which]))
            for lane in range(WIDTH):
                nll[index, lane] -= LN2 * scratch.by_order[0, lane]
        for layer in range(layers if options.grad else 0):
            unstudy_mcf(options, cell, plans, work, which, layer)
            # The last of the cells that share Mfc takes the gradient for all of them.
            if not plans.continues[which + 1, layer]:
                unstudy_mfc(options, cell, plans, work, which, layer)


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
