"""What a search method is given, and what it gives back."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from reinstate.data import RecallData
from reinstate.fitting.search.space import Space
from reinstate.likelihood.engine import Engine


class Problem(NamedTuple):
    """Groups of lists, each to be fitted: the subjects, or one group of everyone."""

    data: RecallData
    group_count: int
    engine: Engine
    space: Space


class Solution(NamedTuple):
    """For each group: the best coordinates found, whether the search came to rest, and more."""

    z: np.ndarray
    converged: np.ndarray
    diagnostics: dict[str, np.ndarray]


@dataclass(frozen=True)
class Slice:
    """The NLL as a function of some coordinates, with each group's others held at `base`.

    `Engine` describes `precise` and `stops_only`.
    """

    engine: Engine
    space: Space
    base: np.ndarray
    columns: np.ndarray
    precise: bool
    stops_only: bool = False

    def complete(self, points: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """All the coordinates of the given points."""
        z = self.base[groups]
        z[:, self.columns] = points
        return z

    def __call__(
        self, points: np.ndarray, groups: np.ndarray, grad: bool = True
    ) -> tuple[np.ndarray, np.ndarray]:
        values, slopes = self.space.values(self.complete(points, groups))
        nll, gradient = self.engine(
            values, groups, grad=grad, precise=self.precise, stops_only=self.stops_only
        )
        with np.errstate(invalid="ignore"):
            return nll, (gradient * slopes)[:, self.columns]
