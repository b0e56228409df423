"""A model's parameters: each is declared once, with its meaning, symbol and ranges."""

import math
from dataclasses import KW_ONLY, MISSING, Field, dataclass, replace
from numbers import Real
from typing import Any, Literal, get_args, get_origin

from reinstate.errors import ModelError, suggest


@dataclass(frozen=True)
class Parameter:
    """One number of a model.

    Attributes:
        name: its name in constructors, tables and `params`.
        bounds: the least and greatest value it may take. Equal bounds fix it.
        symbol: its symbol in the literature.
        meaning: what it does, in a phrase.
        plausible: where fits usually end, and so where searches start. By default, `bounds`.
        scale: how searches space its values: evenly, by ratios of the distance from the lower
            bound (`log`), or by ratios of the distance from either bound (`logit`).
        resolution: on those two scales, the distance from a bound below which ratios stop
            mattering.
        stopping: whether it governs only when recall stops. Such parameters are searched first
            and apart from the others, which is faster.
        default: if given, it is fixed at this value unless the user sets or frees it.
        listed: if False, it stands in tables only once it differs from its default.
        any_value: whether any number is valid, as for a slope, and the bounds only limit searches.
    """

    name: str
    bounds: tuple[float, float]
    _: KW_ONLY
    symbol: str = ""
    meaning: str = ""
    plausible: tuple[float, float] | None = None
    scale: Literal["linear", "log", "logit"] = "linear"
    resolution: float = 0.01
    stopping: bool = False
    default: float | None = None
    listed: bool = True
    any_value: bool = False

    def __post_init__(self) -> None:
        low, high = self.bounds
        if not self.name.isidentifier() or self.name in ("subject", "nll"):
            raise ModelError(f"{self.name!r} cannot name a parameter. Use one like 'decay_rate'.")
        if not (math.isfinite(low) and math.isfinite(high) and low <= high):
            raise ModelError(f"{self.name} needs finite bounds, lower first, not {self.bounds}.")
        if self.scale not in ("linear", "log", "logit") or not self.resolution > 0:
            raise ModelError(
                f"{self.name} needs a scale of 'linear', 'log' or 'logit' and a positive "
                f"resolution, not {self.scale!r} and {self.resolution}."
            )
        object.__setattr__(self, "bounds", (float(low), float(high)))

    @property
    def free(self) -> bool:
        """Whether a fit may move it."""
        return self.bounds[0] < self.bounds[1]

    @property
    def likely(self) -> tuple[float, float]:
        """The plausible range within the bounds, or the bounds if none of it lies there."""
        low, high = self.plausible or self.bounds
        low, high = max(low, self.bounds[0]), min(high, self.bounds[1])
        return (low, high) if low < high else self.bounds

    @property
    def unset(self) -> "Parameter":
        """This parameter when the user does not set it: fixed at its default, if it has one."""
        return self if self.default is None else self.narrowed(self.default)

    def narrowed(self, setting: Any) -> "Parameter":
        """This parameter fixed at a number, or free within a (low, high) pair."""
        if isinstance(setting, Real):
            pair: Any = (setting, setting)
        else:
            # Text such as "01" would otherwise be read as a pair of digits.
            pair = None if isinstance(setting, str) else setting
        try:
            low, high = map(float, pair)
        except (TypeError, ValueError):
            raise ModelError(
                f"{self.name} takes a number, which fixes it, or a (low, high) pair, which frees "
                f"it within those bounds. It was given {setting!r}."
            ) from None
        if (low, high) == self.bounds:
            return self
        if not self.any_value and not self.bounds[0] <= low <= high <= self.bounds[1]:
            raise ModelError(
                f"{self.name} must lie from {self.bounds[0]:g} to {self.bounds[1]:g}, with the "
                f"lower bound of a pair first. It was given {setting!r}."
            )
        return replace(self, bounds=(low, high), any_value=False)


def checked_option(field: Field, value: Any) -> Any:
    """An option's value, if it suits the type that the model declares for it."""
    if value is MISSING:
        raise ModelError(f"The model needs a value for {field.name}.")
    if field.type is bool and not isinstance(value, bool):
        raise ModelError(f"{field.name} is either True or False, not {value!r}.")
    if field.type is int:
        if not isinstance(value, Real) or not float(value).is_integer():
            raise ModelError(f"{field.name} is a whole number, not {value!r}.")
        return int(float(value))
    if field.type is float and isinstance(value, str | tuple):
        raise ModelError(f"{field.name} is a number, not {value!r}.")
    if get_origin(field.type) is Literal and value not in get_args(field.type):
        raise ModelError(
            f"{field.name} cannot be {value!r}. {suggest(value, get_args(field.type))}"
        )
    return value
