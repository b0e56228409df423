"""Curves of recall data, real or simulated alike."""

from reinstate.analysis.curves import MEASURES, lag_crp, pfr, pnr, spc, stop_probability
from reinstate.analysis.summary import summarize

__all__ = ["MEASURES", "lag_crp", "pfr", "pnr", "spc", "stop_probability", "summarize"]
