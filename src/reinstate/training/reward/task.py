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

# In a list of row numbers of the words' vectors, this pads a list that is shorter than others.
NO_WORD = -1


class Rewards(NamedTuple):
    """The rewards that `RewardTraining` describes."""

    correct: float
    intrusion: float
    repeat: float
    missed: float


class RecallTask(eqx.Module):
    """All that training leaves as it is. A list is given as row numbers of `vectors`.

    Attributes:
        fixed_temperature, key_gradient: which of retrieval's gradients are cut.
    """

    vectors: Array
    inverse: InverseEmbedding | None
    rewards: Rewards
    fixed_temperature: bool
    key_gradient: bool
    wiring: Wiring = eqx.field(static=True)

    def __init__(
        self,
        vectors: np.ndarray,
        inverse: InverseEmbedding | None,
        wiring: Wiring,
        settings: RewardTraining,
    ) -> None:
        self.vectors = jnp.asarray(vectors)
        self.inverse = inverse
        self.rewards = Rewards(
            settings.correct, settings.intrusion, settings.repeat, settings.missed
        )
        self.fixed_temperature = settings.temperature > 0
        self.key_gradient = settings.key_gradient
        self.wiring = wiring

    def study(self, network: Network, words: Array) -> Decoding:
        """The network at the start of recall, with gradients cut where the settings say."""
        sharpness = network.log_sharpness
        sharpness = jnp.where(self.fixed_temperature, lax.stop_gradient(sharpness), sharpness)
        network = eqx.tree_at(lambda each: each.log_sharpness, network, sharpness)
        items = jnp.where(words == NO_WORD, 0, jnp.arange(1, len(words) + 1))
        features = {"vectors": self.vectors[words], "subject": jnp.int32(0), "entries": words + 1}
        study_list = StudyList(items, features, has_repeats=False)
        state = network.encode(self.wiring, self.inverse, study_list)
        table = jnp.where(self.key_gradient, state.table, lax.stop_gradient(state.table))
        return dataclasses.replace(state, table=table)


def log_policy(state: Decoding, events: Array) -> Array:
    """(events, outcomes) the log probability of each outcome, after the earlier `events`."""
    return state.follow(events, lambda now, _event: jax.nn.log_softmax(now.logits()))


def of_events(by_outcome: Array, events: Array) -> Array:
    """Each event's own log probability, from a row for each event with those of all outcomes."""
    # As a sum, since the gradient of an index is slow.
    is_event = jnp.arange(by_outcome.shape[-1]) == events[..., None]
    return jnp.where(is_event, by_outcome, 0).sum(axis=-1)


def happened(events: Array) -> Array:
    """For one padded recall: true for the responses and the stop after them."""
    return jnp.append(True, events[:-1] > 0)


class Outcome(NamedTuple):
    """The reward for each event of a padded recall, and how the recall stood before it.

    Attributes:
        happened: true for the responses and the stop after them, and false for padding.
        left: how many of the list's words were unrecalled.
        recalled: (events, serial positions) whether each word had been recalled.
        latest: (events, serial positions) whether each word was the response just before.
    """

    happened: Array
    reward: Array
    left: Array
    recalled: Array
    latest: Array


def random_lists(
    count: int, length: int, pool_size: int, random: np.random.Generator
) -> np.ndarray:
    """(count, length) words of the pool, none twice in a list."""
    lists = random.integers(pool_size, size=(count, length), dtype=np.int32)
    # Drawing without replacement is slow, so it is kept for the lists that need it.
    has_a_word_twice = (np.diff(np.sort(lists), axis=1) == 0).any(axis=1)
    for row in np.flatnonzero(has_a_word_twice):
        lists[row] = random.choice(pool_size, length, replace=False)
    return lists


class Recalling(NamedTuple):
    """A batch of recalls under way. Column 0 of `events` is a placeholder that starts each."""

    output: int
    states: Decoding
    events: Array


def recall(task: RecallTask, network: Network, lists: Array, draws: Array) -> Array:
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


def judge(events: Array, length: int, rewards: Rewards) -> Outcome:
    """The outcome of one recall. Codes past the list's length are intrusions."""
    names_item = events[:, None] == jnp.arange(1, length + 1)
    latest = jnp.vstack([jnp.zeros(length, bool), names_item[:-1]])
    recalled = jnp.cumsum(latest, axis=0) > 0
    left = length - recalled.sum(axis=1)
    is_correct = (names_item & ~recalled).any(axis=1)
    is_repeat = (names_item & recalled).any(axis=1)
    reward = jnp.select(
        [is_correct, is_repeat, events > length],
        [rewards.correct, rewards.repeat, rewards.intrusion],
        default=rewards.missed * left,
    )
    is_real = happened(events)
    return Outcome(is_real, jnp.where(is_real, reward, 0), left, recalled, latest)
