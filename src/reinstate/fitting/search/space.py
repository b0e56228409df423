"""The coordinates that searches move in."""

import numpy as np

from reinstate.models import Model


class Space:
    """Maps unbounded coordinates z to parameter values, one coordinate a parameter.

    A value is first put on its parameter's scale. There it is `middle + half·sin(z / radius)`, so
    no step leaves the bounds, and an optimum at a bound is an ordinary smooth minimum in z.
    """

    def __init__(self, model: Model) -> None:
        declared = [p for p in model.declared_parameters() if p.name in model.parameter_names]
        self.low, self.high = np.array([p.bounds for p in model.parameters]).T
        self._floor = np.array([p.bounds[0] - p.resolution for p in declared])
        self._ceiling = np.array([p.bounds[1] + p.resolution for p in declared])
        self._log, self._logit = (
            np.array([p.scale == scale for p in declared]) for scale in ("log", "logit")
        )
        self._plausible = np.array([parameter.likely for parameter in model.parameters]).T
        # A linear parameter's plausible range is about as wide as the others' are in logs.
        self._unit = np.where(self.low < self.high, np.diff(self._plausible, axis=0)[0] / 4, 1)
        low, high = self._scaled(self.low), self._scaled(self.high)
        self._middle, self._half = (low + high) / 2, np.where(low < high, (high - low) / 2, 1)
        # Narrow bounds are stretched, so that one step cannot pass over them several times.
        self._radius = np.maximum(self._half, 1)

    def _scaled(self, values: np.ndarray) -> np.ndarray:
        above, below = values - self._floor, self._ceiling - values
        curved = self._log | self._logit
        ratio = np.where(curved, above, 1) / np.where(self._logit, below, 1)
        return np.where(curved, np.log(ratio), values / self._unit)

    def places(self, z: np.ndarray) -> np.ndarray:
        """Coordinates as distances on each parameter's scale, free of the sine's repeats."""
        return self._half * np.sin(z / self._radius)

    @property
    def reach(self) -> np.ndarray:
        """The coordinates from −reach to +reach span the bounds once."""
        return self._radius * np.pi / 2

    def values(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Parameter values at (..., parameters) coordinates, and their derivatives in z."""
        scaled = self._middle + self.places(z)
        curved = self._log | self._logit
        ratio = np.exp(scaled * curved)
        rest = np.where(self._logit, 1 / (1 + ratio), 1)
        above = ratio * rest * np.where(self._logit, self._ceiling - self._floor, 1)
        values = np.where(curved, self._floor + above, scaled * self._unit)
        slopes = np.where(curved, above * rest, self._unit) * np.cos(z / self._radius)
        slopes *= self._half / self._radius
        return values.clip(self.low, self.high), slopes

    def starts(self, count: int, random: np.random.Generator) -> np.ndarray:
        """A Latin hypercube of (count, parameters) coordinates, over the plausible ranges."""
        strata = random.permuted(np.tile(np.arange(count), (len(self.low), 1)), axis=1).T
        fraction = (strata + random.random(strata.shape)) / count
        low, high = self._scaled(self._plausible)
        scaled = low + fraction * (high - low)
        return self.at_fraction(((scaled - self._middle) / self._half + 1) / 2)

    def at_fraction(self, fraction: np.ndarray) -> np.ndarray:
        """The coordinates that lie these fractions of the way along each parameter's scale."""
        return self._radius * np.arcsin((2 * fraction - 1).clip(-1, 1))

    def fraction_at(self, z: np.ndarray) -> np.ndarray:
        """The inverse of `at_fraction`."""
        return (np.sin(z / self._radius) + 1) / 2

    def fractions(self, values: np.ndarray) -> np.ndarray:
        """How far along its parameter's scale each value lies."""
        return (((self._scaled(values) - self._middle) / self._half + 1) / 2).clip(0, 1)

    @property
    def width(self) -> np.ndarray:
        """The length of each parameter's scale."""
        return 2 * self._half

    def nearest_bound(self, values: np.ndarray, within: float) -> np.ndarray:
        """Each value's bound if it lies `within` this fraction of its scale from it, else NaN."""
        place = 2 * self.fractions(values) - 1
        near = (1 - np.abs(place) <= 2 * within) & (self.low < self.high)
        return np.where(near, np.where(place < 0, self.low, self.high), np.nan)
