"""Searching for a model's parameter values, a few subjects to a job."""

from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np
import pandas as pd

from reinstate.data import RecallData
from reinstate.fitting.curves import CurveFit
from reinstate.fitting.jobs import FAILURES, Runner
from reinstate.fitting.journal import Piece, table_from, tables_as_piece
from reinstate.fitting.multistart import MultiStart
from reinstate.fitting.problem import Estimates, Problem, Progress, Solution, part_of
from reinstate.fitting.profiles import profile
from reinstate.fitting.space import Space
from reinstate.likelihood.events import Events
from reinstate.likelihood.objective import EngineName, explain_infinite, make_engine, uses_kernel
from reinstate.models import Model

# As fractions of a parameter's scale: near enough to try the bound itself, and to be flagged.
SNAP_WITHIN = 1e-4
FLAG_WITHIN = 1e-3
SNAP_COST = 1e-6
# Several seconds of work. Smaller jobs would spend longer on their last few searches.
LISTS_IN_A_JOB = 4096
SLOW_FACTOR = 4


class Search(Protocol):
    """A way to find each group's best coordinates."""

    def solve(self, problem: Problem, seed: int, progress: Progress) -> Solution: ...


@dataclass(frozen=True)
class Estimator:
    """How each group of lists is to be fitted."""

    model: Model
    search: Search
    engine: EngineName
    intervals: bool
    seed: int

    def estimate(
        self, data: RecallData, events: Events, groups: np.ndarray, runner: Runner
    ) -> Estimates:
        """Tables indexed by group. One that fails is left out and recorded, unless all do."""
        jobs = {}
        for number, rows in enumerate(self._parts(data, groups)):
            jobs[f"part-{number}"] = partial(
                self._guarded, data.select(rows), events.take(rows), groups[rows]
            )
        pieces = runner.pieces(jobs)
        table, diagnostics, points, failed = (
            table_from(pieces, name) for name in ("table", "diagnostics", "profiles", "failed")
        )
        if table.empty:
            # Unguarded, so that the error has its own type and traceback.
            first = groups == groups[0]
            self._fit(data.select(first), events.take(first), groups[first], runner.report)
            raise RuntimeError(failed["error"].iloc[0])
        kernel = uses_kernel(self.model, self.engine)
        return Estimates(
            self.model,
            table.set_index("group"),
            diagnostics.set_index("group"),
            "kernel" if kernel else "jax",
            failed=dict(zip(failed.get("group", ()), failed.get("error", ()), strict=True)),
            profiles=points.set_index("group") if self.intervals else None,
        )

    def _parts(self, data: RecallData, groups: np.ndarray) -> list[np.ndarray]:
        """Each job's lists. Curves are fitted in one job, whose simulations serve everyone."""
        slow = (
            self.intervals,
            data.has_repeats,
            not uses_kernel(self.model, self.engine),
            not isinstance(self.search, MultiStart),
        )
        most = LISTS_IN_A_JOB / SLOW_FACTOR ** sum(slow)
        jobs = 1 if isinstance(self.search, CurveFit) else np.ceil(len(data) / most)
        counts = np.bincount(groups)
        job = ((np.cumsum(counts) - counts) * jobs // len(data))[groups]
        return [job == number for number in np.unique(job)]

    def _guarded(
        self, data: RecallData, events: Events, groups: np.ndarray, progress: Progress
    ) -> Piece:
        try:
            return self._fit(data, events, groups, progress)
        except Exception as error:
            if groups[0] == groups[-1]:
                failure = pd.DataFrame(
                    {"group": groups[:1], "error": f"{type(error).__name__}: {error}"}
                )
                return tables_as_piece(failed=failure) | {FAILURES: np.array(True)}
        low = groups < (groups[0] + groups[-1] + 1) // 2
        halves = [
            self._guarded(
                data.select(rows), events.take(rows), groups[rows], part_of(progress, *span)
            )
            for rows, span in ((low, (0, 0.5)), (~low, (0.5, 1)))
        ]
        names = ("table", "diagnostics", "profiles", "failed")
        return tables_as_piece(**{name: table_from(halves, name) for name in names}) | {
            FAILURES: np.array(True)
        }

    def _fit(
        self, data: RecallData, events: Events, groups: np.ndarray, progress: Progress
    ) -> Piece:
        ids, local = np.unique(groups, return_inverse=True)
        space, names = Space(self.model), np.array(self.model.parameter_names)
        problem = Problem(
            data, len(ids), make_engine(self.model, data, events, local, self.engine), space
        )
        share = 0.2 if self.intervals else 1
        solution = self.search.solve(problem, self.seed, part_of(progress, 0, share))
        values, nll = _settle(problem, solution.z)
        at_bound = [
            " ".join(names[row]) for row in ~np.isnan(space.nearest_bound(values, FLAG_WITHIN))
        ]
        table = pd.DataFrame({"group": ids, "nll": nll}).join(pd.DataFrame(values, columns=names))
        diagnostics = pd.DataFrame(
            {
                "group": ids,
                "converged": solution.converged,
                "at_bound": at_bound,
                **solution.diagnostics,
            }
        )
        if not self.intervals:
            return tables_as_piece(table=table, diagnostics=diagnostics)
        found = profile(problem, values, self.seed, part_of(progress, share, 1))
        return tables_as_piece(
            table=table.join(found.limits),
            diagnostics=diagnostics.join(found.diagnostics),
            profiles=found.points.assign(group=ids[found.points["group"]]),
        )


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
