"""The study phase: items drive context, and become associated with it."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from reinstate.models.cmr.context import direction, drift
from reinstate.models.protocol import Params, StudyList


class Memory(NamedTuple):
    """What study leaves behind. Context has L + 1 units: the start unit, then one an item.

    Attributes:
        context: (L + 1,) the context at the start of recall.
        retrieved: (L, L + 1) the input that recalling each item gives: Mfc's rows at unit length.
        targets: (L, L + 1) Mcf transposed, so that the items' supports are `targets @ context`.
    """

    context: Array
    retrieved: Array
    targets: Array


def study(
    params: Params, study_list: StudyList, *, learn_after_drift: bool, retrieve_at_study: bool
) -> Memory:
    """Study event t of item i: c ← drift(c, Mfc[i], β_enc), Mfc[i] += γc, Mcf[:, i] += φ_t c.

    φ_t = 1 + φ_s·exp(−φ_d·t). Beforehand Mfc[i] is (1 − γ) on the item's own unit, and Mcf[:, i]
    is δ there and α on other items' units. Afterwards, c ← drift(c, start unit, β_start).
    """
    rate, learning = params["encoding_drift_rate"], params["learning_rate"]
    length, restudy = len(study_list.items), retrieve_at_study and study_list.has_repeats
    units = jnp.eye(length + 1, dtype=rate.dtype)
    start, own = units[0], units[1:]

    def retrieved(own: Array, bound: Array) -> Array:
        """Mfc's rows at unit length, given the sum of the contexts that each has been bound to."""
        rows = (1 - learning) * own + learning * bound
        # Before any learning a row points at its own unit, even at γ = 1 where it has no length.
        return direction(jnp.where(bound.any(axis=-1, keepdims=True), rows, own))

    def present(carry: tuple[Array, Array], item: Array) -> tuple[tuple[Array, Array], Array]:
        before, bound = carry
        cue = (jnp.arange(length + 1) == item).astype(rate.dtype)
        if restudy:
            cue = retrieved(cue, bound[item - 1])
        after = drift(before, cue, jnp.where(item > 0, rate, 0))
        learned = jnp.where(item > 0, after if learn_after_drift else before, 0)
        if restudy:
            bound = bound.at[item - 1].add(learned)
        return (after, bound), learned

    def by_item(by_event: Array) -> Array:
        if not study_list.has_repeats:
            return by_event
        return jnp.zeros_like(by_event).at[study_list.items - 1].add(by_event)

    (context, _), learned = lax.scan(present, (start, jnp.zeros_like(own)), study_list.items)
    primacy = 1 + params["primacy_scale"] * jnp.exp(-params["primacy_decay"] * jnp.arange(length))
    prior = params["item_support"] * own + params["shared_support"] * (1 - start - own)
    return Memory(
        context=drift(context, start, params["start_drift_rate"]),
        retrieved=retrieved(own, by_item(learned)),
        targets=prior + by_item(primacy[:, None] * learned),
    )
