"""Searching for a model's parameter values."""

from typing import Protocol

import numpy as np
import pandas as pd

from reinstate.data import RecallData
from reinstate.errors import ModelError
from reinstate.fitting.problem import Estimates, Problem, Progress, Solution
from reinstate.fitting.space import Space
from reinstate.likelihood.events import Events
from reinstate.likelihood.objective import EngineName, explain_infinite, make_engine
from reinstate.models import Model

# As fractions of a parameter's scale: near enough to try the bound itself, and to be flagged.
SNAP_WITHIN = 1e-4
FLAG_WITHIN = 1e-3
SNAP_COST = 1e-6


class Search(Protocol):
    """A way to find each group's best coordinates."""

    def solve(self, problem: Problem, seed: int, progress: Progress) -> Solution: ...


def estimate(
    model: Model,
    data: RecallData,
    events: Events,
    groups: np.ndarray,
    search: Search,
    engine: EngineName,
    seed: int,
    progress: Progress,
) -> Estimates:
    """Each group's values, with their NLL in float64."""
    if not any(parameter.free for parameter in model.parameters):
        raise ModelError(f"{model.name} has no free parameter to fit. Free one, or use score.")
    scorer, space = make_engine(model, data, events, groups, engine), Space(model)
    problem = Problem(data, groups.max() + 1, scorer, space)
    solution = search.solve(problem, seed, progress)
    values, nll = _settle(problem, solution.z)
    names = np.array(model.parameter_names)
    at_bound = [" ".join(names[row]) for row in ~np.isnan(space.nearest_bound(values, FLAG_WITHIN))]
    table = pd.DataFrame({"nll": nll}).join(pd.DataFrame(values, columns=model.parameter_names))
    diagnostics = {"converged": solution.converged, "at_bound": at_bound, **solution.diagnostics}
    return Estimates(model, table, pd.DataFrame(diagnostics), scorer.NAME)


def _settle(problem: Problem, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Final values and their NLLs. What is all but at a bound goes there, if that is no worse."""
    found, _ = problem.space.values(z)
    bound = problem.space.nearest_bound(found, SNAP_WITHIN)
    snapped = np.where(np.isnan(bound), found, bound)
    groups = np.tile(np.arange(len(z)), 2)
    nll, snapped_nll = np.split(problem.engine(np.vstack([found, snapped]), groups)[0], 2)
    if np.isinf(nll).any():
        explain_infinite(problem.engine, problem.data, found)
    snap = snapped_nll <= nll + SNAP_COST
    return np.where(snap[:, None], snapped, found), np.where(snap, snapped_nll, nll)
