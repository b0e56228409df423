"""Taking a model through the study and recall of lists, inside JAX.

Likelihood, simulation and traces each supply a `Walk`, which goes through the recall of one list.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from reinstate.errors import ModelError
from reinstate.models.distributions import Categorical, Distribution, Response
from reinstate.models.observed import STOP_TIME, Observed
from reinstate.models.protocol import Model, Params, State, StudyList

# Given the model, the lists' padded length, the state after study and one sequence's inputs, it
# returns the state at the stop and its results. It must be hashable, since it is compiled.
Walk = Callable[[Model, int, State, Any], tuple[State, Any]]


@dataclass(frozen=True)
class Follow:
    """The `Walk` that follows observed responses.

    Attributes:
        read: what to keep of each event, from the state before it, the distribution that this
            state gives, and the response that came.
    """

    read: Callable[[State, Distribution, Response], Any]

    def __call__(
        self, model: Model, length: int, state: State, observed: Observed
    ) -> tuple[State, Any]:
        def step(state: State, event: Any) -> tuple[State, Any]:
            response = Response(event.outcomes.astype(jnp.int32), event.times)
            distribution = next_response(model, length, state, event.time_left)
            return after_response(model, state, response), self.read(state, distribution, response)

        return lax.scan(step, state, observed)


def next_response(model: Model, length: int, state: State, time_left: Array | None) -> Distribution:
    """The state's distribution of the next response, over the events that the model predicts."""
    distribution, owner = state.response(), type(state).__name__
    if not isinstance(distribution, Distribution):
        raise ModelError(f"{owner}.response must return a reinstate.Distribution.")
    probabilities, count = distribution.outcome_probabilities(), model.outcome_count(length)
    if probabilities is not None and probabilities.shape != (count,):
        others = "each item's"
        if model.predicted.errors:
            others = "each pool word's, then one for all other words"
        raise ModelError(
            f"{owner}'s outcome probabilities must be {count} numbers: the stop's, then {others}. "
            f"It gave the shape {probabilities.shape}."
        )

    if model.predicted.times and not distribution.TIMED:
        raise ModelError(
            f"{model.name} predicts times, so {owner}.response must return a timed distribution, "
            "such as LogNormalTimes."
        )
    if distribution.TIMED and not model.predicted.times:
        if probabilities is None:
            raise ModelError(
                f"{type(distribution).__name__} gives outcomes only with their times. Make "
                f"{model.name} a RecordModel whose events include times."
            )
        return Categorical(probabilities)
    if time_left is None:
        return distribution
    return distribution.with_time_left(time_left)


def after_response(model: Model, state: State, response: Response) -> State:
    """The state after a response. For the stop and for padding, a valid recall stands in."""
    recalled = response.outcome > 0
    time = None if response.time is None else jnp.where(recalled, response.time, STOP_TIME)
    after = state.observe(Response(response.outcome.clip(1).astype(jnp.int32), time))
    if not model.remembers:
        # Nothing after the stop is used.
        return after

    def keep_at_stop(new: Array, old: Array) -> Array:
        # What no response changes may be large, and is not copied.
        return old if new is old else jnp.where(recalled, new, old)

    return jax.tree.map(keep_at_stop, after, state)


def run_cell(model: Model, walk: Walk, values: Array, study_lists: StudyList, inputs: Any) -> Any:
    """The walk's results for a cell's lists. Inputs and results begin with (lists, sequences).

    Args:
        values: one value for each parameter, in the model's order.
        study_lists: the one list that they all study or, for a model that remembers, each list of
            their session along a leading axis.
    """
    params = dict(zip(model.parameter_names, values, strict=True))
    length = study_lists.items.shape[-1]
    if model.remembers:

        def of_session(inputs: Any) -> Any:
            return _run_session(model, walk, params, study_lists, inputs)

        return jax.vmap(of_session, in_axes=1, out_axes=1)(inputs)

    state = _study(model, params, study_lists)

    def of_sequence(inputs: Any) -> Any:
        return walk(model, length, state, inputs)[1]

    return jax.vmap(jax.vmap(of_sequence))(inputs)


def _run_session(
    model: Model, walk: Walk, params: Params, study_lists: StudyList, inputs: Any
) -> Any:
    """The walk's results for each list in turn, with memory carried from one to the next."""
    length = study_lists.items.shape[-1]
    first_list = jax.tree.map(lambda rows: rows[0], study_lists)

    def one_list(memory: Any, this_list: tuple[StudyList, Any]) -> tuple[Any, Any]:
        study_list, inputs = this_list
        state = _study(model, params, replace(study_list, memory=memory))
        state, results = walk(model, length, state, inputs)
        carried = state.finish()
        if _shapes(carried) != _shapes(memory):
            raise ModelError(
                f"{type(state).__name__}.finish must return the same shapes and types as "
                f"{type(model).__name__}.init. It gave {_shapes(carried)}, not {_shapes(memory)}."
            )
        return carried, results

    # A gradient runs each list again, so that it need not store every event of the session.
    step = jax.checkpoint(one_list, prevent_cse=False)
    return lax.scan(step, model.init(params, first_list), (study_lists, inputs))[1]


def _study(model: Model, params: Params, study_list: StudyList) -> State:
    state = model.study(dict(params), study_list)
    if not isinstance(state, State):
        raise ModelError(f"{type(model).__name__}.study must return a reinstate.State.")
    return state


def _shapes(tree: Any) -> Any:
    """The tree with each array replaced by text such as `float64[16]`."""
    return jax.tree.map(lambda array: f"{jnp.result_type(array)}{list(jnp.shape(array))}", tree)


def validity_rule(model: Model) -> str:
    """What a model's distributions must keep to, for a message that begins "A model's"."""
    rule = "outcome probabilities must be numbers from 0 to 1 that sum to 1"
    if model.predicted.times:
        return f"{rule}, and its times and their parameters must be positive"
    return rule
