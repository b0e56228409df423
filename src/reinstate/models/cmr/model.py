"""CMR, assembled from its parts."""

import dataclasses
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Self

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from reinstate.errors import ModelError
from reinstate.models.cmr import associations
from reinstate.models.cmr.choice import CHOICE_RULES
from reinstate.models.cmr.context import drift
from reinstate.models.cmr.parameters import (
    MEMORY_AND_CHOICE,
    NOT_IN_PAPER,
    STOP_RULES,
    as_in_paper,
)
from reinstate.models.cmr.stopping import capped, positional_stop, support_ratio_stop
from reinstate.models.parameters import Parameter
from reinstate.models.protocol import Model, Params, State, StudyList, outcomes

Choice = Literal["power", "softmax"]
Stopping = Literal["positional", "support-ratio"]


class Parts(NamedTuple):
    """The options of `CMR` that matter during recall."""

    choice: Choice
    stopping: Stopping
    allow_repeated_recalls: bool


class CMRState(State):
    """CMR during recall. `associations.Memory` describes `context`, `retrieved` and `targets`."""

    params: Params
    context: Array
    retrieved: Array
    targets: Array
    studied: Array
    available: Array
    recalled: Array
    parts: Parts = eqx.field(static=True)

    def supports(self) -> Array:
        """(L,) a = c·Mcf."""
        return self.targets @ self.context

    def least_stop_probability(self, after: Array | int = 0) -> Array:
        """The part of P(stop) that is known `after` more recalls, whichever items those are."""
        left = self.available.sum() - (0 if self.parts.allow_repeated_recalls else after)
        if self.parts.stopping == "support-ratio":
            return capped(self.params["stop_probability_floor"], left)
        scale, growth = (self.params[f"stop_probability_{name}"] for name in ("scale", "growth"))
        return positional_stop(scale, growth, (self.recalled + after).astype(scale.dtype), left)

    def outcome_probabilities(self) -> Array:
        params, supports, available = self.params, self.supports(), self.available
        weights = CHOICE_RULES[self.parts.choice](supports, available, params["choice_sensitivity"])
        if self.parts.stopping == "positional":
            return outcomes(self.least_stop_probability(), weights)
        floor, sensitivity = params["stop_probability_floor"], params["stop_sensitivity"]
        recalled = self.studied & ~available
        return outcomes(
            support_ratio_stop(floor, sensitivity, supports, recalled, available), weights
        )

    def retrieve(self, item: Array | int) -> Self:
        """c ← drift(c, Mfc[item], β_rec). Item 0 is the stop, after which nothing is available."""
        others = jnp.arange(1, len(self.available) + 1) != item
        rate = jnp.where(item > 0, self.params["recall_drift_rate"], 0)
        return dataclasses.replace(
            self,
            context=drift(self.context, self.retrieved[item - 1], rate),
            available=self.available & (others | self.parts.allow_repeated_recalls) & (item > 0),
            recalled=self.recalled + (item > 0),
        )

    def observables(self) -> dict[str, Array]:
        return {"context": self.context, "supports": self.supports()}


class CMR(Model):
    """The Context Maintenance and Retrieval model (Polyn, Norman & Kahana 2009), without sources.

    `CMR(learning_rate=0.5, choice_sensitivity=(1, 20))` fixes one parameter and bounds another.

    Attributes:
        choice: items compete by a "power" of their supports, or by a "softmax".
        stopping: by output position ("positional"), or as support runs out ("support-ratio").
        learn_after_drift: whether an item binds to the context that it has just moved, or to the
            context from before it.
        retrieve_at_study: whether an item studied again brings back the context that it was bound
            to, or only its own unit.
        allow_repeated_recalls: whether a recalled item stays available. If so, repeats are scored.
    """

    choice: Choice = "power"
    stopping: Stopping = "positional"
    learn_after_drift: bool = True
    retrieve_at_study: bool = True

    if TYPE_CHECKING:
        # Type checkers would otherwise take the fields for the constructor's only arguments.
        def __init__(self, **settings: Any) -> None: ...

    def __check_init__(self) -> None:
        if self.allow_repeated_recalls and self.stopping == "support-ratio":
            raise ModelError(
                "Support-ratio stopping sets recalled items against available ones, so it cannot "
                "go with allow_repeated_recalls. Choose one of them."
            )

    def declared_parameters(self) -> tuple[Parameter, ...]:
        return MEMORY_AND_CHOICE + STOP_RULES[self.stopping]

    def study(self, params: Params, study_list: StudyList) -> CMRState:
        params = {name: jnp.asarray(value) * 1.0 for name, value in params.items()}
        absent = dict.fromkeys(NOT_IN_PAPER, jnp.zeros_like(params["learning_rate"]))
        memory = associations.study(
            absent | params,
            study_list,
            learn_after_drift=self.learn_after_drift,
            retrieve_at_study=self.retrieve_at_study,
        )
        studied = study_list.recallable
        parts = Parts(self.choice, self.stopping, self.allow_repeated_recalls)
        return CMRState(params, *memory, studied, studied, jnp.zeros((), jnp.int32), parts)


class PaperCMR(CMR):
    """CMR as in equations 7 to 16 of Salvatore & Zhang (2025): another choice of the same parts.

    It has no prior support and no drift before recall. Its primacy, stop rule and bounds are those
    of Zhang, Griffiths & Norman (2023).
    """

    NAME: ClassVar[str] = "cmr-paper"

    choice: Choice = "softmax"
    stopping: Stopping = "support-ratio"
    learn_after_drift: bool = False
    retrieve_at_study: bool = False

    if TYPE_CHECKING:

        def __init__(self, **settings: Any) -> None: ...

    def declared_parameters(self) -> tuple[Parameter, ...]:
        declared = super().declared_parameters()
        return tuple(as_in_paper(each) for each in declared if each.name not in NOT_IN_PAPER)
