"""Reading the limits of intervals off the points of profile likelihoods."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from reinstate.fitting.search.problem import Problem
from reinstate.fitting.search.space import Space

# Half the 95% point of χ² with one degree of freedom.
CUTOFF = 1.920729
# An interval over more than this share of a parameter's scale says next to nothing.
UNIDENTIFIED = 0.5
# Stands for an infinite rise in the NLL, which could not be interpolated.
LARGEST_RISE = 1e6
NONE_HELD = -1


class Points(NamedTuple):
    """Where searches ended, a row a search.

    Attributes:
        held: the parameter that was held in place, or `NONE_HELD`.
        fraction: (points, parameters) how far along its scale each parameter lay, from 0 to 1.
    """

    group: np.ndarray
    held: np.ndarray
    fraction: np.ndarray
    nll: np.ndarray

    @classmethod
    def join(cls, parts: list["Points"]) -> "Points":
        """All the parts' points together."""
        return cls(*(np.concatenate(field) for field in zip(*parts, strict=True)))

    def best_nll(self) -> np.ndarray:
        """Each group's least NLL."""
        return pd.Series(self.nll).groupby(self.group).min().to_numpy()


class Profiles(NamedTuple):
    """A row a group in `limits` and `diagnostics`, and a row a point of a profile in `points`."""

    limits: pd.DataFrame
    diagnostics: pd.DataFrame
    points: pd.DataFrame


def tabulate(
    problem: Problem, points: Points, values: np.ndarray, fitted_nll: np.ndarray
) -> Profiles:
    """The tables of the intervals around each group's fitted values."""
    space = problem.space
    names = np.array(problem.engine.model.parameter_names)
    best = points.best_nll()
    above_best = points.nll - best[points.group]
    low_fraction, high_fraction = _limit_fractions(space, points, above_best, values)

    low = np.minimum(_values_at(space, low_fraction), values)
    high = np.maximum(_values_at(space, high_fraction), values)
    limits = {}
    for column, name in enumerate(names):
        limits[f"{name}_low"] = low[:, column]
        limits[f"{name}_high"] = high[:, column]

    unidentified = (high_fraction - low_fraction > UNIDENTIFIED) & (space.low < space.high)
    diagnostics = {
        "unidentified": [" ".join(names[row]) for row in unidentified],
        "better_by": fitted_nll - best,
    }
    table = _profile_table(space, names, points, above_best)
    return Profiles(pd.DataFrame(limits), pd.DataFrame(diagnostics), table)


def _limit_fractions(
    space: Space, points: Points, above_best: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(groups, parameters) lower and upper limits, as fractions of the parameters' scales."""
    low = space.fractions(values)
    high = low.copy()
    for group in range(len(values)):
        rows = np.flatnonzero(points.group == group)
        for column in np.flatnonzero(space.low < space.high):
            fraction = points.fraction[rows, column]
            on_profile = points.held[rows] == column
            # The lower limit is the upper limit of the mirror image.
            lower = -_upper_crossing(-fraction, above_best[rows], on_profile, bound=0)
            upper = _upper_crossing(fraction, above_best[rows], on_profile, bound=1)
            low[group, column] = min(lower, low[group, column])
            high[group, column] = max(upper, high[group, column])
    return low, high


def _upper_crossing(
    position: np.ndarray, above_best: np.ndarray, on_profile: np.ndarray, bound: float
) -> float:
    """Where the profile crosses the cutoff after its last point inside, or else the bound.

    The interpolation is in √ΔNLL, which is linear where the NLL is quadratic.
    """
    last_inside = np.where(above_best <= CUTOFF, position, -np.inf).argmax()
    beyond = on_profile & (position > position[last_inside])
    if not beyond.any():
        return bound
    first_outside = np.where(beyond, position, np.inf).argmin()
    pair = [last_inside, first_outside]
    roots = np.sqrt(above_best[pair].clip(max=LARGEST_RISE))
    return float(np.interp(CUTOFF**0.5, roots, position[pair]))


def _values_at(space: Space, fraction: np.ndarray) -> np.ndarray:
    """The values at these fractions of the scales, with the bounds exact."""
    values, _ = space.values(space.at_fraction(fraction))
    return np.select([fraction <= 0, fraction >= 1], [space.low, space.high], values)


def _profile_table(
    space: Space, names: np.ndarray, points: Points, above_best: np.ndarray
) -> pd.DataFrame:
    """A row for each point at which a parameter was held, in order."""
    rows = np.flatnonzero((points.held != NONE_HELD) & np.isfinite(above_best))
    held = points.held[rows]
    values, _ = space.values(space.at_fraction(points.fraction[rows]))
    columns = {
        "group": points.group[rows],
        "parameter": names[held],
        "value": values[np.arange(len(rows)), held],
        "nll_above_best": above_best[rows],
    }
    return pd.DataFrame(columns).sort_values(list(columns), ignore_index=True)
