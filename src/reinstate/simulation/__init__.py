"""Simulation and per-event traces, written once over the model protocol."""

from reinstate.simulation.sampling import simulate
from reinstate.simulation.traces import Trace, trace

__all__ = ["Trace", "simulate", "trace"]
