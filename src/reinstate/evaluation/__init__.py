"""Comparing models on lists that they were not fitted to, and recovering known values."""

from reinstate.evaluation.comparison import Comparison
from reinstate.evaluation.heldout import compare
from reinstate.evaluation.recovered import Recovery
from reinstate.evaluation.recovery import recover

__all__ = ["Comparison", "Recovery", "compare", "recover"]
