"""What a search method is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from reinstate.fitting.space import Space
from reinstate.likelihood.engine import Engine

# Called with the fraction of the work that is done.
Progress = Callable[[float], None]


class Solution(NamedTuple):
    """For each group: the best coordinates found, and whether the search came to rest."""

    z: np.ndarray
    converged: np.ndarray


@dataclass(frozen=True)
class Slice:
    """The NLL as a function of some coordinates, with each group's others held at `base`."""

    engine: Engine
    space: Space
    base: np.ndarray
    columns: np.ndarray
    precise: bool

    def complete(self, points: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """All the coordinates of the given points."""
        z = self.base[groups]
        z[:, self.columns] = points
        return z

    def __call__(
        self, points: np.ndarray, groups: np.ndarray, grad: bool = True
    ) -> tuple[np.ndarray, np.ndarray]:
        values, slopes = self.space.values(self.complete(points, groups))
        nll, gradient = self.engine(values, groups, grad=grad, precise=self.precise)
        with np.errstate(invalid="ignore"):
            return nll, (gradient * slopes)[:, self.columns]
