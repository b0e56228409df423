"""Hierarchical Bayes: subjects' parameters as draws from a population."""

from reinstate.fitting.hierarchy.empirical_bayes import EmpiricalBayes
from reinstate.fitting.hierarchy.method import Hierarchical

__all__ = ["EmpiricalBayes", "Hierarchical"]
