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
from reinstate.models.hybrid import Hybrid
from reinstate.models.parameters import Parameter
from reinstate.models.protocol import Model, State, StudyList, outcomes
from reinstate.models.registry import make_model
from reinstate.models.seq2seq import Seq2Seq, attend

__all__ = [
    "CMR",
    "CymrCMR",
    "EmotionalCMR",
    "Hybrid",
    "Layer",
    "Model",
    "PaperCMR",
    "Parameter",
    "PositionalCMR",
    "SemanticCMR",
    "Seq2Seq",
    "State",
    "StudyList",
    "attend",
    "make_model",
    "outcomes",
]
