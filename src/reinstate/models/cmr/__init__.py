"""The Context Maintenance and Retrieval model, built from small parts."""

from reinstate.models.cmr.model import CMR
from reinstate.models.cmr.state import CMRState
from reinstate.models.cmr.variants import CymrCMR, PaperCMR, SemanticCMR

__all__ = ["CMR", "CMRState", "CymrCMR", "PaperCMR", "SemanticCMR"]
