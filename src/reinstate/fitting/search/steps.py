"""The arithmetic of a step of BFGS, compiled, so that threads can do it side by side."""

from typing import Any

import numpy as np

from reinstate.likelihood.kernel.caching import entry_point

LONGEST_STEP = 1.0
BACKTRACK = 0.3
SUFFICIENT_DECREASE = 1e-4
LEAST_CURVATURE = 1e-3


@entry_point
def propose(searches: Any, rows: np.ndarray, points: np.ndarray) -> None:
    """Fill in `points` with where each of these searches would go: a share of −H·gradient."""
    size = points.shape[1]
    for index, row in enumerate(rows):
        squared_length = 0.0
        for i in range(size):
            direction = 0.0
            for j in range(size):
                direction -= searches.inverse_hessian[row, i, j] * searches.gradient[row, j]
            points[index, i] = direction
            squared_length += direction**2
        share = searches.step_size[row] / max(1.0, np.sqrt(squared_length) / LONGEST_STEP)
        for i in range(size):
            points[index, i] = searches.point[row, i] + share * points[index, i]


@entry_point
def accept(
    searches: Any,
    rows: np.ndarray,
    points: np.ndarray,
    values: np.ndarray,
    gradients: np.ndarray,
    tolerance: float,
) -> None:
    """Move each search to its proposed point if that gains enough, and learn the curvature.

    With the move s, the change y in the gradient and ρ = 1 / s·y, the inverse Hessian becomes
    H ← (I − ρsyᵀ)H(I − ρysᵀ) + ρssᵀ.
    """
    size = points.shape[1]
    s, y, hy = np.empty(size), np.empty(size), np.empty(size)
    for index, row in enumerate(rows):
        promised, curvature = 0.0, 0.0
        for i in range(size):
            s[i] = points[index, i] - searches.point[row, i]
            y[i] = gradients[index, i] - searches.gradient[row, i]
            promised -= searches.gradient[row, i] * s[i]
            curvature += s[i] * y[i]
        # A point without a usable gradient is as bad as an impossible one.
        usable = np.isfinite(values[index]) and np.isfinite(curvature)
        gain = searches.value[row] - values[index] if usable else -np.inf
        is_quiet = gain < tolerance and promised < tolerance
        searches.quiet_steps[row] = searches.quiet_steps[row] + 1 if is_quiet else 0
        if not gain >= SUFFICIENT_DECREASE * promised:
            # An overshoot has left a curved valley, and would misreport the curvature of its floor.
            searches.step_size[row] *= BACKTRACK
            continue

        searches.value[row], searches.step_size[row] = values[index], 1.0
        inverse, y_hy = searches.inverse_hessian[row], 0.0
        for i in range(size):
            searches.point[row, i], searches.gradient[row, i] = (
                points[index, i],
                gradients[index, i],
            )
            hy[i] = 0.0
            for j in range(size):
                hy[i] += inverse[i, j] * y[j]
            y_hy += y[i] * hy[i]
        for i in range(size):
            for j in range(size):
                if curvature > LEAST_CURVATURE * promised:
                    change = (1 + y_hy / curvature) * (s[i] * s[j]) - (s[i] * hy[j] + hy[i] * s[j])
                    inverse[i, j] += change / curvature
                else:
                    # Where the function curves down, the steps taken so far have been too timid.
                    inverse[i, j] *= 2


@entry_point
def mark_shadowed(
    places: np.ndarray, values: np.ndarray, rows: np.ndarray, distance: float, shadowed: np.ndarray
) -> None:
    """Mark each of these searches that is within `distance` of a better one of its group.

    Args:
        places: (groups, starts, coordinates).
        values: (groups, starts).
        rows: of the searches, counted through all the groups' starts.
    """
    _, starts, size = places.shape
    for index, row in enumerate(rows):
        group, start = row // starts, row % starts
        for rival in range(starts):
            if values[group, rival] < values[group, start]:
                squared = 0.0
                for i in range(size):
                    squared += (places[group, rival, i] - places[group, start, i]) ** 2
                shadowed[index] |= squared < distance**2
