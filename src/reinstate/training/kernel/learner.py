"""Adam on the kernel's gradient."""

from typing import Any

import jax
import numpy as np

from reinstate.models.seq2seq.network import Network, Wiring
from reinstate.training.batches import Lists
from reinstate.training.kernel.compiling import entry_point
from reinstate.training.kernel.loss import Inverse, total_nll

# Adam's β₁, β₂ and ε, as Optax and the paper have them.
MEAN_DECAY = 0.9
SQUARE_DECAY = 0.999
EPSILON = 1e-8


class KernelLearner:
    """A `Learner` that keeps all weights in one vector, and changes them in place."""

    def __init__(
        self,
        network: Network,
        wiring: Wiring,
        inverse: Any,
        learning_rate: float,
        averaging_rate: float,
    ) -> None:
        arrays, self.structure = jax.tree.flatten(network)
        self.shapes = [array.shape for array in arrays]
        self.wiring = wiring
        self.inverse = None if inverse is None else Inverse.of(inverse)
        self.learning_rate = learning_rate
        self.averaging_rate = averaging_rate
        self.steps = 0

        self.weights = np.concatenate([np.asarray(array).ravel() for array in arrays])
        self.average = self.weights.copy()
        self.gradient = np.zeros_like(self.weights)
        self.means = np.zeros_like(self.weights)
        self.squares = np.zeros_like(self.weights)
        self.network = self._as_network(self.weights)
        self.average_network = self._as_network(self.average)
        self.gradient_network = self._as_network(self.gradient)

    def step(self, batch: Lists) -> None:
        self.gradient[:] = 0
        total_nll(self.network, self.inverse, batch, self.wiring, self.gradient_network)
        self.steps += 1
        _adam(
            self.weights,
            self.average,
            self.means,
            self.squares,
            self.gradient,
            np.float32(1 / max(1, batch.scored.sum())),
            np.float32(self.learning_rate / (1 - MEAN_DECAY**self.steps)),
            np.float32(1 / (1 - SQUARE_DECAY**self.steps)),
            np.float32(self.averaging_rate),
        )

    def nll(self, batch: Lists) -> float:
        return total_nll(self.average_network, self.inverse, batch, self.wiring)

    def averaged(self) -> Network:
        return self._as_network(self.average.copy())

    def _as_network(self, vector: np.ndarray) -> Network:
        """A network whose arrays are views of this vector."""
        ends = np.cumsum([np.prod(shape, dtype=int) for shape in self.shapes])
        parts = np.split(vector, ends[:-1])
        arrays = [part.reshape(shape) for part, shape in zip(parts, self.shapes, strict=True)]
        return jax.tree.unflatten(self.structure, arrays)


@entry_point
def _adam(
    weights: np.ndarray,
    average: np.ndarray,
    means: np.ndarray,
    squares: np.ndarray,
    gradient: np.ndarray,
    gradient_scale: np.float32,
    step_size: np.float32,
    square_scale: np.float32,
    averaging_rate: np.float32,
) -> None:
    """Take a step of Adam, and move the average towards the new weights.

    `step_size` and `square_scale` include Adam's corrections for moments that started at 0.
    """
    for i in range(len(weights)):
        slope = gradient_scale * gradient[i]
        means[i] += np.float32(1 - MEAN_DECAY) * (slope - means[i])
        squares[i] += np.float32(1 - SQUARE_DECAY) * (slope * slope - squares[i])
    for i in range(len(weights)):
        spread = np.sqrt(square_scale * squares[i]) + np.float32(EPSILON)
        weights[i] -= step_size * means[i] / spread
        average[i] += averaging_rate * (weights[i] - average[i])
