"""The network's nonlinear functions, and their gradients."""

import numpy as np

from reinstate.training.kernel.compiling import inner
from reinstate.training.kernel.products import zeros

# Numba would take a plain 1 or 0.5 for a float64.
ONE = np.float32(1)
HALF = np.float32(0.5)


@inner
def tanh(x: np.float32) -> np.float32:
    """tanh(x) to within 1e-6, in arithmetic that a loop can do in vector registers.

    Lambert's continued fraction gives t = tanh(x / 2) as p / q, and tanh(x) = 2t / (1 + t²).
    """
    limit = np.float32(5)
    half = HALF * x
    half = limit if half > limit else half
    half = -limit if half < -limit else half
    s = half * half
    p = half * (np.float32(135135) + s * (np.float32(17325) + s * (np.float32(378) + s)))
    q = np.float32(135135) + s * (np.float32(62370) + s * (np.float32(3150) + s * np.float32(28)))
    return (p + p) * q / (p * p + q * q)


@inner
def sigmoid(x: np.float32) -> np.float32:
    """1 / (1 + exp(−x))."""
    return HALF + HALF * tanh(HALF * x)


@inner
def softmax(values: np.ndarray, count: int) -> None:
    """Replace the first `count` entries of each row by their softmax."""
    for row in range(len(values)):
        largest = values[row, 0]
        for i in range(count):
            largest = max(largest, values[row, i])
        total = np.float32(0)
        for i in range(count):
            # The floor is too small to count, and keeps products clear of slow denormal numbers.
            values[row, i] = np.exp(max(values[row, i] - largest, np.float32(-40)))
            total += values[row, i]
        for i in range(count):
            values[row, i] /= total


@inner
def unsoftmax(weights: np.ndarray, d_weights: np.ndarray) -> None:
    """Replace the gradient in a softmax's weights by the gradient in its logits."""
    for row in range(len(weights)):
        mean = np.float32(0)
        for i in range(weights.shape[1]):
            mean += weights[row, i] * d_weights[row, i]
        for i in range(weights.shape[1]):
            d_weights[row, i] = weights[row, i] * (d_weights[row, i] - mean)


@inner
def _inverse_length(vectors: np.ndarray, row: int) -> np.float32:
    """1 over the length of one row."""
    squares = np.float32(1e-12)
    for i in range(vectors.shape[1]):
        squares += vectors[row, i] * vectors[row, i]
    return ONE / np.sqrt(squares)


@inner
def unit(vectors: np.ndarray) -> np.ndarray:
    """The rows at unit length."""
    units = zeros(len(vectors), vectors.shape[1])
    for row in range(len(vectors)):
        scale = _inverse_length(vectors, row)
        for i in range(vectors.shape[1]):
            units[row, i] = scale * vectors[row, i]
    return units


@inner
def ununit(vectors: np.ndarray, d_units: np.ndarray) -> None:
    """Replace the gradient in `unit(vectors)` by the gradient in the vectors."""
    for row in range(len(vectors)):
        scale = _inverse_length(vectors, row)
        along = np.float32(0)
        for i in range(vectors.shape[1]):
            along += vectors[row, i] * d_units[row, i]
        along *= scale * scale
        for i in range(vectors.shape[1]):
            d_units[row, i] = scale * (d_units[row, i] - along * vectors[row, i])
