"""The stop rules of `models/cmr/stopping.py`, with their adjoints.

At event k, the pool's entries from `first` to `size` are available. Under the support-ratio rule,
those before `first` have been recalled.
"""

from typing import Any

from reinstate.likelihood.kernel.lanes import exp2, filled, if_below, minimum
from reinstate.likelihood.kernel.layout import (
    LEAST_STOP,
    LN2,
    RATIO,
    STOP,
    STOP_SENSITIVITY,
    USED,
    Cell,
    Options,
    Scratch,
    inlined,
)
from reinstate.models.cmr.choice import EPSILON
from reinstate.models.cmr.stopping import SUPPORT_FLOOR


@inlined
def stop(options: Options, cell: Cell, work: Scratch, k: Any, first: Any, size: Any) -> Any:
    """P(stop), which is also kept for `unstop`."""
    probability, kept = cell.numbers[cell.places.recall[LEAST_STOP, k]], work.events[k]
    if first == size:
        probability = filled(probability, 1)
    elif options.support_ratio and k > 0:
        used = left = filled(probability, SUPPORT_FLOOR)
        for j in range(first):
            used += work.seen[k, j]
        for j in range(first, size):
            left += work.seen[k, j]
        kept[RATIO], kept[USED] = left / used, used
        probability += (1 - probability) * _exhausted(cell, k, kept[RATIO])
    kept[STOP] = minimum(probability, 1 - EPSILON * (size - first))
    return kept[STOP]


@inlined
def unstop(
    options: Options, cell: Cell, work: Scratch, k: Any, first: Any, size: Any, d_stop: Any
) -> None:
    """Pass the gradient of P(stop) on to what it was made from."""
    kept, places = work.events[k], cell.places.recall
    d_stop = if_below(kept[STOP], 1 - EPSILON * (size - first), d_stop, 0)
    if not options.support_ratio or k == 0 or first == size:
        cell.d_numbers[places[LEAST_STOP, k]] += d_stop
        return
    cell.d_numbers[places[LEAST_STOP, k]] += d_stop * (1 - _exhausted(cell, k, kept[RATIO]))
    # Not from `_exhausted`, whose floor would be magnified by a large ratio.
    d_exponent = d_stop * (kept[STOP] - cell.numbers[places[LEAST_STOP, k]])
    cell.d_numbers[places[STOP_SENSITIVITY, k]] -= d_exponent * kept[RATIO]
    d_left = 0 - d_exponent * cell.numbers[places[STOP_SENSITIVITY, k]] / kept[USED]
    for j in range(first):
        work.d_seen[j] -= d_left * kept[RATIO]
    for j in range(first, size):
        work.d_seen[j] += d_left


@inlined
def _exhausted(cell: Cell, k: Any, ratio: Any) -> Any:
    """exp(−ε_d × available support / recalled support)."""
    return exp2(cell.numbers[cell.places.recall[STOP_SENSITIVITY, k]] * (-1 / LN2) * ratio)
