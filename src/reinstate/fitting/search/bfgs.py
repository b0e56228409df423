"""BFGS for thousands of starts at once, each taking one function evaluation a step.

An optimiser that is called once a start would cost more than the likelihood does.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

# (points, the group that each is scored on) → (values, gradients)
Function = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]

# A single small step proves little in a curved valley.
QUIET_STEPS = 4
FIRST_INVERSE_CURVATURE = 0.1


class Searches(NamedTuple):
    """The state of many searches, one a row.

    Attributes:
        step_size: the share of the quasi-Newton step that is tried next.
        quiet_steps: how many steps in a row have neither gained nor promised the tolerance.
    """

    group: np.ndarray
    point: np.ndarray
    value: np.ndarray
    gradient: np.ndarray
    inverse_hessian: np.ndarray
    step_size: np.ndarray
    quiet_steps: np.ndarray

    @property
    def converged(self) -> np.ndarray:
        """Whether each search has been quiet for several steps."""
        return self.quiet_steps >= QUIET_STEPS

    @property
    def active(self) -> np.ndarray:
        """Whether each has anything to gain from another step."""
        return ~self.converged & np.isfinite(self.value)

    def take(self, rows: np.ndarray) -> "Searches":
        """A copy of some of the searches."""
        return Searches(*(field[rows] for field in self))


def begin(
    function: Function,
    point: np.ndarray,
    group: np.ndarray,
    inverse_hessian: np.ndarray | None = None,
) -> Searches:
    """Searches that stand at the given points."""
    count, size = point.shape
    if inverse_hessian is None:
        inverse_hessian = np.tile(FIRST_INVERSE_CURVATURE * np.eye(size), (count, 1, 1))
    value, gradient = function(point, group)
    # A point without a usable gradient is as bad as an impossible one.
    usable = np.isfinite(value) & np.isfinite(gradient).all(axis=1)
    return Searches(
        group,
        np.array(point, order="C"),
        np.where(usable, value, np.inf),
        np.ascontiguousarray(np.where(usable[:, None], gradient, 0)),
        np.array(inverse_hessian, order="C"),
        np.ones(count),
        np.zeros(count),
    )


def step(function: Function, searches: Searches, rows: np.ndarray, tolerance: float) -> None:
    """Try one point for each of these searches. Move there if it is better, and back off if not."""
    # Imported here so that work without a search does not wait for Numba.
    from reinstate.fitting.search import steps

    points = np.empty((len(rows), searches.point.shape[1]))
    steps.propose(searches, rows, points)
    values, gradients = function(points, searches.group[rows])
    steps.accept(searches, rows, points, values, np.ascontiguousarray(gradients), tolerance)


def advance(function: Function, searches: Searches, steps: int, tolerance: float) -> Searches:
    """The searches, after stepping each until it converges, at most `steps` times."""
    searches = searches.take(np.arange(len(searches.value)))
    for _ in range(steps):
        rows = np.flatnonzero(searches.active)
        if len(rows) == 0:
            break
        step(function, searches, rows, tolerance)
    return searches
