"""Fitting models to data, and keeping the results."""

from reinstate.fitting.adaptation import Adaptation
from reinstate.fitting.curves import CurveFit
from reinstate.fitting.evolution import DifferentialEvolution
from reinstate.fitting.fitter import fit
from reinstate.fitting.hierarchy import Hierarchical
from reinstate.fitting.multistart import MultiStart
from reinstate.fitting.result import Fit, load
from reinstate.fitting.reward.optimizer import optimize
from reinstate.fitting.reward.result import Optimization, load_optimization
from reinstate.fitting.reward.settings import RewardTraining
from reinstate.fitting.supervised import Training

__all__ = [
    "Adaptation",
    "CurveFit",
    "DifferentialEvolution",
    "Fit",
    "Hierarchical",
    "MultiStart",
    "Optimization",
    "RewardTraining",
    "Training",
    "fit",
    "load",
    "load_optimization",
    "optimize",
]
