"""Hierarchical Bayes: subjects' parameters as draws from a population."""

from reinstate.fitting.hierarchy.method import Hierarchical

__all__ = ["Hierarchical"]
