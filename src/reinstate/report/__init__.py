"""Plots, and the HTML reports."""

from reinstate.report.comparison_page import write_comparison_report
from reinstate.report.curves import plot
from reinstate.report.fit_page import write_report
from reinstate.report.recovery_page import write_recovery_report

__all__ = ["plot", "write_comparison_report", "write_recovery_report", "write_report"]
