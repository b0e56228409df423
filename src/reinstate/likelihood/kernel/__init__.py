"""CMR's likelihood and its gradient, in Numba, for eight parameter vectors at once.

This is the only second statement of any model logic, and tests hold it to `CMRState`. It takes the
numbers that CMR's parts give, and knows nothing of the parameters behind them.

No context vector is ever made. Each context is a mix of the one before and one input, so its dot
products follow the same recurrence. `study.py` uses that to find two tables for each layer:

    supports[r, i] = Mfc[r]·Mcf[:, i]        overlaps[r, i] = Mfc[r]·Mfc[i]

`sequence.py` follows the supports a = c·Mcf and the overlaps d = c·Mfcᵀ through recall. With
x = β / ‖Mfc[r]‖, recalling r gives a ← ρa + x·supports[r] and d ← ρd + x·overlaps[r]. A study event
and a recall each cost O(L).

A name that starts with `d_` is the gradient of the NLL with respect to the rest of the name. A
function whose name starts with `un` passes gradients back through the function of that name.
"""

from reinstate.likelihood.kernel.lanes import WIDTH
from reinstate.likelihood.kernel.layout import (
    Options,
    Places,
    Plans,
    Results,
    Rows,
    Scratch,
    Sequences,
)
from reinstate.likelihood.kernel.precisions import compile_double_elsewhere, compiled_kernel
from reinstate.likelihood.kernel.units import allocate_scratch

__all__ = [
    "WIDTH",
    "Options",
    "Places",
    "Plans",
    "Results",
    "Rows",
    "Scratch",
    "Sequences",
    "allocate_scratch",
    "compile_double_elsewhere",
    "compiled_kernel",
]
