"""Letting a model recall."""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from reinstate.data import RecallData
from reinstate.data.columns import UNIDENTIFIED
from reinstate.data.long_table import MAX_RESPONSES
from reinstate.data.read import DataLike
from reinstate.data.synthetic import in_session_order, with_recalls
from reinstate.errors import ModelError, ReinstateError, require_at_least
from reinstate.models import Model, Response, State
from reinstate.models.batching import map_lists
from reinstate.models.distributions import INVALID_OUTCOME
from reinstate.models.faults import find_invalid_number
from reinstate.models.observed import studied_words
from reinstate.models.sharing import lists_to_run, make_study_lists, take_rows
from reinstate.models.stepping import after_response, next_response, validity_rule
from reinstate.models.values import ParamsLike, bind_to_data

MAX_STUDY_EVENTS = 10**8
# The most random numbers held at once.
DRAWS_AT_ONCE = 2**23


def simulate(
    model: Model, data: DataLike, params: ParamsLike = None, *, repeats: int = 1, seed: int = 0
) -> RecallData:
    """The lists of `data` as the model studies and recalls them, `repeats` times.

    A model that remembers also goes through the earlier lists that a selection has left out.

    Args:
        params: a mapping for everyone, or a table or CSV file with a row a subject.
        repeats: how often each session is gone through, in its own order. Above 1, lists are
            renumbered, and gain `source_list` and `repetition`.
        seed: the same seed gives the same recalls.
    """
    model, data, values = bind_to_data(model, data, params)
    return simulate_values(model, data, values, repeats, seed)


def simulate_values(
    model: Model,
    data: RecallData,
    values: np.ndarray,
    repeats: int,
    seed: int,
    *,
    equal_luck: bool = False,
) -> RecallData:
    """`simulate`, given checked values as (subjects, parameters), or such a table for each repeat.

    With `equal_luck` every list gets the same random numbers, which sharpens comparisons of values.
    """
    require_at_least(1, repeats=repeats)
    require_at_least(0, seed=seed)
    history = lists_to_run(model, data)
    lists = history.data
    if lists.presented.size * repeats > MAX_STUDY_EVENTS:
        raise ReinstateError(
            f"{repeats:,} repeats of {len(lists):,} lists are past the limit of "
            f"{MAX_STUDY_EVENTS:,} study events in one simulation. Simulate fewer at a time."
        )
    most = min(model.most_recalls(lists.presented.shape[1]), MAX_RESPONSES)

    # Repeats are simulated in rounds, so that few random numbers are held at once.
    rounds = min(repeats, math.ceil(len(lists) * repeats * (most + 1) / DRAWS_AT_ONCE))
    values_by_round = list(values) if values.ndim == 3 else [values] * rounds
    shape = (len(lists), math.ceil(repeats / len(values_by_round)), most + 1)
    random, parts = np.random.default_rng(seed), []
    for round_values in values_by_round:
        draws = random.random(shape[1:] if equal_luck else shape)
        parts.append(
            map_lists(model, _recall, history, round_values, np.broadcast_to(draws, shape))
        )
    outcomes, times = jax.tree.map(lambda *rows: np.concatenate(rows, axis=1)[:, :repeats], *parts)
    _require_valid(model, lists, values_by_round, outcomes)
    _require_finished(model, lists, outcomes)

    recalls, intrusions = _as_item_codes(model, lists, outcomes)
    source = f"{data.source} as simulated by {model.name}"
    given = model.given_at_recall(lists, most)
    simulated = with_recalls(lists, recalls, source, intrusions, given, times)
    if len(lists) == len(data):
        return simulated
    origin, _ = in_session_order(lists, repeats)
    return simulated.select(np.isin(origin, history.chosen))


class _Recalling(NamedTuple):
    """The course of one recall: the state, whether it goes on, and the seconds since it began."""

    state: State
    going: Array
    elapsed: Array | None


def _recall(model: Model, length: int, state: State, draws: Array) -> tuple[State, Any]:
    """The `Walk` that turns each uniform draw into a response.

    Its results are the outcomes and, if the model predicts times, the milliseconds of each.
    """
    start = _Recalling(state, jnp.array(True), jnp.zeros(()) if model.predicted.times else None)

    def step(recalling: _Recalling, draw: Array) -> tuple[_Recalling, Any]:
        return _respond(model, length, recalling, draw)

    if not model.predicted.errors:
        end, results = lax.scan(step, start, draws)
        return end.state, results

    # With errors most draws are never needed, and each costs the whole pool, so we leave early.
    def goes_on(loop: tuple) -> Array:
        output, recalling, _ = loop
        return recalling.going & (output < len(draws))

    def add_response(loop: tuple) -> tuple:
        output, recalling, results = loop
        recalling, result = step(recalling, draws[output])
        results = jax.tree.map(lambda row, value: row.at[output].set(value), results, result)
        return output + 1, recalling, results

    no_times = jnp.zeros(len(draws)) if model.predicted.times else None
    no_results = (jnp.zeros(len(draws), jnp.int32), no_times)
    _, end, results = lax.while_loop(goes_on, add_response, (0, start, no_results))
    return end.state, results


def _respond(
    model: Model, length: int, recalling: _Recalling, draw: Array
) -> tuple[_Recalling, Any]:
    """The course of recall after one more response, and that response's outcome and time."""
    state, going, elapsed = recalling
    deadline = model.predicted.deadline
    time_left = None if elapsed is None or deadline is None else deadline - elapsed
    response = next_response(model, length, state, time_left).from_uniform(draw)

    valid = (response.outcome >= 0) & (response.outcome < model.outcome_count(length))
    milliseconds = None
    if elapsed is not None:
        if response.time is None:
            raise ModelError(f"{model.name} predicts times, so its responses need a time.")
        valid &= (response.outcome == 0) | (jnp.isfinite(response.time) & (response.time >= 0))
        elapsed = elapsed + response.time
        milliseconds = 1000 * elapsed
    outcome = jnp.where(going, jnp.where(valid, response.outcome, INVALID_OUTCOME), 0)
    state = after_response(model, state, Response(outcome, response.time))
    stored = outcome.astype(jnp.int32 if model.predicted.errors else jnp.int16)
    return _Recalling(state, outcome > 0, elapsed), (stored, milliseconds)


def _require_valid(
    model: Model, data: RecallData, values_by_round: list[np.ndarray], outcomes: np.ndarray
) -> None:
    """Refuse (lists, repeats, events) outcomes in which a recall failed, and say why if we can."""
    failed = (outcomes == INVALID_OUTCOME).any(axis=2)
    if not failed.any():
        return
    index, repeat = np.argwhere(failed)[0]
    repeats_in_a_round = math.ceil(failed.shape[1] / len(values_by_round))
    values = values_by_round[repeat // repeats_in_a_round][data.subject_index[index]]
    cause = find_invalid_number(model, values, take_rows(make_study_lists(model, data), index))
    cause = cause or f"its {validity_rule(model)}."
    raise ModelError(f"On {data.describe_list(int(index))}, {model.name} failed: {cause}")


def _require_finished(model: Model, data: RecallData, outcomes: np.ndarray) -> None:
    """Refuse (lists, repeats, events) outcomes in which a recall never stopped."""
    unfinished = outcomes[:, :, -1].any(axis=1)
    if unfinished.any():
        raise ModelError(
            f"On {data.describe_list(int(unfinished.argmax()))}, {model.name} had not stopped "
            f"after {outcomes.shape[2] - 1} recalls. Raise its probability of stopping, or keep it "
            "from repeating."
        )


def _as_item_codes(
    model: Model, data: RecallData, outcomes: np.ndarray
) -> tuple[np.ndarray, tuple[str, ...]]:
    """Outcomes as `with_recalls` takes them, and the words of the codes past the lists' length."""
    if not model.predicted.errors:
        return outcomes, model.intrusions
    longest = np.count_nonzero(outcomes.any(axis=(0, 1)))
    outcomes = outcomes[:, :, : longest + 1]
    words, length = studied_words(model, data), data.presented.shape[1]
    codes = np.where(outcomes > 0, length + outcomes, 0)
    for position in range(length):
        is_this_word = outcomes == words[:, position, None, None]
        codes = np.where(is_this_word, data.presented[:, position, None, None], codes)
    return codes, (*model.predicted.pool, UNIDENTIFIED)
