"""The recall phase."""

import dataclasses
from typing import Literal, NamedTuple, Self

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from reinstate.models.cmr.associations import Memory
from reinstate.models.cmr.choice import CHOICE_RULES
from reinstate.models.cmr.context import drift
from reinstate.models.cmr.stopping import capped, positional_stop, support_ratio_stop
from reinstate.models.protocol import Params, State, outcomes

Choice = Literal["power", "softmax"]
Stopping = Literal["positional", "support-ratio"]
Cue = Literal["item", "context"]


class Parts(NamedTuple):
    """The options of `CMR` that matter during recall.

    Attributes:
        floor: the least support, and the least probability of stopping by position.
    """

    choice: Choice
    stopping: Stopping
    allow_repeated_recalls: bool
    semantic_cue: Cue | None = None
    floor: float = 0.0

    def least_stop_probability(self, params: Params, recalled: Array, studied: Array) -> Array:
        """The part of P(stop) that is known after so many recalls, whichever items those were."""
        left = studied - (0 if self.allow_repeated_recalls else recalled)
        if self.stopping == "support-ratio":
            return capped(params["stop_probability_floor"], left)
        scale, growth = params["stop_probability_scale"], params["stop_probability_growth"]
        stop = positional_stop(scale, growth, recalled.astype(scale.dtype), left)
        return jnp.maximum(stop, self.floor) if self.floor else stop


class CMRState(State):
    """CMR during recall. `associations.Memory` describes `context`, `retrieved` and `targets`.

    Attributes:
        params: each has one value, or one for each number of recalls so far.
        source: the second layer of context, if there is one.
        similarity: (L, L) of the words, if meaning plays a part.
        last: the item just recalled, or 0.
    """

    params: Params
    context: Array
    retrieved: Array
    targets: Array
    source: Memory | None
    similarity: Array | None
    studied: Array
    available: Array
    recalled: Array
    last: Array
    parts: Parts = eqx.field(static=True)

    def supports(self) -> Array:
        """(L,) a = c·Mcf, plus the source layer's, plus s times similarity to the cue."""
        supports = self.targets @ self.context
        if self.source is not None:
            supports += self.source.targets @ self.source.context
        if self.similarity is not None:
            if self.parts.semantic_cue == "context":
                meaning = self.context[1 : len(supports) + 1] @ self.similarity
            else:
                meaning = self.similarity[self.last - 1] * (self.last > 0)
            supports += self._after(self.recalled)["semantic_support"] * meaning
        return jnp.maximum(supports, self.parts.floor) if self.parts.floor else supports

    def outcome_probabilities(self) -> Array:
        params, supports, available = self._after(self.recalled), self.supports(), self.available
        weights = CHOICE_RULES[self.parts.choice](supports, available, params["choice_sensitivity"])
        if self.parts.stopping == "positional":
            stop = self.parts.least_stop_probability(params, self.recalled, self.studied.sum())
            return outcomes(stop, weights)
        floor, sensitivity = params["stop_probability_floor"], params["stop_sensitivity"]
        recalled = self.studied & ~available
        return outcomes(
            support_ratio_stop(floor, sensitivity, supports, recalled, available), weights
        )

    def retrieve(self, item: Array | int) -> Self:
        """c ← drift(c, Mfc[item], β_rec). Item 0 is the stop, after which nothing is available."""
        others = jnp.arange(1, len(self.available) + 1) != item
        params, source = self._after(self.recalled + 1), self.source

        def drifted(layer: "Memory | CMRState", rate: str) -> Array:
            return drift(layer.context, layer.retrieved[item - 1], params[rate] * (item > 0))

        return dataclasses.replace(
            self,
            context=drifted(self, "recall_drift_rate"),
            source=source and source._replace(context=drifted(source, "source_drift_rate")),
            available=self.available & (others | self.parts.allow_repeated_recalls) & (item > 0),
            recalled=self.recalled + (item > 0),
            last=jnp.asarray(item, self.last.dtype),
        )

    def observables(self) -> dict[str, Array]:
        source = {} if self.source is None else {"source_context": self.source.context}
        return {"context": self.context, "supports": self.supports(), **source}

    def _after(self, recalls: Array) -> Params:
        return {
            name: value[jnp.minimum(recalls, len(value) - 1)] if value.ndim else value
            for name, value in self.params.items()
        }
