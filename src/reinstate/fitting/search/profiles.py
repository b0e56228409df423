"""Profile-likelihood intervals.

A parameter's profile is the least NLL with it held at each value. Its 95% interval runs between the
outermost values whose profile is within 1.92 of the optimum. That assumes nothing of the
likelihood's shape, so it follows ridges, and ends at a bound where the data do not rule that out.
"""

import numpy as np
import pandas as pd

from reinstate.fitting.search import bfgs
from reinstate.fitting.search.problem import Problem, Slice
from reinstate.fitting.search.profile_limits import (
    CUTOFF,
    LARGEST_RISE,
    NONE_HELD,
    Points,
    Profiles,
    tabulate,
)
from reinstate.runs.progress import Progress

# In nats.
TOLERANCE = 1e-3
STEPS_A_POINT = 60
# Searches for other optima: how many a group, and their most steps.
RESTARTS = 16
RESTART_STEPS = 150
MOST_ROUNDS = 4
MOST_POINTS = 40
# On the parameters' scales. Strides adapt, so that √(2·ΔNLL) rises by about RISE in each.
FIRST_STRIDE = 0.08
SHORTEST_RETRY = 1e-3
LONGEST_STRIDE = 1.0
RISE = 0.6
# A parameter at a bound has no gradient in the search's coordinates, so it starts this far inside.
INSIDE = 2e-3


def profile(problem: Problem, values: np.ndarray, seed: int, progress: Progress) -> Profiles:
    """Each group's intervals, from walking each free parameter outward from its fitted value."""
    space = problem.space
    groups = np.arange(problem.group_count)
    all_columns = np.arange(values.shape[1])
    function = Slice(problem.engine, space, np.zeros_like(values), all_columns, precise=False)
    fitted = space.fractions(values)
    fitted_nll, _ = function(space.at_fraction(fitted), groups, grad=False)
    found = [
        Points(groups, np.full(len(groups), NONE_HELD), fitted, fitted_nll),
        _other_optima(problem, function, fitted, seed),
    ]

    # There is a walk for each group, free parameter and direction: −1 is down, and 1 is up.
    free = np.flatnonzero(space.low < space.high)
    grids = np.meshgrid(groups, free, [-1, 1], indexing="ij")
    group, held, direction = (grid.ravel() for grid in grids)
    reached = np.full(len(group), -np.inf)
    # One parameter's walk, or another optimum, may show that another parameter can go farther.
    for done in range(MOST_ROUNDS):
        points = Points.join(found)
        best = points.best_nll()
        outermost = _outermost(points, best, group, held, direction)
        going = direction * points.fraction[outermost, held] > reached + 1e-3
        if not going.any():
            break
        rows = outermost[going]
        start = Points(group[going], held[going], points.fraction[rows], points.nll[rows])
        walks = Walks(function, start, direction[going], best)
        found.append(start)
        found.extend(walks.run())
        reached[going] = walks.reached()
        progress(1 - 0.3 ** (done + 1))
    return tabulate(problem, Points.join(found), values, fitted_nll)


def _other_optima(problem: Problem, function: Slice, fitted: np.ndarray, seed: int) -> Points:
    """Where searches from fresh starts end, which may be nearly as good as the fit."""
    space = problem.space
    group = np.arange(len(fitted)).repeat(RESTARTS)
    starts = np.tile(space.starts(RESTARTS, np.random.default_rng([seed, 1])), (len(fitted), 1))
    stopping = [parameter.stopping for parameter in problem.engine.model.parameters]
    starts = np.where(stopping, space.at_fraction(fitted[group]), starts)
    held = np.full(len(group), NONE_HELD)
    searches = bfgs.begin(function, starts, group, _first_inverse_hessian(function, held))
    searches = bfgs.advance(function, searches, RESTART_STEPS, TOLERANCE)
    return Points(group, held, space.fraction_at(searches.point), searches.value)


def _first_inverse_hessian(function: Slice, held: np.ndarray) -> np.ndarray:
    """A diagonal matrix a search, whose zeros keep the held and fixed parameters in place."""
    moving = (function.space.low < function.space.high) & (function.columns != held[:, None])
    return bfgs.FIRST_INVERSE_CURVATURE * moving[:, :, None] * np.eye(len(function.columns))


def _outermost(
    points: Points, best: np.ndarray, group: np.ndarray, held: np.ndarray, direction: np.ndarray
) -> np.ndarray:
    """For each walk, the row of its group's point inside the cutoff that lies farthest its way."""
    inside = np.flatnonzero(points.nll <= best[points.group] + CUTOFF)
    by_group = pd.DataFrame(points.fraction[inside], index=inside).groupby(points.group[inside])
    lowest = by_group.idxmin().to_numpy()[group, held]
    highest = by_group.idxmax().to_numpy()[group, held]
    return np.where(direction < 0, lowest, highest)


class Walks:
    """Many walks at once. Each moves one parameter in strides, and refits the others after each.

    Attributes:
        fraction, nll: each walk's last point inside the cutoff.
        trend: how far each parameter moved in the last stride, for a unit move of the held one.
        active: whether the walk has yet to reach the cutoff or a bound.
    """

    def __init__(
        self, function: Slice, start: Points, direction: np.ndarray, best: np.ndarray
    ) -> None:
        self.function = function
        self.group = start.group
        self.held = start.held
        self.direction = direction
        self.best = best[start.group]
        self.bound = np.where(direction > 0, 1.0, 0.0)
        self.is_held = function.columns == start.held[:, None]

        self.fraction = start.fraction.copy()
        self.nll = start.nll.copy()
        self.trend = np.zeros_like(start.fraction)
        self.stride = np.full(len(direction), FIRST_STRIDE)
        self.inverse_hessian = _first_inverse_hessian(function, start.held)
        self.active = self.fraction[self.is_held] != self.bound

    def run(self) -> list[Points]:
        """The points of each stride, on the way to the cutoff or a bound."""
        points = []
        for _ in range(MOST_POINTS):
            if not self.active.any():
                break
            points.append(self._take_stride(np.flatnonzero(self.active)))
        return points

    def reached(self) -> np.ndarray:
        """How far each walk got inside the cutoff, as its fraction times its direction.

        A walk that ran out of points gets −∞, so that it is taken up again in the next round.
        """
        return np.where(self.active, -np.inf, self.direction * self.fraction[self.is_held])

    def _take_stride(self, rows: np.ndarray) -> Points:
        """The next point of each of these walks. Those that are inside the cutoff move to it."""
        space = self.function.space
        held = self.held[rows]
        here = self.fraction[rows, held]
        target = (here + self.direction[rows] * self.stride[rows] / space.width[held]).clip(0, 1)
        distance = (target - here)[:, None]
        guess = (self.fraction[rows] + self.trend[rows] * distance).clip(INSIDE, 1 - INSIDE)
        z = space.at_fraction(np.where(self.is_held[rows], target[:, None], guess))
        searches = bfgs.begin(self.function, z, self.group[rows], self.inverse_hessian[rows])
        searches = bfgs.advance(self.function, searches, STEPS_A_POINT, TOLERANCE)
        ended = np.where(self.is_held[rows], target[:, None], space.fraction_at(searches.point))

        best = self.best[rows]
        rise = _root_deviance(searches.value, best) - _root_deviance(self.nll[rows], best)
        outside = searches.value > best + CUTOFF
        inside = ~outside
        # A long leap over the cutoff would place the limit poorly, so it is tried again, shorter.
        retry = outside & (rise > 2 * RISE) & (self.stride[rows] > SHORTEST_RETRY)
        self.active[rows] = retry | (inside & (target != self.bound[rows]))
        factor = (RISE / rise.clip(min=1e-9)).clip(0.1, 2.5)
        self.stride[rows] = (self.stride[rows] * factor).clip(max=LONGEST_STRIDE)

        moved = rows[inside]
        trend = (ended[inside] - self.fraction[moved]) / distance[inside]
        # Others may jump to another optimum, which says nothing of where they go next.
        is_smooth = np.abs(trend * space.width).max(axis=1) < 3 * space.width[held[inside]]
        self.trend[moved] = np.where(is_smooth[:, None], trend, 0)
        self.fraction[moved] = ended[inside]
        self.nll[moved] = searches.value[inside]
        self.inverse_hessian[moved] = searches.inverse_hessian[inside]
        return Points(self.group[rows], held, ended, searches.value)


def _root_deviance(nll: np.ndarray, best: np.ndarray) -> np.ndarray:
    """√(2·(nll − best)), which counts standard errors where the NLL is quadratic."""
    return np.sqrt(2 * (nll - best).clip(0, LARGEST_RISE))
