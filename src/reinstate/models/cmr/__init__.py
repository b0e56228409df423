"""The Context Maintenance and Retrieval model, built from small parts."""

from reinstate.models.cmr.model import CMR
from reinstate.models.cmr.numbers import Layer
from reinstate.models.cmr.state import CMRState
from reinstate.models.cmr.variants import (
    CymrCMR,
    EmotionalCMR,
    PaperCMR,
    PositionalCMR,
    SemanticCMR,
)

__all__ = [
    "CMR",
    "CMRState",
    "CymrCMR",
    "EmotionalCMR",
    "Layer",
    "PaperCMR",
    "PositionalCMR",
    "SemanticCMR",
]
