"""The sequence-to-sequence network with attention of Salvatore & Zhang (2025)."""

from reinstate.models.seq2seq.layers import attend
from reinstate.models.seq2seq.model import Seq2Seq

__all__ = ["Seq2Seq", "attend"]
