"""The contexts of one layer during study, as dot products, forward and backward.

Step t makes context t + 1 = keep·(context t) + take·(input), and a disruption's fresh unit makes
up its length. So each product of the new context is that same mix of two known products.
"""

from typing import Any

import numpy as np

from reinstate.likelihood.kernel.drift import AT_ROOT_FLOOR, retain, unretain
from reinstate.likelihood.kernel.inputs import Row, Studied, row_products, unrow_products
from reinstate.likelihood.kernel.lanes import filled, if_below, sqrt
from reinstate.likelihood.kernel.layout import (
    DELAY_RETENTION,
    DRIFT,
    ONE,
    OVERLAP,
    PLACE_OF_1,
    RETENTION,
    RHO,
    ROOT,
    SCALE,
    START_DRIFT,
    ZERO,
    Cell,
    Plans,
    Scratch,
    inlined,
)


@inlined
def take_steps(
    layer: Studied, cell: Cell, plans: Plans, work: Scratch, which: int, number: int
) -> None:
    """Fill in `by_unit` and `by_context`, for layer `number` of cell `which`."""
    numbers, places = cell.numbers, cell.places.layers[number]
    zero = filled(numbers[0], 0)
    for j in range(layer.total + ONE):
        layer.by_unit[0, j] = zero
    layer.by_unit[0, 0] = numbers[_first_retention(layer, places)]
    layer.by_context[0, 0] = zero + 1
    for step in range(layer.length + ONE):
        _step(layer, numbers, _step_places(layer, places, step), plans, work, which, number, step)


@inlined
def untake_steps(
    layer: Studied, cell: Cell, plans: Plans, work: Scratch, which: int, number: int
) -> None:
    """Pass the gradients of `by_unit` and `by_context` back to the layer's numbers."""
    places = cell.places.layers[number]
    for done in range(layer.length + ONE):
        step = layer.length - done
        _unstep(layer, cell, _step_places(layer, places, step), plans, work, which, number, step)
    cell.d_numbers[_first_retention(layer, places)] += layer.d_by_unit[0, 0]


@inlined
def _step_places(layer: Studied, places: Any, step: Any) -> tuple[Any, Any, Any]:
    """The places of a step's β, and of the shares of context retained before and after its drift.

    The contexts that are kept must be those that items learn. If an item learns the context from
    before its drift, that includes its disruption, which therefore ends the step before.
    """
    drift = places[DRIFT, step] if step < layer.length else places[START_DRIFT, 0]
    if layer.lag:
        return drift, _retention(layer, places, step), PLACE_OF_1
    return drift, PLACE_OF_1, _retention(layer, places, step + ONE)


@inlined
def _first_retention(layer: Studied, places: Any) -> Any:
    """The place of the share of the start unit in context 0."""
    return PLACE_OF_1 if layer.lag else _retention(layer, places, ZERO)


@inlined
def _retention(layer: Studied, places: Any, step: Any) -> Any:
    """The place of the share of context that outlasts the disruption before a step."""
    if step < layer.length:
        return places[RETENTION, step]
    return places[DELAY_RETENTION, 0] if step == layer.length else PLACE_OF_1


@inlined
def _input_row(layer: Studied, plans: Plans, which: int, step: Any) -> Row:
    trace, until = np.uint64(plans.prior[which, step]), np.uint64(plans.learned_until[which, step])
    return Row(trace, np.uint64(layer.unit[step]), until, step + ONE)


@inlined
def _step(
    layer: Studied,
    numbers: Any,
    places: Any,
    plans: Plans,
    work: Scratch,
    which: int,
    number: int,
    step: Any,
) -> None:
    """The products of context `step` + 1."""
    by_unit, by_context = layer.by_unit, layer.by_context
    kept, new = work.steps[number, step], step + ONE
    beta, before, after = numbers[places[0]], numbers[places[1]], numbers[places[2]]
    if plans.is_new[which, number, step]:
        # The commonest case, and the cheapest: the input has no product with any context so far.
        keep = before * after * retain(beta, filled(beta, 0), kept)
        for j in range(layer.total + ONE):
            by_unit[new, j] = keep * by_unit[step, j]
        by_unit[new, layer.unit[step]] = after * beta
        by_unit[new, layer.total] += after * beta
        for m in range(new):
            by_context[new, m] = by_context[m, new] = keep * by_context[step, m]
    else:
        units, contexts = work.input_units, work.input_contexts
        scale = 1 / sqrt(
            row_products(layer, _input_row(layer, plans, which, step), units, contexts)
        )
        kept[SCALE] = scale
        keep = before * after * retain(beta, before * scale * contexts[step], kept)
        take = after * beta * scale
        for j in range(layer.total + ONE):
            by_unit[new, j] = keep * by_unit[step, j] + take * units[j]
        for m in range(new):
            by_context[new, m] = by_context[m, new] = (
                keep * by_context[step, m] + take * contexts[m]
            )
    by_context[new, new] = filled(beta, 1)


@inlined
def _unstep(
    layer: Studied,
    cell: Cell,
    places: Any,
    plans: Plans,
    work: Scratch,
    which: int,
    number: int,
    step: Any,
) -> None:
    """Pass the gradients of context `step` + 1's products back to those of the step before."""
    by_unit, by_context = layer.by_unit, layer.by_context
    kept, new = work.steps[number, step], step + ONE
    d_by_unit, d_by_context, numbers = layer.d_by_unit, layer.d_by_context, cell.numbers
    beta, before, after = numbers[places[0]], numbers[places[1]], numbers[places[2]]
    keep, d_keep = before * after * kept[RHO], filled(beta, 0)
    for j in range(layer.total + ONE):
        d_keep += d_by_unit[new, j] * by_unit[step, j]
        d_by_unit[step, j] += keep * d_by_unit[new, j]
    for m in range(new):
        # The product is stored twice, so both copies have a gradient.
        gradient = d_by_context[new, m] + d_by_context[m, new]
        work.d_input_contexts[m] = gradient
        d_keep += gradient * by_context[step, m]
        d_by_context[step, m] += keep * gradient
    d_beta, d_overlap = unretain(beta, kept, d_keep * before * after)
    d_before = d_keep * after * kept[RHO]
    # Context keeps unit length. But at β = 1 the floor under ρ's root takes away the slope of ρ²,
    # which leaves its squared length with the slope of β², as in the general path.
    d_length = d_by_context[new, new]
    d_beta += if_below(kept[ROOT], AT_ROOT_FLOOR, 2 * after * after * d_length, 0)
    d_by_context[step, step] += keep * keep * d_length

    # `d_taken` is the gradient of the weight on the input, once that has unit length.
    if plans.is_new[which, number, step]:
        d_taken = d_by_unit[new, layer.unit[step]] + d_by_unit[new, layer.total]
    else:
        row, scale = _input_row(layer, plans, which, step), kept[SCALE]
        units, contexts = work.input_units, work.input_contexts
        d_units, d_contexts = work.d_input_units, work.d_input_contexts
        row_products(layer, row, units, contexts)
        take, d_take = after * beta * scale, filled(beta, 0)
        for j in range(layer.total + ONE):
            d_take += d_by_unit[new, j] * units[j]
            d_units[j] = take * d_by_unit[new, j]
        for m in range(new):
            d_take += d_contexts[m] * contexts[m]
            d_contexts[m] *= take
        d_contexts[step] += d_overlap * before * scale
        d_before += d_overlap * scale * contexts[step]
        d_squared = -0.5 * scale * scale * (d_take * take + d_overlap * kept[OVERLAP])
        unrow_products(layer, row, units, contexts, d_units, d_contexts, d_squared)
        d_taken = d_take * scale
    cell.d_numbers[places[0]] += d_beta + d_taken * after
    cell.d_numbers[places[1]] += d_before
    cell.d_numbers[places[2]] += d_keep * before * kept[RHO] + d_taken * beta
