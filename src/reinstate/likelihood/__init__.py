"""Sequence likelihood, written once over the model protocol, with a fast path for CMR."""

from reinstate.likelihood.masks import exclude_first_recall, exclude_termination
from reinstate.likelihood.objective import Objective
from reinstate.likelihood.scoring import score

__all__ = ["Objective", "exclude_first_recall", "exclude_termination", "score"]
