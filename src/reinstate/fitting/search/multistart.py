"""The default method: BFGS from many starts, for all subjects together."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from reinstate.errors import require_at_least
from reinstate.fitting.search import bfgs
from reinstate.fitting.search.estimator import Search
from reinstate.fitting.search.problem import Problem, Slice, Solution
from reinstate.runs.progress import Progress, part_of

# In nats. Exploring only has to rank the optima; the best is then refined.
EXPLORING_TOLERANCE = 3e-3
FINAL_TOLERANCE = 1e-5
# A search this near a better one, on the parameters' scales, is bound for the same optimum.
MERGE_DISTANCE = 1.0
STEPS_BETWEEN_MERGES = 4
# The stop rule's few parameters have few optima.
MOST_STOPPING_STARTS = 16


@dataclass(frozen=True, kw_only=True)
class MultiStart(Search):
    """Explore from many starts in float32, then refine each subject's best in float64.

    Attributes:
        starts: how many, spread over the parameters' plausible ranges.
        steps: the most evaluations that exploring may spend on a start, and refining on the best.
    """

    NAME: ClassVar[str] = "multistart"
    DESCRIPTION: ClassVar[str] = (
        "Values were found by maximum likelihood, with BFGS from {starts} starts."
    )

    starts: int = 32
    steps: int = 200

    def __post_init__(self) -> None:
        require_at_least(1, starts=self.starts, steps=self.steps)

    def solve(self, problem: Problem, seed: int, progress: Progress) -> Solution:
        """Every group gets the same starts, so no subject's fit depends on who else is fitted."""
        _, groups, engine, space = problem
        random = np.random.default_rng(seed)
        free = space.low < space.high
        stopping = free & [parameter.stopping for parameter in engine.model.parameters]
        z = np.tile(space.starts(self.starts, random).mean(axis=0), (groups, 1))
        inverse_hessian = np.zeros((groups, len(free), len(free)))
        stages = [
            (stopping, min(self.starts, MOST_STOPPING_STARTS), (0, 0.15)),
            (free & ~stopping, self.starts, (0.15, 0.85)),
        ]
        for chosen, count, span in stages:
            if len(columns := np.flatnonzero(chosen)):
                function = Slice(engine, space, z, columns, precise=False)
                starts = space.starts(count, random)[:, columns]
                best = self._explore(function, starts, part_of(progress, *span))
                z[:, columns] = best.point
                inverse_hessian[:, columns[:, None], columns] = best.inverse_hessian

        columns = np.flatnonzero(free)
        function = Slice(engine, space, z, columns, precise=True)
        learned = inverse_hessian[:, columns[:, None], columns]
        best = bfgs.begin(function, z[:, columns], np.arange(groups), learned)
        best = bfgs.advance(function, best, self.steps, FINAL_TOLERANCE)
        return Solution(function.complete(best.point, best.group), best.converged, {})

    def _explore(self, function: Slice, starts: np.ndarray, progress: Progress) -> bfgs.Searches:
        """Each group's best search."""
        groups, count = len(function.base), len(starts)
        searches = bfgs.begin(
            function, np.tile(starts, (groups, 1)), np.arange(groups).repeat(count)
        )
        going = np.arange(groups * count)
        for done in range(0, self.steps, STEPS_BETWEEN_MERGES):
            steps = min(STEPS_BETWEEN_MERGES, self.steps - done)
            searches.put(
                going, bfgs.advance(function, searches.take(going), steps, EXPLORING_TOLERANCE)
            )
            going = going[searches.take(going).active]
            going = going[~_shadowed(function, searches, going, count)]
            progress(1 - len(going) / (groups * count))
            if not len(going):
                break
        winners = searches.value.reshape(groups, count).argmin(axis=1)
        return searches.take(np.arange(groups) * count + winners)


def _shadowed(function: Slice, searches: bfgs.Searches, rows: np.ndarray, count: int) -> np.ndarray:
    """Whether each of these searches is near a better one of its group."""
    places = function.space.places(function.complete(searches.point, searches.group))
    rivals = searches.group[rows, None] * count + np.arange(count)
    offsets = places[rivals] - places[rows, None]
    near = np.einsum("nri,nri->nr", offsets, offsets) < MERGE_DISTANCE**2
    return (near & (searches.value[rivals] < searches.value[rows, None])).any(axis=1)
