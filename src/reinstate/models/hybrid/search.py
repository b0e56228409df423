"""The hybrid's recall phase."""

import dataclasses
from typing import Any, NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array, lax

from reinstate.models.cmr.context import drift
from reinstate.models.protocol import State, outcomes
from reinstate.models.seq2seq.layers import MASKED

# What the decoder sets at each step, and where each starts.
GATES = {"recall_drift_rate": 1.7, "choice_sensitivity": 0.3, "semantic_support": 1.0, "stop": -3.0}
RECENT = 3
NEAR_LAGS = (-3, -2, -1, 1, 2, 3)
PAIR_FEATURES = 24
LEAST_SUPPORT = 1e-4
# Keeps every event possible, however sure the network is.
LARGEST_LOGIT = 15


class Studied(NamedTuple):
    """What study leaves for recall, with a row an item.

    Attributes:
        retrieved, targets: CMR's, as in `Memory`.
        traits: the item's part of the correction's first layer.
        cues: the decoder's input on recalling it.
    """

    person: Array
    retrieved: Array
    targets: Array
    traits: Array
    cues: Array
    similarity: Array
    tasks: Array
    items: Array


class Now(NamedTuple):
    """All that a recall changes. `recent` has the latest recalls' codes, newest first, or 0."""

    hidden: Array
    context: Array
    available: Array
    recent: Array


class Search(State):
    """One network during recall."""

    network: Any
    studied: Studied
    now: Now
    parts: tuple[str, ...] = eqx.field(static=True)

    @classmethod
    def begin(
        cls, network: Any, studied: Studied, hidden: Array, context: Array, parts: tuple[str, ...]
    ) -> Self:
        """Before the first recall."""
        return cls(
            network,
            studied,
            Now(hidden, context, studied.items, jnp.zeros(RECENT, jnp.int32)),
            parts,
        )

    def retrieve(self, item: Array) -> Self:
        """The decoder takes a step, and CMR's context drifts by as much as it then says."""
        now, studied = self.now, self.studied
        # As a product, since the gradient of an index is slow.
        chosen = jnp.arange(1, len(now.available) + 1) == item
        now = now._replace(
            hidden=self.network.decoder.step(now.hidden, chosen @ studied.cues),
            available=now.available & ~chosen,
            recent=jnp.append(item, now.recent[:-1]).astype(jnp.int32),
        )
        rate = self._at(now)._gates()["recall_drift_rate"]
        return self._at(now._replace(context=drift(now.context, chosen @ studied.retrieved, rate)))

    def follow(self, events: Array) -> Array:
        """The probability of each event. Only `retrieve` is left in the loop, which is faster."""

        def step(now: Now, event: Array) -> tuple[Now, Now]:
            return self._at(now).retrieve(event.clip(1)).now, now

        before_each = lax.scan(step, self.now, events)[1]
        every = jax.vmap(lambda now: self._at(now).outcome_probabilities())(before_each)
        return jnp.where(events[:, None] == jnp.arange(every.shape[1]), every, 0).sum(axis=1)

    def outcome_probabilities(self) -> Array:
        available, (logits, correction) = self.now.available, self._logits()
        top = lax.stop_gradient(jnp.where(available, logits, MASKED).max())
        below_top = jnp.where(available, logits - top, 0).clip(-2 * LARGEST_LOGIT)
        weights, stop = jnp.exp(below_top) * available, self._gates()["stop"]
        if "stopping" in self.parts:
            total = jnp.where(available.any(), top, 0) + jnp.log(weights.sum().clip(1))
            typical = (correction * available).sum() / available.sum().clip(1)
            seen = jnp.append(self._state(), jnp.stack([total, typical]) / 2)
            stop += jax.nn.relu(seen @ self.network.stop_first) @ self.network.to_stop
        stop = jax.nn.sigmoid(stop.clip(-LARGEST_LOGIT, LARGEST_LOGIT).astype(float))
        return outcomes(stop, weights.astype(float))

    def _logits(self) -> tuple[Array, Array]:
        """Each item's τ·log(CMR's support) + s·similarity + correction, and that correction."""
        network, studied, gates = self.network, self.studied, self._gates()
        logs = jnp.log(studied.targets @ self.now.context + LEAST_SUPPORT) * ("cmr" in self.parts)
        recent = self.now.recent[:, None] == jnp.arange(1, len(logs) + 1)
        similar = recent @ studied.similarity
        first = studied.traits + self._state() @ network.from_state
        first = jax.nn.relu(first + self._pair_features(logs, similar) @ network.from_pair)
        correction = jax.nn.relu(first @ network.second) @ network.to_choice
        cued = gates["choice_sensitivity"] * logs + gates["semantic_support"] * similar[0]
        return cued + correction, correction

    def observables(self) -> dict[str, Array]:
        cmr = {"context": self.now.context, "supports": self.studied.targets @ self.now.context}
        gates = {name: value for name, value in self._gates().items() if name != "stop"}
        return cmr | gates | self.network.cmr_parameters(self.studied.person)

    def _state(self) -> Array:
        """The decoder's state, the person, and how far recall has come."""
        left, total = self.now.available.sum(), self.studied.items.sum()
        progress = [
            4 * (total - left) / total - 2,
            jnp.log1p(total - left) - 1.5,
            jnp.log1p(left) - 2,
            left == total,
        ]
        return jnp.concatenate(
            [self.now.hidden, self.studied.person, jnp.array(progress, jnp.float32)]
        )

    def _gates(self) -> dict[str, Array]:
        state, weights, size = self._state(), self.network.to_gates, len(self.now.hidden)
        raw = state[size:] @ weights[size:] + jnp.array([*GATES.values()], jnp.float32)
        if "gates" in self.parts:
            raw += (state[:size] @ weights[:size]).at[-1].multiply("stopping" in self.parts)
        else:
            raw -= (state[-4:] @ weights[-4:]).at[-1].set(0)
        rate, sensitivity, semantic, stop = raw
        values = (
            jax.nn.sigmoid(rate.clip(-6, 6)),
            jnp.exp(sensitivity.clip(-4, 3)),
            2 * semantic,
            stop,
        )
        return dict(zip(GATES, values, strict=True))

    def _pair_features(self, logs: Array, similar: Array) -> Array:
        """(L, PAIR_FEATURES) how each item stands to the recalls so far."""
        available, recent, studied = self.now.available, self.now.recent, self.studied
        recalled, codes = studied.items & ~available, jnp.arange(1, len(available) + 1)
        lags = (codes - recent[:, None]) * (recent[:, None] > 0)
        # The lag among the items that are left.
        rank = jnp.cumsum(available)
        steps = rank - jnp.where(codes == recent[0], rank, 0).sum()
        order = [
            *(lags[0] == lag for lag in NEAR_LAGS),
            jnp.sign(lags[0]),
            jnp.log1p(abs(lags[0])) - 1,
            (lags[0] > 0) & (steps == 1),
            (lags[0] < 0) & (steps == 0),
            lags[1] == 1,
            lags[1] == -1,
            jnp.log1p(abs(lags[1])) - 1,
            jnp.log1p(abs(lags[2])) - 1,
            jnp.append(False, recalled[:-1]),
            jnp.append(recalled[1:], False),
        ]
        meaning = [
            *(3 * similar),
            3 * (studied.similarity * recalled).max(axis=1),
            3 * (studied.similarity @ recalled) / recalled.sum().clip(1),
            3 * (studied.similarity * available).max(axis=1),
        ]
        same_task = (studied.tasks == studied.tasks[recent[0] - 1]) & (recent[0] > 0)
        support = (logs - jnp.where(available, logs, -20).max()).clip(-10, 10) / 2
        features = [*(x * ("order" in self.parts) for x in order), *meaning, same_task, support]
        return jnp.stack(features, axis=1, dtype=jnp.float32)

    def _at(self, now: Now) -> Self:
        return dataclasses.replace(self, now=now)
