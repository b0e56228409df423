"""The Context Maintenance and Retrieval model, built from small parts."""

from reinstate.models.cmr.model import CMR, CMRState

__all__ = ["CMR", "CMRState"]
