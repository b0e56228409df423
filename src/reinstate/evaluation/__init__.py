"""Comparing models on lists that they were not fitted to, and recovering known values."""

from reinstate.evaluation.comparison import Comparison, load_comparison
from reinstate.evaluation.heldout import compare
from reinstate.evaluation.recovered import Recovery, load_recovery
from reinstate.evaluation.recovery import recover

__all__ = ["Comparison", "Recovery", "compare", "load_comparison", "load_recovery", "recover"]
