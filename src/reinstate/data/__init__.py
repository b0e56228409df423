"""The data set type, with its readers and writers."""

from reinstate.data.dataset import INTRUSION, RecallData
from reinstate.data.read import read
from reinstate.data.vectors import WordVectors, read_vectors

__all__ = ["INTRUSION", "RecallData", "WordVectors", "read", "read_vectors"]
