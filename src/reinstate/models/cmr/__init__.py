"""The Context Maintenance and Retrieval model, built from small parts."""

from reinstate.models.cmr.model import CMR, CMRState, PaperCMR

__all__ = ["CMR", "CMRState", "PaperCMR"]
