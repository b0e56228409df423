"""The coordinates that searches move in."""

import numpy as np

from reinstate.models import Model


class Space:
    """Maps a search's unbounded coordinates z to parameter values, one coordinate a parameter.

    The map has two steps. First, z gives a point on the parameter's scale:

        scaled = middle + half_width·sin(z / radius)

    So no step of a search leaves the bounds, and an optimum at a bound is an ordinary smooth
    minimum in z. Second, the scale that the parameter declares gives the value:

        linear:  scaled = value / unit
        log:     scaled = log(value − floor)
        logit:   scaled = log((value − floor) / (ceiling − value))

    The floor and the ceiling lie just outside the declared bounds, which keeps the logs finite.

    Attributes:
        low, high: each parameter's bounds. They are equal for a fixed parameter.
    """

    def __init__(self, model: Model) -> None:
        self.low, self.high = np.array([parameter.bounds for parameter in model.parameters]).T
        self._plausible = np.array([parameter.likely for parameter in model.parameters]).T
        is_free = self.low < self.high

        # A parameter keeps its scale when the user narrows its bounds.
        declared = [p for p in model.declared_parameters() if p.name in model.parameter_names]
        self._floor = np.array([p.bounds[0] - p.resolution for p in declared])
        self._ceiling = np.array([p.bounds[1] + p.resolution for p in declared])
        self._is_logit = np.array([p.scale == "logit" for p in declared])
        self._is_log_or_logit = np.array([p.scale != "linear" for p in declared])
        self._logit_range = np.where(self._is_logit, self._ceiling - self._floor, 1)
        # A linear parameter's plausible range spans 4 units, about as the others' do in logs.
        plausible_low, plausible_high = self._plausible
        self._unit = np.where(is_free, (plausible_high - plausible_low) / 4, 1)

        scaled_low = self._scaled(self.low)
        scaled_high = self._scaled(self.high)
        self._middle = (scaled_low + scaled_high) / 2
        self._half_width = np.where(scaled_low < scaled_high, (scaled_high - scaled_low) / 2, 1)
        # Narrow bounds are stretched, so that one step cannot pass over them several times.
        self._radius = np.maximum(self._half_width, 1)

    @property
    def width(self) -> np.ndarray:
        """The length of each parameter's scale, from one bound to the other."""
        return 2 * self._half_width

    @property
    def reach(self) -> np.ndarray:
        """The coordinate of each upper bound. From −reach to reach, z spans the bounds once."""
        return self._radius * np.pi / 2

    def places(self, z: np.ndarray) -> np.ndarray:
        """The signed distance from the middle of each scale. Many z give the same one."""
        return self._half_width * np.sin(z / self._radius)

    def values(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The parameter values at (..., parameters) coordinates, and their derivatives in z."""
        scaled = self._middle + self.places(z)
        # A linear parameter gets exp(0), since its own scaled value could overflow.
        odds = np.exp(scaled * self._is_log_or_logit)
        # On a logit scale, this share of the range lies above the value. On a log scale it is 1.
        share_above = np.where(self._is_logit, 1 / (1 + odds), 1)
        above_floor = odds * share_above * self._logit_range
        values = np.where(self._is_log_or_logit, self._floor + above_floor, scaled * self._unit)

        # The chain rule: d value / d scaled, times d scaled / dz.
        slopes = np.where(self._is_log_or_logit, above_floor * share_above, self._unit)
        slopes *= np.cos(z / self._radius)
        slopes *= self._half_width / self._radius
        return values.clip(self.low, self.high), slopes

    def starts(self, count: int, random: np.random.Generator) -> np.ndarray:
        """(count, parameters) coordinates that form a Latin hypercube over the plausible ranges.

        Each range is cut into `count` equal strata, and each stratum gets one start.
        """
        in_order = np.tile(np.arange(count), (len(self.low), 1))
        strata = random.permuted(in_order, axis=1).T
        share_of_range = (strata + random.random(strata.shape)) / count
        low, high = self._scaled(self._plausible)
        scaled = low + share_of_range * (high - low)
        return self.at_fraction(self._fraction_of_scale(scaled))

    def at_fraction(self, fraction: np.ndarray) -> np.ndarray:
        """The coordinates that lie these fractions of the way along each parameter's scale."""
        return self._radius * np.arcsin((2 * fraction - 1).clip(-1, 1))

    def fraction_at(self, z: np.ndarray) -> np.ndarray:
        """How far along its parameter's scale each coordinate lies, from 0 to 1."""
        return (np.sin(z / self._radius) + 1) / 2

    def fractions(self, values: np.ndarray) -> np.ndarray:
        """How far along its parameter's scale each value lies, from 0 to 1."""
        return self._fraction_of_scale(self._scaled(values)).clip(0, 1)

    def nearest_bound(self, values: np.ndarray, within: float) -> np.ndarray:
        """Each value's bound if it lies `within` this fraction of its scale from it, else NaN."""
        fractions = self.fractions(values)
        is_near = np.minimum(fractions, 1 - fractions) <= within
        is_free = self.low < self.high
        nearer_bound = np.where(fractions < 0.5, self.low, self.high)
        return np.where(is_near & is_free, nearer_bound, np.nan)

    def _scaled(self, values: np.ndarray) -> np.ndarray:
        """The values on their parameters' scales."""
        above_floor = np.where(self._is_log_or_logit, values - self._floor, 1)
        below_ceiling = np.where(self._is_logit, self._ceiling - values, 1)
        log_ratio = np.log(above_floor / below_ceiling)
        return np.where(self._is_log_or_logit, log_ratio, values / self._unit)

    def _fraction_of_scale(self, scaled: np.ndarray) -> np.ndarray:
        """Scaled values as fractions: 0 at the lower bound, and 1 at the upper."""
        return ((scaled - self._middle) / self._half_width + 1) / 2
