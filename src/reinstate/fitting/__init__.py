"""Fitting models to data, and keeping the results."""

from reinstate.fitting.evolution import DifferentialEvolution
from reinstate.fitting.maximum_likelihood import fit
from reinstate.fitting.multistart import MultiStart
from reinstate.fitting.result import Fit, load

__all__ = ["DifferentialEvolution", "Fit", "MultiStart", "fit", "load"]
