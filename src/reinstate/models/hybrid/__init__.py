"""CMR inside a network."""

from reinstate.models.hybrid.model import Hybrid

__all__ = ["Hybrid"]
