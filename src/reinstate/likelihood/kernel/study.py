"""The tables that study leaves for recall, for one layer of context, forward and backward.

Study has two parts. The first finds the contexts and Mfc, and the second finds Mcf. Lists that
differ only in Mcf or in recall, as when learning depends on the word, do the first part once.
"""

from typing import Any

import numpy as np

from reinstate.likelihood.kernel.contexts import take_steps, untake_steps
from reinstate.likelihood.kernel.inputs import (
    Row,
    Studied,
    Targets,
    project,
    row_products,
    unproject,
    unrow_products,
)
from reinstate.likelihood.kernel.lanes import filled, sqrt
from reinstate.likelihood.kernel.layout import (
    ITEM_SUPPORT,
    LEARNED,
    MCF,
    MCF_LEARNING,
    MFC,
    MFC_LEARNING,
    ONE,
    OWN,
    OWN_INPUT,
    SHARED,
    SHARED_INPUT,
    SHARED_SUPPORT,
    Cell,
    Options,
    Plans,
    Scratch,
    called,
    inlined,
)
from reinstate.likelihood.kernel.references import by_reference


@called
def study_mfc(
    options: Options, cell: Cell, plans: Plans, work: Scratch, which: int, number: int
) -> None:
    """Fill in the cues, their scales and their overlaps, for layer `number` of cell `which`."""
    layer = by_reference(_layer(options, plans, work, which, number))
    numbers, places, length = cell.numbers, cell.places.layers[number], layer.length
    weights, zero = layer.weights[MFC], filled(numbers[0], 0)
    for event in range(length):
        weights[LEARNED, event] = numbers[places[MFC_LEARNING, event]]
        # Only a trace's first event brings what it had before study.
        is_first = layer.trace[event] == event
        weights[OWN, event] = numbers[places[OWN_INPUT, event]] if is_first else zero
        weights[SHARED, event] = numbers[places[SHARED_INPUT, event]] if is_first else zero
    weights[OWN, length], weights[SHARED, length] = zero + 1, zero
    take_steps(layer, cell, plans, work, which, number)

    for trace in range(length + ONE):
        if not plans.cue_needed[which, number, trace]:
            continue
        units, contexts = work.cue_units[number, trace], work.cue_contexts[number, trace]
        if trace == length:
            for j in range(layer.total + ONE):
                units[j] = layer.by_unit[length + ONE, j]
            for m in range(length + ONE):
                contexts[m] = layer.by_context[length + ONE, m]
        else:
            squared = row_products(layer, _learned_row(layer, trace), units, contexts)
            work.scales[number, trace] = 1 / sqrt(squared)
        targets = _overlap_targets(plans, which, number, trace)
        project(layer, MFC, targets, units, contexts, work.overlaps[number, trace])
        if options.grad:
            work.d_scales[number, trace] = zero
            _clear(work.d_cue_units[number, trace], layer.total + ONE)
            _clear(work.d_cue_contexts[number, trace], length + ONE)
            _clear(work.d_overlaps[number, trace], length + ONE)


@called
def unstudy_mfc(
    options: Options, cell: Cell, plans: Plans, work: Scratch, which: int, number: int
) -> None:
    """Pass the gradients of the cues, scales and overlaps back to the layer's numbers."""
    layer = by_reference(_layer(options, plans, work, which, number))
    places, length, d_weights = cell.places.layers[number], layer.length, layer.d_weights[MFC]
    zero = filled(cell.numbers[0], 0)
    for n in range(length + np.uint64(2)):
        _clear(layer.d_by_unit[n], layer.total + ONE)
        _clear(layer.d_by_context[n], length + np.uint64(2))
    for event in range(length + ONE):
        d_weights[OWN, event] = d_weights[SHARED, event] = d_weights[LEARNED, event] = zero

    for trace in range(length + ONE):
        if not plans.cue_needed[which, number, trace]:
            continue
        units, contexts = work.cue_units[number, trace], work.cue_contexts[number, trace]
        d_units, d_contexts = work.d_cue_units[number, trace], work.d_cue_contexts[number, trace]
        targets, d_overlaps = _overlap_targets(plans, which, number, trace), work.d_overlaps[number]
        unproject(layer, MFC, targets, units, contexts, d_overlaps[trace], d_units, d_contexts)
        if trace == length:
            for j in range(layer.total + ONE):
                layer.d_by_unit[length + ONE, j] += d_units[j]
            for m in range(length + ONE):
                layer.d_by_context[length + ONE, m] += d_contexts[m]
        else:
            scale, row = work.scales[number, trace], _learned_row(layer, trace)
            d_squared = -0.5 * work.d_scales[number, trace] * scale * scale * scale
            unrow_products(layer, row, units, contexts, d_units, d_contexts, d_squared)

    untake_steps(layer, cell, plans, work, which, number)
    for event in range(length):
        cell.d_numbers[places[MFC_LEARNING, event]] += d_weights[LEARNED, event]
        if layer.trace[event] == event:
            cell.d_numbers[places[OWN_INPUT, event]] += d_weights[OWN, event]
            cell.d_numbers[places[SHARED_INPUT, event]] += d_weights[SHARED, event]


@called
def study_mcf(
    options: Options, cell: Cell, plans: Plans, work: Scratch, which: int, number: int
) -> None:
    """Fill in the supports that each cue gives, once `study_mfc` has found the cues."""
    layer = by_reference(_layer(options, plans, work, which, number))
    numbers, places = cell.numbers, cell.places.layers[number]
    weights, zero = layer.weights[MCF], filled(numbers[0], 0)
    for event in range(layer.length):
        weights[LEARNED, event] = numbers[places[MCF_LEARNING, event]]
        weights[OWN, event] = weights[SHARED, event] = zero
        if layer.trace[event] == event:
            weights[SHARED, event] = alpha = numbers[places[SHARED_SUPPORT, event]]
            weights[OWN, event] = numbers[places[ITEM_SUPPORT, event]] - alpha

    for trace in range(layer.length + ONE):
        if plans.needed[which, trace]:
            units, contexts = work.cue_units[number, trace], work.cue_contexts[number, trace]
            targets = _support_targets(plans, which, trace)
            project(layer, MCF, targets, units, contexts, work.supports[number, trace])
            if options.grad:
                _clear(work.d_supports[number, trace], layer.length)


@called
def unstudy_mcf(
    options: Options, cell: Cell, plans: Plans, work: Scratch, which: int, number: int
) -> None:
    """Pass the gradient of the supports back to the cues, and to the layer's numbers."""
    layer = by_reference(_layer(options, plans, work, which, number))
    places, d_weights = cell.places.layers[number], layer.d_weights[MCF]
    zero = filled(cell.numbers[0], 0)
    for event in range(layer.length):
        d_weights[OWN, event] = d_weights[SHARED, event] = d_weights[LEARNED, event] = zero

    for trace in range(layer.length + ONE):
        if plans.needed[which, trace]:
            unproject(
                layer,
                MCF,
                _support_targets(plans, which, trace),
                work.cue_units[number, trace],
                work.cue_contexts[number, trace],
                work.d_supports[number, trace],
                work.d_cue_units[number, trace],
                work.d_cue_contexts[number, trace],
            )

    for event in range(layer.length):
        cell.d_numbers[places[MCF_LEARNING, event]] += d_weights[LEARNED, event]
        if layer.trace[event] == event:
            d_own = d_weights[OWN, event]
            cell.d_numbers[places[ITEM_SUPPORT, event]] += d_own
            cell.d_numbers[places[SHARED_SUPPORT, event]] += d_weights[SHARED, event] - d_own


@inlined
def _clear(values: Any, count: Any) -> None:
    """Set the first `count` values to 0."""
    for index in range(count):
        values[index] = filled(values[index], 0)


@inlined
def _layer(options: Options, plans: Plans, work: Scratch, which: int, number: int) -> Studied:
    return Studied(
        np.uint64(plans.length[which]),
        np.uint64(options.learning_lag),
        np.uint64(plans.unit_count[which, number]) + ONE,
        np.uint64(plans.trace_count[which]),
        plans.trace[which],
        plans.following[which],
        plans.unit[which, number],
        work.by_unit[number],
        work.by_context[number],
        work.weights[number],
        work.d_by_unit,
        work.d_by_context,
        work.d_weights,
    )


@inlined
def _learned_row(layer: Studied, trace: Any) -> Row:
    """A trace's row of Mfc at the end of study."""
    return Row(trace, np.uint64(layer.unit[trace]), layer.length, layer.length + ONE)


@inlined
def _support_targets(plans: Plans, which: int, trace: Any) -> Targets:
    """The events of the traces that may be available when this cue is used."""
    first = np.uint64(plans.first_target[which, trace])
    return Targets(plans.targets[which], first, np.uint64(plans.length[which]))


@inlined
def _overlap_targets(plans: Plans, which: int, number: int, trace: Any) -> Targets:
    """The events of the traces that may be recalled after this cue is used."""
    if plans.continues[which, number] or plans.continues[which + 1, number]:
        # Other cells use these overlaps too, and recall in other orders.
        return Targets(plans.targets[which], np.uint64(0), np.uint64(plans.length[which]))
    first = np.uint64(plans.first_target[which, trace])
    return Targets(plans.targets[which], first, np.uint64(plans.recalled_targets[which]))
