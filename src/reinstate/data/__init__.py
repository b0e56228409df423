"""The data set type, with its readers and writers."""

from reinstate.data.dataset import INTRUSION, RecallData
from reinstate.data.read import read

__all__ = ["INTRUSION", "RecallData", "read"]
