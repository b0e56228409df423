"""The model protocol, and the models that follow it."""

from reinstate.models.cmr import CMR
from reinstate.models.parameters import Parameter
from reinstate.models.protocol import Model, State, StudyList, outcomes
from reinstate.models.registry import make_model

__all__ = ["CMR", "Model", "Parameter", "State", "StudyList", "make_model", "outcomes"]
