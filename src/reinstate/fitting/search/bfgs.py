"""BFGS for thousands of starts at once, each taking one function evaluation a step.

An optimiser that is called once a start would cost more than the likelihood does.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

# (points, the group that each is scored on) → (values, gradients)
Function = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]

LONGEST_STEP = 1.0
BACKTRACK = 0.3
SUFFICIENT_DECREASE = 1e-4
# A single small step proves little in a curved valley.
QUIET_STEPS = 4
FIRST_INVERSE_CURVATURE = 0.1


class Searches(NamedTuple):
    """The state of many searches, one a row."""

    group: np.ndarray
    point: np.ndarray
    value: np.ndarray
    gradient: np.ndarray
    inverse_hessian: np.ndarray
    step_size: np.ndarray
    quiet_steps: np.ndarray

    @property
    def converged(self) -> np.ndarray:
        """Whether several steps in a row have neither gained nor promised more than tolerated."""
        return self.quiet_steps >= QUIET_STEPS

    @property
    def active(self) -> np.ndarray:
        """Whether there is anything to gain from another step."""
        return ~self.converged & np.isfinite(self.value)

    def put(self, rows: np.ndarray, others: "Searches") -> None:
        """Replace some of the searches."""
        for field, other in zip(self, others, strict=True):
            field[rows] = other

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
    value, gradient = _finite(*function(point, group))
    return Searches(group, point, value, gradient, inverse_hessian, np.ones(count), np.zeros(count))


def step(function: Function, searches: Searches, tolerance: float) -> Searches:
    """Try one point for each search. Move there if it is better, and back off if not."""
    group, point, value, gradient, inverse, step_size, quiet_steps = searches
    direction = -np.einsum("nij,nj->ni", inverse, gradient)
    length = np.sqrt(_dot(direction, direction))
    move = direction * (step_size / np.maximum(1, length / LONGEST_STEP))[:, None]
    new_value, new_gradient = _finite(*function(point + move, group))

    slope, change = _dot(gradient, move), new_gradient - gradient
    gain = value - new_value
    better = gain >= -SUFFICIENT_DECREASE * slope
    curvature = _dot(move, change)
    # An overshoot has left a curved valley, and would misreport the curvature along its floor.
    learn = better & (curvature > 1e-3 * -slope)
    inverse = _update(inverse, move, change, np.where(learn, 1, 0) / np.where(learn, curvature, 1))
    # Where the function curves down, the steps taken so far have been too timid.
    inverse[better & ~learn] *= 2

    quiet = (gain < tolerance) & (-slope < tolerance)
    return Searches(
        group,
        np.where(better[:, None], point + move, point),
        np.where(better, new_value, value),
        np.where(better[:, None], new_gradient, gradient),
        inverse,
        np.where(better, 1, step_size * BACKTRACK),
        np.where(quiet, quiet_steps + 1, 0),
    )


def advance(function: Function, searches: Searches, steps: int, tolerance: float) -> Searches:
    """Step each search until it converges, at most `steps` times."""
    searches = searches.take(np.arange(len(searches.value)))
    for _ in range(steps):
        if not len(active := np.flatnonzero(searches.active)):
            break
        searches.put(active, step(function, searches.take(active), tolerance))
    return searches


def _update(inverse: np.ndarray, s: np.ndarray, y: np.ndarray, rho: np.ndarray) -> np.ndarray:
    """H ← (I − ρsyᵀ)H(I − ρysᵀ) + ρssᵀ, as one symmetric rank-two term."""
    hy = np.einsum("nij,nj->ni", inverse, y) * rho[:, None]
    half = np.einsum("ni,nj->nij", s, (rho * (1 + _dot(y, hy)) / 2)[:, None] * s - hy)
    return inverse + half + half.transpose(0, 2, 1)


def _dot(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.einsum("ni,ni->n", left, right)


def _finite(value: np.ndarray, gradient: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A point without a usable gradient is as bad as an impossible one."""
    usable = np.isfinite(value) & np.isfinite(gradient).all(axis=1)
    return np.where(usable, value, np.inf), np.where(usable[:, None], gradient, 0)
