"""The study phase: items drive context, and become associated with it."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from reinstate.models.cmr.context import direction, disrupt, drift
from reinstate.models.cmr.numbers import LayerNumbers, Rules
from reinstate.models.protocol import StudyList


class Memory(NamedTuple):
    """What study leaves behind in one layer of context, which has C units.

    Attributes:
        context: (C,) the present context.
        retrieved: (L, C) the input that recalling each item gives: Mfc's rows at unit length.
        lengths: (L,) the lengths of Mfc's rows.
        targets: (L, C) Mcf transposed, so that the items' supports are `targets @ context`.
    """

    context: Array
    retrieved: Array
    lengths: Array
    targets: Array


def study_temporal(numbers: LayerNumbers, study_list: StudyList, rules: Rules) -> Memory:
    """Study in temporal context, in which each item has a unit of its own."""
    units = jnp.eye(len(study_list.items), dtype=bool)
    if study_list.has_repeats:
        units = units[study_list.items - 1]
    return study_layer(numbers, units, study_list, rules)


def study_layer(numbers: LayerNumbers, units: Array, study_list: StudyList, rules: Rules) -> Memory:
    """Study in one layer of context, whose (L, U) one-hot `units` are what each event presents.

    Context has a start unit, the U units and, if anything disrupts it, a unit for each disruption.
    At first Mfc[i] is 1 − γ on item i's unit, and Mcf[:, i] is δ there and α on the other units.

    Study event t, of item i:  c ← drift(c, Mfc[i], β);  Mfc[i] += γc;  Mcf[:, i] += φ_t·c.
    Before recall:             c ← drift(c, start unit, β_start).
    """
    items, (length, unit_count) = study_list.items, units.shape
    is_event, is_first = items > 0, study_list.recallable
    disrupted = numbers.retention is not None or numbers.delay_retention is not None
    basis = jnp.eye(1 + unit_count + (length + 1) * disrupted, dtype=numbers.mcf_learning.dtype)
    start, fresh = basis[0], basis[1 + unit_count :]
    own_unit = units @ basis[1 : 1 + unit_count]
    all_units = (is_first @ own_unit).clip(max=1)

    def at_event(values: Array) -> Array:
        return jnp.broadcast_to(values, length)[:, None]

    def at_first_presentation(values: Array) -> Array:
        return at_event(values)[items - 1] if study_list.has_repeats else at_event(values)

    def summed_by_item(rows: Array) -> Array:
        return jnp.zeros_like(rows).at[items - 1].add(rows) if study_list.has_repeats else rows

    # An item that has not been learned still has a direction, even at γ = 1.
    prior_mfc, first_input = at_first_presentation(numbers.own_input) * own_unit, own_unit
    if numbers.shared_input is not None:
        prior_mfc += at_first_presentation(numbers.shared_input) * all_units
        first_input = direction(prior_mfc)
    retention = None
    if numbers.retention is not None:
        retention = jnp.where(is_event, numbers.retention, 1)
    events = _Events(
        item=items,
        again=is_event & ~is_first,
        first_input=first_input,
        prior_mfc=prior_mfc,
        drift_rate=numbers.drift_rate * is_event,
        mfc_learning=at_event(numbers.mfc_learning),
        retention=retention,
        fresh_unit=None if retention is None else fresh[:-1],
    )
    context, learned = _present(start, events, rules, study_list.has_repeats)

    if numbers.delay_retention is not None:
        context = disrupt(context, fresh[-1], numbers.delay_retention)
    context = drift(context, start, numbers.start_drift_rate)
    mfc = prior_mfc + summed_by_item(events.mfc_learning * learned)
    # Rows that are of no item are never used, but must not be zero.
    mfc = jnp.where(is_first[:, None], mfc, first_input)
    mcf = at_event(numbers.item_support) * own_unit
    mcf += at_event(numbers.shared_support) * (all_units - own_unit)
    mcf += summed_by_item(at_event(numbers.mcf_learning) * learned)
    return Memory(context, direction(mfc), jnp.linalg.norm(mfc, axis=1), mcf)


class _Events(NamedTuple):
    """A row for each study event. `again` says whether its item has been presented before."""

    item: Array
    again: Array
    first_input: Array
    prior_mfc: Array
    drift_rate: Array
    mfc_learning: Array
    retention: Array | None
    fresh_unit: Array | None


def _present(start: Array, events: _Events, rules: Rules, has_repeats: bool) -> tuple[Array, Array]:
    """The context after the last event, and (L, C) the context that each event learned."""
    retrieves = rules.retrieve_at_study and has_repeats

    def step(state: tuple[Array, Array], event: _Events) -> tuple[tuple[Array, Array], Array]:
        before, learned_mfc = state
        if event.retention is not None and event.fresh_unit is not None:
            before = disrupt(before, event.fresh_unit, event.retention)
        unit_input = event.first_input
        if retrieves:
            row = event.prior_mfc + learned_mfc[event.item - 1]
            unit_input = direction(jnp.where(event.again, row, unit_input))
        after = drift(before, unit_input, event.drift_rate)
        learned = jnp.where(event.item > 0, after if rules.learn_after_drift else before, 0)
        if retrieves:
            learned_mfc = learned_mfc.at[event.item - 1].add(event.mfc_learning * learned)
        return (after, learned_mfc), learned

    (context, _), learned = lax.scan(step, (start, jnp.zeros_like(events.first_input)), events)
    return context, learned
