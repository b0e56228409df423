"""The study phase: items drive context, and become associated with it."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from reinstate.models.cmr.context import direction, disrupt, drift
from reinstate.models.protocol import Params, StudyList


class Memory(NamedTuple):
    """What study leaves behind in one layer of context, which has C units.

    Attributes:
        context: (C,) the context at the start of recall.
        retrieved: (L, C) the input that recalling each item gives: Mfc's rows at unit length.
        targets: (L, C) Mcf transposed, so that the items' supports are `targets @ context`.
    """

    context: Array
    retrieved: Array
    targets: Array


class Study(NamedTuple):
    """A list to be studied. A parameter has one value, or one for each study event.

    Beside CMR's own, `params` has `own_input` and `base_learning`, which are usually 1 − γ and 1,
    and may have `shared_input`, with which an item drives every item's unit.
    """

    params: Params
    study_list: StudyList
    learn_after_drift: bool
    retrieve_at_study: bool

    def temporal(self, disruptions: Array | None) -> Memory:
        """Context has the start unit, one for each item and, if there are any, each disruption.

        Beforehand Mfc[i] is (1 − γ) on the item's own unit, and Mcf[:, i] is δ there and α on
        other items' units. Afterwards, c ← drift(c, start unit, β_start).

        Args:
            disruptions: (L + 1,) the log of the context retained before each item and recall.
        """
        params, items, length = self.params, self.study_list.items, len(self.study_list.items)
        size = length + 1 if disruptions is None else 2 * length + 2
        units = jnp.eye(size, dtype=params["own_input"].dtype)
        start, own, fresh = units[0], units[1 : length + 1], units[length + 1 :]
        first = own[items - 1] if self.study_list.has_repeats else own
        prior = self._of_item("own_input") * first
        if "shared_input" in params:
            prior += self._of_item("shared_input") * (self.study_list.recallable @ own)
            first = direction(prior)
        before_items = None if disruptions is None else (fresh[:-1], disruptions[:-1])
        context, retrieved, targets = self._layer(
            start, first, prior, params["encoding_drift_rate"], before_items
        )
        if disruptions is not None:
            context = disrupt(context, fresh[-1], disruptions[-1])
        others = own.sum(axis=0) - own
        return Memory(
            drift(context, start, params["start_drift_rate"].squeeze()),
            retrieved,
            self._each("item_support") * own + self._each("shared_support") * others + targets,
        )

    def source(self, sources: Array) -> Memory:
        """A second layer, with a start unit and one for each column of (L, K) one-hot sources."""
        first = jnp.pad(sources, ((0, 0), (1, 0))).astype(self.params["own_input"].dtype)
        start, rate = jnp.zeros_like(first[0]).at[0].set(1), self.params["source_drift_rate"]
        memory = self._layer(start, first, self._of_item("own_input") * first, rate.squeeze(), None)
        return memory._replace(targets=self._each("source_support") * memory.targets)

    def _layer(
        self, start: Array, first: Array, prior: Array, rate: Array, disruptions: tuple | None
    ) -> Memory:
        """Event t of item i: c ← drift(c, Mfc[i], β), Mfc[i] += γc, Mcf[:, i] += φ_t c.

        φ_t = 1 + φ_s·exp(−φ_d·t). `prior` is each event's row of Mfc before any learning, and
        `first` its direction, which it has even at γ = 1 where it has no length.
        """
        items, has_repeats = self.study_list.items, self.study_list.has_repeats
        restudy, serial = self.retrieve_at_study and has_repeats, jnp.arange(len(items))
        learning = self._each("learning_rate")

        def present(carry: tuple[Array, Array], event: tuple) -> tuple[tuple[Array, Array], Array]:
            (before, bound), (item, again, cue, row, rate, learning, disruption) = carry, event
            if disruption is not None:
                before = disrupt(before, *disruption)
            if restudy:
                cue = direction(jnp.where(again, row + bound[item - 1], cue))
            after = drift(before, cue, rate)
            learned = jnp.where(item > 0, after if self.learn_after_drift else before, 0)
            if restudy:
                bound = bound.at[item - 1].add(learning * learned)
            return (after, bound), learned

        def by_item(by_event: Array) -> Array:
            return jnp.zeros_like(by_event).at[items - 1].add(by_event) if has_repeats else by_event

        new = self.study_list.recallable
        events = items, (items > 0) & ~new, first, prior, rate * (items > 0), learning, disruptions
        (context, _), learned = lax.scan(present, (start, jnp.zeros_like(first)), events)
        decay = jnp.exp(-self._each("primacy_decay") * serial[:, None])
        strength = self._each("base_learning") + self._each("primacy_scale") * decay
        rows = jnp.where(new[:, None], prior + by_item(learning * learned), first)
        return Memory(context, direction(rows), by_item(strength * learned))

    def _of_item(self, name: str) -> Array:
        """(L, 1) at each study event, a parameter's value when that item was first presented."""
        values = self._each(name)
        return values[self.study_list.items - 1] if self.study_list.has_repeats else values

    def _each(self, name: str) -> Array:
        """(L, 1) a parameter's value at each study event."""
        return jnp.broadcast_to(self.params[name], self.study_list.items.shape)[:, None]
