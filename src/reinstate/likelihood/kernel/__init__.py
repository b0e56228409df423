"""CMR's recall phase and its adjoint, in Numba, for eight parameter vectors at once.

This is the only second statement of any model logic, and tests hold it to `CMRState`. Support is
linear in context. So with u[r] the input that recalling r retrieves, the tables A[r] = u[r]·Mcf
and G[r] = u[r]·uᵀ turn a recall into a ← ρa + βA[r] and d ← ρd + βG[r], with ρ from d[r]:
O(L) an event. A name that starts with `d_` is the gradient of the NLL with respect to the rest.
"""

from reinstate.likelihood.kernel.lanes import WIDTH
from reinstate.likelihood.kernel.layout import CUES, Rules, Sequences, Tables
from reinstate.likelihood.kernel.units import score_units

__all__ = ["CUES", "WIDTH", "Rules", "Sequences", "Tables", "score_units"]
