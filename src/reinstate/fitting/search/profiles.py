"""Profile-likelihood intervals.

A parameter's profile is the least NLL with it held at each value. Its 95% interval runs between the
outermost values whose profile is within 1.92 of the optimum. That assumes nothing of the
likelihood's shape, so it follows ridges, and ends at a bound where the data do not rule that out.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from reinstate.fitting.search import bfgs
from reinstate.fitting.search.problem import Problem, Slice
from reinstate.runs.progress import Progress

# Half the 95% point of χ² with one degree of freedom.
CUTOFF = 1.920729
# In nats.
TOLERANCE = 1e-3
STEPS_A_POINT = 60
SCOUTS, SCOUTING_STEPS = 16, 150
MOST_ROUNDS, MOST_POINTS = 4, 40
# On the parameters' scales. Strides adapt, so that √(2·ΔNLL) rises by about RISE in each.
FIRST_STRIDE, LONGEST_STRIDE, RISE = 0.08, 1.0, 0.6
# A parameter at a bound has no gradient in the search's coordinates, so it starts this far inside.
INSIDE = 2e-3
# An interval over more than this share of a parameter's scale says next to nothing.
UNIDENTIFIED = 0.5


class Points(NamedTuple):
    """Where searches ended: the group, the parameter held or -1, and each parameter's fraction."""

    group: np.ndarray
    held: np.ndarray
    fraction: np.ndarray
    nll: np.ndarray


class Profiles(NamedTuple):
    """A row a group in `limits` and `diagnostics`, and a row a point of a profile in `points`."""

    limits: pd.DataFrame
    diagnostics: pd.DataFrame
    points: pd.DataFrame


def profile(problem: Problem, values: np.ndarray, seed: int, progress: Progress) -> Profiles:
    """Walk each free parameter outward from each group's fitted values, all at once."""
    space, count = problem.space, problem.group_count
    free = np.flatnonzero(space.low < space.high)
    every = np.arange(values.shape[1])
    function = Slice(problem.engine, space, np.zeros_like(values), every, precise=False)
    fitted = space.fractions(values)
    fitted_nll = function(space.at_fraction(fitted), np.arange(count), grad=False)[0]
    found = [Points(np.arange(count), np.full(count, -1), fitted, fitted_nll)]
    found.append(_scout(problem, function, fitted, seed))

    group, held, side = (
        x.ravel() for x in np.meshgrid(np.arange(count), free, [-1, 1], indexing="ij")
    )
    reached = np.full(len(group), -np.inf)
    # One parameter's walk, or another optimum, may show that another parameter can go farther.
    for done in range(MOST_ROUNDS):
        points = Points(*map(np.concatenate, zip(*found, strict=True)))
        best = pd.Series(points.nll).groupby(points.group).min().to_numpy()
        start = _outermost(points, best, group, held, side)
        frontier = side * points.fraction[start, held]
        going = frontier > reached + 1e-3
        if not going.any():
            break
        first = Points(
            group[going], held[going], points.fraction[start[going]], points.nll[start[going]]
        )
        walked, reached[going] = _walk(function, first, side[going], best)
        found += [first, *walked]
        progress(1 - 0.3 ** (done + 1))
    return _tabulate(
        problem, Points(*map(np.concatenate, zip(*found, strict=True))), values, fitted_nll
    )


def _scout(problem: Problem, function: Slice, fitted: np.ndarray, seed: int) -> Points:
    """Other optima, which may be nearly as good."""
    space, group = problem.space, np.arange(len(fitted)).repeat(SCOUTS)
    starts = np.tile(space.starts(SCOUTS, np.random.default_rng([seed, 1])), (len(fitted), 1))
    stopping = [parameter.stopping for parameter in problem.engine.model.parameters]
    starts = np.where(stopping, space.at_fraction(fitted[group]), starts)
    held = np.full(len(group), -1)
    searches = bfgs.begin(function, starts, group, _curvature(function, held))
    searches = bfgs.advance(function, searches, SCOUTING_STEPS, TOLERANCE)
    return Points(group, held, space.fraction_at(searches.point), searches.value)


def _curvature(function: Slice, held: np.ndarray) -> np.ndarray:
    """A first inverse Hessian, whose zeros keep the held and fixed parameters where they are."""
    moving = (function.space.low < function.space.high) & (function.columns != held[:, None])
    return bfgs.FIRST_INVERSE_CURVATURE * moving[:, :, None] * np.eye(len(function.columns))


def _outermost(
    points: Points, best: np.ndarray, group: np.ndarray, held: np.ndarray, side: np.ndarray
) -> np.ndarray:
    """For each walk, its group's point inside the cutoff that lies farthest its way."""
    inside = np.flatnonzero(points.nll <= best[points.group] + CUTOFF)
    table = pd.DataFrame(points.fraction[inside], index=inside).groupby(points.group[inside])
    return np.where(
        side < 0, table.idxmin().to_numpy()[group, held], table.idxmax().to_numpy()[group, held]
    )


def _walk(
    function: Slice, start: Points, side: np.ndarray, best: np.ndarray
) -> tuple[list[Points], np.ndarray]:
    """The points on the way to the cutoff or a bound, and how far each walk got inside it."""
    space, group, held = function.space, start.group, start.held
    at, nll, trend = start.fraction.copy(), start.nll.copy(), np.zeros_like(start.fraction)
    stride, curvature = np.full(len(group), FIRST_STRIDE), _curvature(function, held)
    own = function.columns == held[:, None]
    walked, active = [], at[own] != (side > 0)

    def height(nll: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return np.sqrt(2 * (nll - best[group[rows]]).clip(0, 1e6))

    for _ in range(MOST_POINTS):
        if not len(rows := np.flatnonzero(active)):
            break
        here = at[rows, held[rows]]
        target = (here + side[rows] * stride[rows] / space.width[held[rows]]).clip(0, 1)
        guess = (at[rows] + trend[rows] * (target - here)[:, None]).clip(INSIDE, 1 - INSIDE)
        z = space.at_fraction(np.where(own[rows], target[:, None], guess))
        searches = bfgs.begin(function, z, group[rows], curvature[rows])
        searches = bfgs.advance(function, searches, STEPS_A_POINT, TOLERANCE)
        ended = np.where(own[rows], target[:, None], space.fraction_at(searches.point))
        walked.append(Points(group[rows], held[rows], ended, searches.value))

        rise = height(searches.value, rows) - height(nll[rows], rows)
        outside = searches.value > best[group[rows]] + CUTOFF
        # A long leap over the cutoff would place the limit poorly, so it is tried again, shorter.
        leapt = outside & (rise > 2 * RISE) & (stride[rows] > 1e-3)
        active[rows] = leapt | (~outside & (target != (side[rows] > 0)))
        stride[rows] = (stride[rows] * (RISE / rise.clip(1e-9)).clip(0.1, 2.5)).clip(
            max=LONGEST_STRIDE
        )
        moved = rows[~outside]
        trend[moved] = (ended[~outside] - at[moved]) / (target - here)[~outside, None]
        # Others may jump to another optimum, which says nothing of where they go next.
        trend[moved] *= (
            np.abs(trend[moved] * space.width).max(axis=1) < 3 * space.width[held[moved]]
        )[:, None]
        at[moved], nll[moved] = ended[~outside], searches.value[~outside]
        curvature[moved] = searches.inverse_hessian[~outside]
    # A walk that ran out of points is taken up again in the next round.
    return walked, np.where(active, -np.inf, side * at[own])


def _tabulate(
    problem: Problem, points: Points, values: np.ndarray, fitted_nll: np.ndarray
) -> Profiles:
    space, names = problem.space, np.array(problem.engine.model.parameter_names)
    best = pd.Series(points.nll).groupby(points.group).min().to_numpy()
    above = points.nll - best[points.group]
    limits = np.stack([space.fractions(values)] * 2)
    for group in range(len(values)):
        rows = np.flatnonzero(points.group == group)
        for column in np.flatnonzero(space.low < space.high):
            for end, side in enumerate((-1, 1)):
                place = side * points.fraction[rows, column]
                edge = _crossing(place, above[rows], points.held[rows] == column, max(side, 0))
                limits[end, group, column] = side * max(edge, side * limits[end, group, column])
    low, high = (
        np.select([x <= 0, x >= 1], [space.low, space.high], space.values(space.at_fraction(x))[0])
        for x in limits
    )
    columns = {
        f"{name}_{end}": ends[:, column]
        for column, name in enumerate(names)
        for end, ends in (("low", np.minimum(low, values)), ("high", np.maximum(high, values)))
    }
    vague = (limits[1] - limits[0] > UNIDENTIFIED) & (space.low < space.high)
    diagnostics = {
        "unidentified": [" ".join(names[row]) for row in vague],
        "better_by": fitted_nll - best,
    }
    shown = np.flatnonzero((points.held >= 0) & np.isfinite(above))
    table = {
        "group": points.group[shown],
        "parameter": names[points.held[shown]],
        "value": space.values(space.at_fraction(points.fraction[shown]))[0][
            np.arange(len(shown)), points.held[shown]
        ],
        "nll_above_best": above[shown],
    }
    ordered = pd.DataFrame(table).sort_values(list(table), ignore_index=True)
    return Profiles(pd.DataFrame(columns), pd.DataFrame(diagnostics), ordered)


def _crossing(place: np.ndarray, above: np.ndarray, on_profile: np.ndarray, bound: float) -> float:
    """Between the last point inside the cutoff and the next beyond it. With none, the bound."""
    last = np.where(above <= CUTOFF, place, -np.inf).argmax()
    beyond = np.where(on_profile & (place > place[last]), place, np.inf)
    if np.isinf(beyond.min()):
        return bound
    pair = [last, beyond.argmin()]
    return float(np.interp(CUTOFF**0.5, np.sqrt(above[pair].clip(max=1e6)), place[pair]))
