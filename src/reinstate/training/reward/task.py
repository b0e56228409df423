"""Free recall as a task: random lists, an agent that recalls them, and its rewards."""

import dataclasses
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from reinstate.models import StudyList
from reinstate.models.distributions import drawn_event
from reinstate.models.seq2seq.inverse import InverseEmbedding
from reinstate.models.seq2seq.network import Decoding, Network, Wiring
from reinstate.training.reward.settings import RewardTraining


class Task(eqx.Module):
    """All that training leaves as it is. A list is given as row numbers of `vectors`."""

    vectors: Array
    inverse: InverseEmbedding | None
    wiring: Wiring = eqx.field(static=True)
    settings: RewardTraining = eqx.field(static=True)

    def study(self, network: Network, words: Array) -> Decoding:
        """The network at the start of recall, with gradients cut where the settings say."""
        if self.settings.temperature:
            sharpness = lax.stop_gradient(network.log_sharpness)
            network = eqx.tree_at(lambda each: each.log_sharpness, network, sharpness)
        features = {"vectors": self.vectors[words], "subject": jnp.int32(0), "entries": words + 1}
        study_list = StudyList(jnp.arange(1, len(words) + 1), features, has_repeats=False)
        state = network.encode(self.wiring, self.inverse, study_list)
        if self.settings.key_gradient:
            return state
        return dataclasses.replace(state, table=lax.stop_gradient(state.table))


class Outcome(NamedTuple):
    """The reward for each event of a padded recall.

    Attributes:
        happened: true for the responses and the stop after them, and false for padding.
        left: how many of the list's words were unrecalled before it.
    """

    happened: Array
    left: Array
    reward: Array


def random_lists(
    count: int, length: int, pool_size: int, random: np.random.Generator
) -> np.ndarray:
    """(count, length) words of the pool, none twice in a list."""
    lists = [random.choice(pool_size, length, replace=False) for _ in range(count)]
    return np.array(lists, dtype=np.int32)


class Recalling(NamedTuple):
    """A batch of recalls under way. Column 0 of `events` is a placeholder that starts each."""

    output: int
    states: Decoding
    events: Array


def recall(task: Task, network: Network, lists: Array, draws: Array) -> Array:
    """(lists, events) sampled from as many uniform draws. The agent's own stop, 0, ends each."""
    # One loop serves all lists: a loop for each, batched, would give each a copy of the weights.
    # So every array of the state has an axis of lists, except for the weights.
    axes = jax.tree.map(lambda _: 0, jax.eval_shape(task.study, network, lists[0]))
    axes = dataclasses.replace(axes, network=None, inverse=None)
    study = jax.vmap(task.study, in_axes=(None, 0), out_axes=axes)
    probabilities = jax.vmap(Decoding.outcome_probabilities, in_axes=(axes,))
    retrieve = jax.vmap(Decoding.retrieve, in_axes=(axes, 0), out_axes=axes)

    def any_unfinished(now: Recalling) -> Array:
        return (now.output < draws.shape[1]) & (now.events[:, now.output] > 0).any()

    def respond(now: Recalling) -> Recalling:
        event = jax.vmap(drawn_event)(probabilities(now.states), draws[:, now.output])
        unfinished = now.events[:, now.output] > 0
        event = jnp.where(unfinished, event, 0).astype(now.events.dtype)
        states = retrieve(now.states, event.clip(min=1))
        return Recalling(now.output + 1, states, now.events.at[:, now.output + 1].set(event))

    events = jnp.zeros((len(lists), draws.shape[1] + 1), jnp.int32).at[:, 0].set(1)
    end = lax.while_loop(any_unfinished, respond, Recalling(0, study(network, lists), events))
    return end.events[:, 1:]


def judge(events: Array, settings: RewardTraining) -> Outcome:
    """The outcome of one recall. Codes past the list's length are intrusions."""
    names_item = events[:, None] == jnp.arange(1, settings.length + 1)
    times_named = jnp.cumsum(names_item, axis=0)
    is_correct = (names_item & (times_named == 1)).any(axis=1)
    is_intrusion = events > settings.length
    is_repeat = (events > 0) & ~is_correct & ~is_intrusion
    left = settings.length - jnp.cumsum(is_correct) + is_correct
    reward = jnp.select(
        [is_correct, is_intrusion, is_repeat],
        [settings.correct, settings.intrusion, settings.repeat],
        default=settings.missed * left,
    )
    happened = jnp.append(True, events[:-1] > 0)
    return Outcome(happened, left, jnp.where(happened, reward, 0))
