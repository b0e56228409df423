"""What a search method is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reinstate.data import RecallData
from reinstate.fitting.space import Space
from reinstate.likelihood.engine import Engine
from reinstate.models import Model

# Called with the fraction of the work that is done.
Progress = Callable[[float], None]


def part_of(progress: Progress | None, start: float, end: float) -> Progress:
    """Reports a part of the work, which runs from one fraction of the whole to another."""
    return lambda fraction: progress(start + fraction * (end - start)) if progress else None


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
class Estimates:
    """The fitted model, with tables indexed by group, and the errors of groups that `failed`."""

    model: Model
    table: pd.DataFrame
    diagnostics: pd.DataFrame
    engine: str
    failed: dict[int, str] = field(default_factory=dict)
    outcome: dict[str, Any] = field(default_factory=dict)
    profiles: pd.DataFrame | None = None
    population: pd.DataFrame | None = None
    netcdf: bytes | None = None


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
