"""CMR, assembled from its parts."""

import dataclasses
from typing import Self

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from reinstate.models.cmr import associations
from reinstate.models.cmr.choice import power_weights
from reinstate.models.cmr.context import drift
from reinstate.models.cmr.parameters import PARAMETERS
from reinstate.models.cmr.stopping import positional_stop
from reinstate.models.protocol import Model, Params, State, StudyList, outcomes


class CMRState(State):
    """CMR during recall. `associations.Memory` describes `context`, `retrieved` and `targets`."""

    params: Params
    context: Array
    retrieved: Array
    targets: Array
    available: Array
    recalled: Array
    allow_repeated_recalls: bool = eqx.field(static=True)

    def supports(self) -> Array:
        """(L,) a = c·Mcf."""
        return jnp.matmul(self.targets, self.context, precision="highest")

    def stop_probability(self, after: Array | int = 0) -> Array:
        """P(stop) now, or `after` more recalls, whichever items those are."""
        used = 0 if self.allow_repeated_recalls else after
        return positional_stop(
            self.params["stop_probability_scale"],
            self.params["stop_probability_growth"],
            (self.recalled + after).astype(self.context.dtype),
            self.available.sum() - used,
        )

    def outcome_probabilities(self) -> Array:
        weights = power_weights(self.supports(), self.available, self.params["choice_sensitivity"])
        return outcomes(self.stop_probability(), weights)

    def retrieve(self, item: Array | int) -> Self:
        """c ← drift(c, Mfc[item], β_rec). Item 0 is the stop, after which nothing is available."""
        others = jnp.arange(1, len(self.available) + 1) != item
        rate = jnp.where(item > 0, self.params["recall_drift_rate"], 0)
        return dataclasses.replace(
            self,
            context=drift(self.context, self.retrieved[item - 1], rate),
            available=self.available & (others | self.allow_repeated_recalls) & (item > 0),
            recalled=self.recalled + (item > 0),
        )

    def observables(self) -> dict[str, Array]:
        return {"context": self.context, "supports": self.supports()}


class CMR(Model):
    """The Context Maintenance and Retrieval model (Polyn, Norman & Kahana 2009), without sources.

    `CMR(learning_rate=0.5, choice_sensitivity=(1, 20))` fixes one parameter and bounds another.

    Attributes:
        learn_after_drift: whether an item binds to the context that it has just moved, or to the
            context from before it.
        allow_repeated_recalls: whether a recalled item stays available. If so, repeats are scored.
    """

    PARAMETERS = PARAMETERS

    learn_after_drift: bool = True

    def study(self, params: Params, study_list: StudyList) -> CMRState:
        params = {name: jnp.asarray(value) * 1.0 for name, value in params.items()}
        memory = associations.study(params, study_list, learn_after_drift=self.learn_after_drift)
        return CMRState(
            params,
            *memory,
            available=study_list.recallable,
            recalled=jnp.zeros((), jnp.int32),
            allow_repeated_recalls=self.allow_repeated_recalls,
        )
