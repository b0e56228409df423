"""The recall phase."""

import dataclasses
from typing import Self

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from reinstate.models.cmr.associations import Memory
from reinstate.models.cmr.choice import CHOICE_RULES, LEAST_SHARE
from reinstate.models.cmr.context import direction, drift
from reinstate.models.cmr.numbers import LayerNumbers, Numbers, Rules, after_recalls
from reinstate.models.cmr.stopping import capped, least_stop_probability, support_ratio_stop
from reinstate.models.protocol import State, outcomes


class CMRState(State):
    """CMR during recall.

    What competes is a memory trace for each item, at the position where it was first presented.
    If presentations are pooled, there is one for each presentation.

    Attributes:
        context, retrieved, lengths, targets: temporal context's, as in `associations.Memory`.
        layers: the further layers of context, by name.
        similarity: (L, L) of the words, if meaning plays a part.
        items: (L,) the item that each trace is of.
        studied, available: (L,) which traces exist, and which of them can still be recalled.
        recalls: how many items have been recalled.
        last: the item just recalled, or 0.
    """

    numbers: Numbers
    context: Array
    retrieved: Array
    lengths: Array
    targets: Array
    layers: dict[str, Memory]
    similarity: Array | None
    items: Array
    studied: Array
    available: Array
    recalls: Array
    last: Array
    rules: Rules = eqx.field(static=True)

    def supports(self) -> Array:
        """(L,) a = (Σ c·Mcf over the layers + s·similarity + added support) × support factor."""
        supports = self.targets @ self.context
        for layer in self.layers.values():
            supports += layer.targets @ layer.context
        if self.similarity is not None:
            if self.rules.semantic_cue == "context":
                similarity = self.context[1 : len(supports) + 1] @ self.similarity
            else:
                similarity = self.similarity[self.last - 1] * (self.last > 0)
            supports += self._now("semantic_support") * similarity
        added, factor = self.numbers.added_support, self.numbers.support_factor
        if added is not None:
            supports += added[jnp.minimum(self.last, len(added) - 1)]
        if factor is not None:
            supports *= factor[jnp.minimum(self.last, len(factor) - 1)]
        if added is None and not self.rules.floor:
            return supports
        return jnp.where(supports < self.rules.least_support, self.rules.least_support, supports)

    def outcome_probabilities(self) -> Array:
        supports = self.supports()
        stop = least_stop_probability(self.rules, self.numbers.recall, self.recalls)
        if self.rules.stopping == "support-ratio":
            recalled = self.studied & ~self.available
            sensitivity = self._now("stop_sensitivity")
            stop = support_ratio_stop(stop, sensitivity, supports, recalled, self.available)
        stop = jnp.where(self.numbers.valid, capped(stop, self.available.sum()), jnp.nan)
        weights = self._weights(supports)
        if self.rules.pool_presentations:
            weights = jnp.zeros_like(weights).at[self.items - 1].add(weights)
        return outcomes(stop, weights)

    def retrieve(self, item: Array | int) -> Self:
        """c ← drift(c, Mfc[item], β_rec). Item 0 is the stop, after which nothing is available."""
        is_item, traces = item > 0, self.items == item
        shares = self._shares(traces) if self.rules.pool_presentations else None

        def drifted(memory: "Memory | CMRState", numbers: LayerNumbers) -> Array:
            if shares is None:
                unit_input = memory.retrieved[item - 1]
            else:
                unit_input = direction((shares * memory.lengths) @ memory.retrieved)
            rate = after_recalls(numbers.recall_drift_rate, self.recalls + 1)
            return drift(memory.context, unit_input, rate * is_item)

        layers = {
            name: memory._replace(context=drifted(memory, self.numbers.layers[name]))
            for name, memory in self.layers.items()
        }
        stays = ~traces | self.rules.allow_repeated_recalls
        return dataclasses.replace(
            self,
            context=drifted(self, self.numbers.temporal),
            layers=layers,
            available=self.available & stays & is_item,
            recalls=self.recalls + is_item,
            last=jnp.asarray(item, self.last.dtype),
        )

    def observables(self) -> dict[str, Array]:
        contexts = {f"{name}_context": layer.context for name, layer in self.layers.items()}
        return {"context": self.context, "supports": self.supports(), **contexts}

    def _weights(self, supports: Array) -> Array:
        """(L,) each available trace's weight w in the choice."""
        rule = CHOICE_RULES[self.rules.choice]
        return rule(supports, self.available, self._now("choice_sensitivity"))

    def _shares(self, traces: Array) -> Array:
        """(L,) (w / largest w)^κ for the traces of one item, and 0 for the others."""
        weights = self._weights(self.supports())
        # Past the end of recall the item may be gone. The result is unused, but must be finite.
        logs = jnp.log(jnp.where(traces & (weights > 0), weights, 1))
        below_top = jnp.where(traces, logs - jnp.where(traces, logs, -jnp.inf).max(), 0)
        shares = jnp.exp(self._now("mfc_sensitivity") * below_top)
        return jnp.where(shares < LEAST_SHARE, 0, shares) * (traces | ~traces.any())

    def _now(self, name: str) -> Array:
        """A parameter of choice or stopping, after the recalls so far."""
        return after_recalls(self.numbers.recall[name], self.recalls)
