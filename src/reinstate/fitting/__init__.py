"""Fitting models to data, and the fits that come of it."""

from reinstate.fitting.fitter import fit
from reinstate.fitting.hierarchy import EmpiricalBayes, Hierarchical
from reinstate.fitting.result import Fit, load
from reinstate.fitting.search.curves import CurveFit
from reinstate.fitting.search.evolution import DifferentialEvolution
from reinstate.fitting.search.multistart import MultiStart

__all__ = [
    "CurveFit",
    "DifferentialEvolution",
    "EmpiricalBayes",
    "Fit",
    "Hierarchical",
    "MultiStart",
    "fit",
    "load",
]
