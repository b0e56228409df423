"""Plots, and the HTML report of a fit."""

from reinstate.report.curves import plot
from reinstate.report.page import write_report

__all__ = ["plot", "write_report"]
