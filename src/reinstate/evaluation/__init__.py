"""Comparing models on lists that they were not fitted to."""

from reinstate.evaluation.comparison import Comparison
from reinstate.evaluation.heldout import compare

__all__ = ["Comparison", "compare"]
