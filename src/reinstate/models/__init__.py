"""The model protocol, and the models that follow it."""

from reinstate.models.cmr import (
    CMR,
    CymrCMR,
    EmotionalCMR,
    Layer,
    PaperCMR,
    PositionalCMR,
    SemanticCMR,
)
from reinstate.models.distributions import Categorical, Distribution, LogNormalTimes, Response
from reinstate.models.hybrid import Hybrid
from reinstate.models.parameters import Parameter
from reinstate.models.protocol import Model, State, StudyList, outcomes
from reinstate.models.record import RecordModel
from reinstate.models.registry import make_model
from reinstate.models.seq2seq import Seq2Seq, attend

__all__ = [
    "CMR",
    "Categorical",
    "CymrCMR",
    "Distribution",
    "EmotionalCMR",
    "Hybrid",
    "Layer",
    "LogNormalTimes",
    "Model",
    "PaperCMR",
    "Parameter",
    "PositionalCMR",
    "RecordModel",
    "Response",
    "SemanticCMR",
    "Seq2Seq",
    "State",
    "StudyList",
    "attend",
    "make_model",
    "outcomes",
]
