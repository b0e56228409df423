"""A row of Mfc as dot products with the units and the contexts, and the adjoint of that.

The row is x = own·e_j + shared·Σe + Σ γ_s·c_s, over the events s that presented its trace. Every
product of x is therefore a short sum of products that study has found already.
"""

from typing import Any, NamedTuple

import numpy as np

from reinstate.likelihood.kernel.lanes import filled
from reinstate.likelihood.kernel.layout import LEARNED, MFC, ONE, OWN, SHARED, ZERO, inlined


class Studied(NamedTuple):
    """One layer's views of `Plans` and `Scratch`, which describe them.

    Attributes:
        lag: event s learns context s + lag.
        total: the column of `by_unit` for the sum of all units.
    """

    length: Any
    lag: Any
    total: Any
    trace_count: Any
    trace: Any
    following: Any
    unit: Any
    by_unit: Any
    by_context: Any
    weights: Any
    d_by_unit: Any
    d_by_context: Any
    d_weights: Any


class Row(NamedTuple):
    """Which row of Mfc is wanted.

    Attributes:
        trace: whose weights it has, or L for a bare unit.
        unit: j.
        until: it holds what was learned before this event.
        contexts: how many contexts its products are needed with.
    """

    trace: Any
    unit: Any
    until: Any
    contexts: Any


class Targets(NamedTuple):
    """The study events `events[first:end]`, which hold all the events of some traces."""

    events: Any
    first: Any
    end: Any


@inlined
def row_products(layer: Studied, row: Row, with_units: Any, with_contexts: Any) -> Any:
    """Fill in the row's products with the units and the contexts. Returns its squared length."""
    by_unit, by_context, total = layer.by_unit, layer.by_context, layer.total
    own, shared = layer.weights[MFC, OWN, row.trace], layer.weights[MFC, SHARED, row.trace]
    with_units[0] = filled(own, 0)
    for j in range(ONE, total):
        with_units[j] = shared
    with_units[row.unit] += own
    with_units[total] = shared * layer.trace_count + (own if row.unit else filled(own, 0))
    for m in range(row.contexts):
        with_contexts[m] = own * by_unit[m, row.unit] + shared * by_unit[m, total]
    event = row.trace
    while event < row.until:
        gamma, learned = layer.weights[MFC, LEARNED, event], event + layer.lag
        for j in range(total + ONE):
            with_units[j] += gamma * by_unit[learned, j]
        for m in range(row.contexts):
            with_contexts[m] += gamma * by_context[learned, m]
        event = np.uint64(layer.following[event])

    squared = own * with_units[row.unit] + shared * with_units[total]
    event = row.trace
    while event < row.until:
        squared += layer.weights[MFC, LEARNED, event] * with_contexts[event + layer.lag]
        event = np.uint64(layer.following[event])
    return squared


@inlined
def unrow_products(
    layer: Studied,
    row: Row,
    with_units: Any,
    with_contexts: Any,
    d_units: Any,
    d_contexts: Any,
    d_squared: Any,
) -> None:
    """Pass on the gradients of the products and of the squared length."""
    by_unit, by_context, total = layer.by_unit, layer.by_context, layer.total
    d_by_unit, d_by_context, d_weights = layer.d_by_unit, layer.d_by_context, layer.d_weights
    own, shared = layer.weights[MFC, OWN, row.trace], layer.weights[MFC, SHARED, row.trace]
    d_own, d_shared = d_squared * with_units[row.unit], d_squared * with_units[total]
    d_units[row.unit] += d_squared * own
    d_units[total] += d_squared * shared
    event = row.trace
    while event < row.until:
        d_weights[MFC, LEARNED, event] += d_squared * with_contexts[event + layer.lag]
        d_contexts[event + layer.lag] += d_squared * layer.weights[MFC, LEARNED, event]
        event = np.uint64(layer.following[event])

    event = row.trace
    while event < row.until:
        gamma, learned = layer.weights[MFC, LEARNED, event], event + layer.lag
        d_gamma = filled(gamma, 0)
        for j in range(total + ONE):
            d_gamma += d_units[j] * by_unit[learned, j]
            d_by_unit[learned, j] += gamma * d_units[j]
        for m in range(row.contexts):
            d_gamma += d_contexts[m] * by_context[learned, m]
            d_by_context[learned, m] += gamma * d_contexts[m]
        d_weights[MFC, LEARNED, event] += d_gamma
        event = np.uint64(layer.following[event])
    for m in range(row.contexts):
        d_own += d_contexts[m] * by_unit[m, row.unit]
        d_shared += d_contexts[m] * by_unit[m, total]
        d_by_unit[m, row.unit] += own * d_contexts[m]
        d_by_unit[m, total] += shared * d_contexts[m]
    for j in range(ONE, total):
        d_shared += d_units[j]
    d_own += d_units[row.unit] + (d_units[total] if row.unit else filled(own, 0))
    d_weights[MFC, OWN, row.trace] += d_own
    d_weights[MFC, SHARED, row.trace] += d_shared + d_units[total] * layer.trace_count


@inlined
def project(
    layer: Studied, matrix: int, targets: Targets, with_units: Any, with_contexts: Any, out: Any
) -> None:
    """A vector's product with some traces' vectors in Mfc or Mcf, from its other products."""
    weights, with_total = layer.weights[matrix], with_units[layer.total]
    for index in range(targets.first, targets.end):
        event = np.uint64(targets.events[index])
        out[event] = (
            weights[OWN, event] * with_units[layer.unit[event]]
            + weights[SHARED, event] * with_total
            + weights[LEARNED, event] * with_contexts[event + layer.lag]
        )
    if layer.trace_count < layer.length:
        for index in range(targets.first, targets.end):
            event = np.uint64(targets.events[index])
            if layer.trace[event] != event:
                out[layer.trace[event]] += out[event]


@inlined
def unproject(
    layer: Studied,
    matrix: int,
    targets: Targets,
    with_units: Any,
    with_contexts: Any,
    d_out: Any,
    d_units: Any,
    d_contexts: Any,
) -> None:
    """Pass on the gradient of the products with the traces."""
    weights, d_weights = layer.weights[matrix], layer.d_weights[matrix]
    with_total, d_total = with_units[layer.total], filled(with_units[ZERO], 0)
    for index in range(targets.first, targets.end):
        event = np.uint64(targets.events[index])
        gradient, unit, learned = d_out[layer.trace[event]], layer.unit[event], event + layer.lag
        d_weights[OWN, event] += gradient * with_units[unit]
        d_weights[SHARED, event] += gradient * with_total
        d_weights[LEARNED, event] += gradient * with_contexts[learned]
        d_units[unit] += gradient * weights[OWN, event]
        d_total += gradient * weights[SHARED, event]
        d_contexts[learned] += gradient * weights[LEARNED, event]
    d_units[layer.total] += d_total
