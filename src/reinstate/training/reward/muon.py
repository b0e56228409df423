"""Muon (Jordan et al. 2024): momentum whose step for each weight matrix is made orthogonal.

Every direction of a matrix then learns at one speed. With Adam, a few directions take most of each
step, and these networks need over ten times as many steps.
"""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

MOMENTUM = 0.9
# Of the polynomial a·x + b·x³ + c·x⁵, which takes any singular value up to 1 to near 1.
COEFFICIENTS = (3.4445, -4.775, 2.0315)
ITERATIONS = 5
# The root mean square of a step's entries. It is about Adam's, so that both take one rate.
STEP_SIZE = 0.2


def orthogonalised(matrix: Array) -> Array:
    """The matrix with the same singular vectors and singular values near 1, by Newton–Schulz."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    a, b, c = COEFFICIENTS

    def improve(_: int, x: Array) -> Array:
        gram = x @ x.T
        return a * x + (b * gram + c * gram @ gram) @ x

    return lax.fori_loop(0, ITERATIONS, improve, matrix / (jnp.linalg.norm(matrix) + 1e-12))


def muon_steps(adam_steps: Any, momentum: Any, gradient: Any) -> Any:
    """Muon's step for each matrix of a tree of weights, and Adam's for its other arrays.

    Args:
        momentum: the moving average of the gradient, with this gradient in it.
    """

    def step(adam_step: Array, momentum: Array, gradient: Array) -> Array:
        if gradient.ndim != 2 or gradient.size == 0:
            return adam_step
        # Nesterov's momentum.
        ahead = MOMENTUM * momentum + (1 - MOMENTUM) * gradient
        return STEP_SIZE * max(gradient.shape) ** 0.5 * orthogonalised(ahead)

    return jax.tree.map(step, adam_steps, momentum, gradient)
