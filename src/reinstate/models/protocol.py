"""What every model of memory search answers.

What is the state after studying this list? What are the probabilities of the next event? What is
the state after that event? Likelihood, simulation and traces are written once on these answers.
"""

import abc
import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array

from reinstate.data import RecallData
from reinstate.errors import ModelError, suggest
from reinstate.models.parameters import Parameter

Params = Mapping[str, Array]


class StudyList(eqx.Module):
    """One list as a model sees it, padded to the length L of the longest list.

    Attributes:
        items: (L,) the item of each study event, coded by the position from 1 at which it was
            first presented, and 0 for padding.
        features: this list's row of `Model.features`, if the model has any.
        has_repeats: False if no item is presented twice, which lets a model skip work.
    """

    items: Array
    features: Array | None = None
    has_repeats: bool = eqx.field(static=True, default=True)

    @property
    def recallable(self) -> Array:
        """(L,) whether each of the codes 1 to L is an item of this list."""
        return self.items == jnp.arange(1, len(self.items) + 1)


class State(eqx.Module):
    """A model in the course of recalling one list. Immutable, and written in JAX."""

    @abc.abstractmethod
    def outcome_probabilities(self) -> Array:
        """(L + 1,) the probabilities of the next event: index 0 is stop, index i is item i."""

    @abc.abstractmethod
    def retrieve(self, item: Array) -> Self:
        """The state after recalling an item, from 1 to L."""

    def observables(self) -> dict[str, Array]:
        """Whatever traces should show of this state."""
        return {}


class Model(eqx.Module):
    """A model of memory search. A subclass lists `PARAMETERS` and defines `study`.

    In the constructor, a number fixes a parameter and a pair frees it within those bounds.
    Other keywords set the subclass's fields, which are its options.
    """

    PARAMETERS: ClassVar[tuple[Parameter, ...]] = ()

    parameters: tuple[Parameter, ...] = eqx.field(static=True)
    allow_repeated_recalls: bool = False

    def __init__(self, **settings: Any) -> None:
        options = self._option_fields()
        known = [*(parameter.name for parameter in self.PARAMETERS), *options]
        for name in settings:
            if name not in known:
                raise ModelError(
                    f"{type(self).__name__} has no parameter or option {name!r}. "
                    f"{suggest(name, known)}"
                )
        for name, default in options.items():
            value = settings.get(name, default)
            if value is dataclasses.MISSING:
                raise ModelError(f"{type(self).__name__} needs a value for {name}.")
            if isinstance(default, bool) and not isinstance(value, bool):
                raise ModelError(f"{name} is either True or False, not {value!r}.")
            setattr(self, name, value)
        self.parameters = tuple(
            parameter.narrowed(settings.get(parameter.name, parameter.bounds))
            for parameter in self.PARAMETERS
        )

    @abc.abstractmethod
    def study(self, params: Params, study_list: StudyList) -> State:
        """The state at the start of recall, given one value for each parameter."""

    def features(self, data: RecallData) -> np.ndarray | None:
        """What the model needs to know of each list beyond its structure, one row a list.

        `study` sees nothing else, so lists that agree in both can safely share one study phase.
        """
        return None

    @property
    def name(self) -> str:
        """The model's name in saved fits and reports."""
        return type(self).__name__.lower()

    @property
    def parameter_names(self) -> list[str]:
        """All parameters, fixed or free, in order."""
        return [parameter.name for parameter in self.parameters]

    @property
    def options(self) -> dict[str, Any]:
        """The settings that are not parameters."""
        return {name: getattr(self, name) for name in self._option_fields()}

    def _option_fields(self) -> dict[str, Any]:
        fields = dataclasses.fields(self)
        return {field.name: field.default for field in fields if field.name != "parameters"}

    def __repr__(self) -> str:
        defaults = self._option_fields()
        settings = {
            used.name: used.bounds if used.free else used.bounds[0]
            for used, declared in zip(self.parameters, self.PARAMETERS, strict=True)
            if used != declared
        } | {name: value for name, value in self.options.items() if value is not defaults[name]}
        return f"{type(self).__name__}({', '.join(f'{k}={v!r}' for k, v in settings.items())})"


def outcomes(stop: Array, weights: Array) -> Array:
    """Outcome probabilities in which items share 1 − `stop` by weight. With no weight, stop."""
    total = weights.sum()
    stop = jnp.where(total == 0, 1, stop)
    return jnp.append(stop, (1 - stop) * weights / jnp.where(total == 0, 1, total))


def require_model(model: object) -> None:
    """Refuse what is not a model, such as its class, its name or the data in its place."""
    if not isinstance(model, Model):
        raise ModelError(f"The first argument must be a model such as CMR(), not {model!r:.60}.")
