"""The ρ of `models/cmr/context.py::drift`, with its adjoint."""

from typing import Any

from reinstate.likelihood.kernel.lanes import maximum, sqrt
from reinstate.likelihood.kernel.layout import OVERLAP, RHO, ROOT, inlined
from reinstate.models.cmr.context import ROOT_FLOOR

# A root below this is at its floor, whatever the rounding.
AT_ROOT_FLOOR = 1.01 * ROOT_FLOOR**0.5


@inlined
def retain(beta: Any, overlap: Any, kept: Any) -> Any:
    """ρ, for the rate β and the overlap c·u. `kept` gets what `unretain` needs."""
    pull, slack = beta * overlap, (1 - beta) * (1 + beta)
    root = sqrt(maximum(slack + pull * pull, ROOT_FLOOR))
    kept[RHO], kept[ROOT], kept[OVERLAP] = slack / (root + pull), root, overlap
    return kept[RHO]


@inlined
def unretain(beta: Any, kept: Any, d_rho: Any) -> tuple[Any, Any]:
    """The gradients of β and of the overlap."""
    ratio, overlap = kept[RHO] / kept[ROOT], kept[OVERLAP]
    slope = ratio * overlap + beta * (2 - ratio) / (kept[ROOT] + beta * overlap)
    return 0 - d_rho * slope, 0 - d_rho * ratio * beta
