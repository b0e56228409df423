"""The model protocol, and the models that follow it."""

from reinstate.models.cmr import CMR, PaperCMR
from reinstate.models.parameters import Parameter
from reinstate.models.protocol import Model, State, StudyList, outcomes
from reinstate.models.registry import make_model
from reinstate.models.seq2seq import Seq2Seq, attend

__all__ = [
    "CMR",
    "Model",
    "PaperCMR",
    "Parameter",
    "Seq2Seq",
    "State",
    "StudyList",
    "attend",
    "make_model",
    "outcomes",
]
