"""The stop rules of `models/cmr/stopping.py`, with their adjoints.

At event k, the first k of the pool's `size` entries have been recalled.
"""

from typing import Any

from reinstate.likelihood.kernel.lanes import exp2, filled, if_below, maximum
from reinstate.likelihood.kernel.layout import (
    LN2,
    RATIO,
    STOP,
    USED,
    Rules,
    Scratch,
    Tables,
    at,
    inlined,
)
from reinstate.models.cmr.choice import EPSILON
from reinstate.models.cmr.stopping import SUPPORT_FLOOR


@inlined
def stop(rules: Rules, unit: Tables, work: Scratch, k: int, size: int) -> Any:
    """P(stop)."""
    floor = unit.stop[k]
    if not rules.support_ratio or k == 0 or k == size:
        return floor
    used = left = filled(floor, SUPPORT_FLOOR)
    for j in range(k):
        used += work.seen[k, j]
    for j in range(k, size):
        left += work.seen[k, j]
    work.events[k, RATIO], work.events[k, USED] = left / used, used
    exhausted = exp2(unit.stop_sensitivity[at(unit.stop_sensitivity, k)] * (-1 / LN2) * left / used)
    return 0 - maximum(0 - floor - (1 - floor) * exhausted, EPSILON * (size - k) - 1)


@inlined
def unstop(
    rules: Rules, unit: Tables, d_unit: Tables, work: Scratch, k: int, size: int, d_stop: Any
) -> None:
    """Pass the gradient with respect to P(stop) on to what it was made from."""
    if not rules.support_ratio or k == 0 or k == size:
        d_unit.stop[k] += d_stop
        return
    kept, sensitivity = work.events[k], unit.stop_sensitivity[at(unit.stop_sensitivity, k)]
    d_stop = if_below(kept[STOP], 1 - EPSILON * (size - k), d_stop, 0)
    exhausted = exp2(sensitivity * (-1 / LN2) * kept[RATIO])
    d_unit.stop[k] += d_stop * (1 - exhausted)
    # Not `exhausted`, whose floor would be magnified by a large ratio.
    d_exponent = d_stop * (kept[STOP] - unit.stop[k])
    d_unit.stop_sensitivity[at(unit.stop_sensitivity, k)] -= d_exponent * kept[RATIO]
    d_left = 0 - d_exponent * sensitivity / kept[USED]
    for j in range(k):
        work.d_seen[j] -= d_left * kept[RATIO]
    for j in range(k, size):
        work.d_seen[j] += d_left
