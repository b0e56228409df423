"""What the methods that search for each subject's values share: jobs, failures and intervals."""

import abc
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np
import pandas as pd

from reinstate.estimation import Estimates, Method, Task
from reinstate.fitting.search.problem import Problem, Solution
from reinstate.fitting.search.profiles import profile
from reinstate.fitting.search.space import Space
from reinstate.likelihood.objective import explain_infinite, make_engine, uses_kernel
from reinstate.models import Model
from reinstate.models.runtime import workers
from reinstate.runs.jobs import FAILURES, Runner
from reinstate.runs.journal import Piece, table_from, tables_as_piece
from reinstate.runs.progress import Progress, part_of

# As fractions of a parameter's scale: near enough to try the bound itself, and to be flagged.
SNAP_WITHIN = 1e-4
FLAG_WITHIN = 1e-3
SNAP_COST = 1e-6
# Several seconds of work. Smaller jobs would spend longer on their last few searches.
LISTS_IN_A_JOB = 4096
SLOW_FACTOR = 4
# Each job runs some Python at every step. Further cores share the jobs' likelihoods.
MOST_JOBS_AT_ONCE = 4
TABLES = ("table", "diagnostics", "profiles", "failed")


@dataclass(frozen=True, kw_only=True)
class Search(Method):
    """A method that finds the best values of each group of lists, a few groups to a job."""

    SUMMARY: ClassVar[str] = "maximum likelihood"
    SEPARATE: ClassVar[bool] = True
    MAXIMISES_LIKELIHOOD: ClassVar[bool] = True

    @abc.abstractmethod
    def solve(self, problem: Problem, seed: int, progress: Progress) -> Solution:
        """Each group's best coordinates."""

    def lists_in_a_job(self, task: Task) -> float:
        """About how many lists make several seconds of work."""
        slow_parts = [task.intervals, not uses_kernel(task.model, task.engine)]
        return LISTS_IN_A_JOB / SLOW_FACTOR ** sum(slow_parts)

    def estimate(self, task: Task, runner: Runner) -> Estimates:
        """Tables indexed by group. One that fails is left out and recorded, unless all do."""
        on_kernel = uses_kernel(task.model, task.engine)
        if on_kernel and self.MAXIMISES_LIKELIHOOD and workers() > 1 and not runner.scheduler:
            # Imported here so that other models do not wait for Numba.
            from reinstate.likelihood.kernel import compile_double_elsewhere

            compile_double_elsewhere()
        groups, jobs = task.groups, {}
        for number, lists in enumerate(self._lists_of_jobs(task)):
            jobs[f"part-{number}"] = partial(self._try, task.select(lists), groups[lists])
        pieces = replace(runner, most_threads=MOST_JOBS_AT_ONCE).pieces(jobs, serial_jobs=True)
        table, diagnostics, points, failed = (table_from(pieces, name) for name in TABLES)
        if table.empty:
            # Once more without catching it, so that the error has its own type and traceback.
            first = groups == groups[0]
            self._fit(task.select(first), groups[first], runner.report)
            raise RuntimeError(failed["error"].iloc[0])
        return Estimates(
            task.model,
            table.set_index("group"),
            diagnostics.set_index("group"),
            "kernel" if on_kernel else "jax",
            failed=dict(zip(failed.get("group", ()), failed.get("error", ()), strict=True)),
            profiles=points.set_index("group") if task.intervals else None,
        )

    def _lists_of_jobs(self, task: Task) -> list[np.ndarray]:
        """For each job, which lists it has. Jobs are of whole groups, and of about equal size."""
        job_count = max(1, np.ceil(len(task.data) / self.lists_in_a_job(task)))
        list_counts = np.bincount(task.groups)
        lists_before_group = np.cumsum(list_counts) - list_counts
        job_of_list = (lists_before_group * job_count // len(task.data))[task.groups]
        return [job_of_list == number for number in np.unique(job_of_list)]

    def _try(self, task: Task, groups: np.ndarray, progress: Progress) -> Piece:
        """As `_fit`. After an error the groups are tried in halves, to find those that fail."""
        try:
            return self._fit(task, groups, progress)
        except Exception as error:
            message = f"{type(error).__name__}: {error}"
        if groups[0] == groups[-1]:
            tables = {"failed": pd.DataFrame({"group": groups[:1], "error": message})}
        else:
            first = groups < (groups[0] + groups[-1] + 1) // 2
            halves = [
                self._try(task.select(first), groups[first], part_of(progress, 0, 0.5)),
                self._try(task.select(~first), groups[~first], part_of(progress, 0.5, 1)),
            ]
            tables = {name: table_from(halves, name) for name in TABLES}
        return tables_as_piece(**tables) | {FAILURES: np.array(True)}

    def _fit(self, task: Task, groups: np.ndarray, progress: Progress) -> Piece:
        """The tables of these lists, whose groups are numbered as in the whole fit."""
        ids, own_groups = np.unique(groups, return_inverse=True)
        engine = make_engine(task.model, task.data, task.events, own_groups, task.engine)
        problem = Problem(task.data, len(ids), engine, Space(task.model))
        search_share = 0.2 if task.intervals else 1
        solution = self.solve(problem, task.seed, part_of(progress, 0, search_share))
        values, nll = _settle(problem, solution.z)
        table, diagnostics = result_tables(task.model, ids, values, nll, solution)
        if not task.intervals:
            return tables_as_piece(table=table, diagnostics=diagnostics)
        found = profile(problem, values, task.seed, part_of(progress, search_share, 1))
        return tables_as_piece(
            table=table.join(found.limits),
            diagnostics=diagnostics.join(found.diagnostics),
            profiles=found.points.assign(group=ids[found.points["group"]]),
        )


def result_tables(
    model: Model, groups: np.ndarray, values: np.ndarray, nll: np.ndarray, solution: Solution
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The table of these groups' values and NLLs, and that of their diagnostics."""
    names = np.array(model.parameter_names)
    is_at_bound = ~np.isnan(Space(model).nearest_bound(values, FLAG_WITHIN))
    table = pd.DataFrame({"group": groups, "nll": nll}).join(pd.DataFrame(values, columns=names))
    diagnostics = pd.DataFrame(
        {
            "group": groups,
            "converged": solution.converged,
            "at_bound": [" ".join(names[row]) for row in is_at_bound],
            **solution.diagnostics,
        }
    )
    return table, diagnostics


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
