"""Letting a model recall."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from reinstate.data import RecallData
from reinstate.data.long_table import MAX_RESPONSES
from reinstate.data.read import DataLike
from reinstate.data.synthetic import with_recalls
from reinstate.errors import ModelError, ReinstateError, require_at_least
from reinstate.models import Model, State
from reinstate.models.sharing import NO_DISTRIBUTION, map_lists, outcome_count, probabilities_of
from reinstate.models.values import ParamsLike, bind_to_data

MAX_STUDY_EVENTS = 10**8
# The most random numbers held at once.
DRAWS_AT_ONCE = 2**23
NOT_PROBABILITIES = -1


def drawn_event(probabilities: Array, draw: Array) -> Array:
    """The first possible event past a uniform draw. Rounding can never pick an impossible one."""
    cumulative = lax.associative_scan(jnp.add, probabilities)
    event = jnp.argmax((cumulative > draw * cumulative[-1]) & (probabilities > 0))
    return jnp.where(jnp.isnan(cumulative[-1]), NOT_PROBABILITIES, event)


@dataclass(frozen=True)
class _Recall:
    """Events from (repeats, events) uniform draws, among this many outcomes."""

    outcomes: int

    def __call__(self, state: State, draws: Array) -> Array:
        def step(carry: tuple[State, Array], draw: Array) -> tuple[tuple[State, Array], Array]:
            state, going = carry
            probabilities = probabilities_of(state, self.outcomes)
            event = jnp.where(going, drawn_event(probabilities, draw), 0)
            return (state.retrieve(event.clip(1).astype(jnp.int32)), event > 0), event.astype(
                jnp.int16
            )

        return jax.vmap(lambda draws: lax.scan(step, (state, jnp.array(True)), draws)[1])(draws)


def simulate(
    model: Model, data: DataLike, params: ParamsLike = None, *, repeats: int = 1, seed: int = 0
) -> RecallData:
    """Let the model study each list of `data` and recall it, `repeats` times.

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
    """`simulate`, given a row of checked values for each subject, or such for each repeat.

    With `equal_luck` every list gets the same random numbers, which sharpens comparisons of values.
    """
    require_at_least(1, repeats=repeats)
    require_at_least(0, seed=seed)
    if data.presented.size * repeats > MAX_STUDY_EVENTS:
        raise ReinstateError(
            f"{repeats:,} repeats of {len(data):,} lists are past the limit of "
            f"{MAX_STUDY_EVENTS:,} study events in one simulation. Simulate fewer at a time."
        )
    length = data.presented.shape[1]
    most = min(model.most_recalls(length), MAX_RESPONSES)
    recall = _Recall(outcome_count(model, length))
    rounds = min(repeats, -(-len(data) * repeats * (most + 1) // DRAWS_AT_ONCE))
    by_round = values if values.ndim == 3 else [values] * rounds
    random, shape = np.random.default_rng(seed), (len(data), -(-repeats // len(by_round)), most + 1)
    draws = (np.broadcast_to(random.random(shape[equal_luck:]), shape) for _ in by_round)
    parts = [map_lists(model, recall, data, *each) for each in zip(by_round, draws, strict=True)]
    recalls = np.concatenate(parts, axis=1)[:, :repeats]
    _check(model, data, recalls)
    source = f"{data.source} as simulated by {model.name}"
    return with_recalls(data, recalls, source, model.intrusions, model.given_at_recall(data, most))


def _check(model: Model, data: RecallData, recalls: np.ndarray) -> None:
    problems = {
        f"failed: its {NO_DISTRIBUTION}": ((recalls == NOT_PROBABILITIES).any(axis=(1, 2))),
        f"had not stopped after {recalls.shape[2] - 1} recalls. Raise its probability of stopping, "
        "or keep it from repeating": recalls[:, :, -1].any(axis=1),
    }
    for problem, lists in problems.items():
        if lists.any():
            raise ModelError(f"On {data.describe_list(lists.argmax())}, {model.name} {problem}.")
