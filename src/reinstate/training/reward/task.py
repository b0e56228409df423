"""Free recall as a task: random lists, an agent that recalls them, and its rewards."""

import dataclasses
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from reinstate.models import StudyList
from reinstate.models.seq2seq.inverse import InverseEmbedding
from reinstate.models.seq2seq.network import Decoding, Network, Wiring
from reinstate.simulation.sampling import drawn_event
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
    """What each event of a padded recall came to.

    Attributes:
        real: whether it took place: the responses did, and the stop after them.
        left: how many of the list's words were unrecalled before it.
    """

    real: Array
    left: Array
    reward: Array


def random_lists(count: int, length: int, pool: int, random: np.random.Generator) -> np.ndarray:
    """(count, length) words of the pool, none twice in a list."""
    lists = [random.choice(pool, length, replace=False) for _ in range(count)]
    return np.array(lists, dtype=np.int32)


def recall(task: Task, network: Network, lists: Array, draws: Array) -> Array:
    """(lists, events) sampled from as many uniform draws. The agent's own stop, 0, ends each."""

    def step(carry: tuple[int, Decoding, Array]) -> tuple[int, Decoding, Array]:
        output, states, events = carry
        probabilities = jax.vmap(Decoding.outcome_probabilities, (axes,))(states)
        event = jax.vmap(drawn_event)(probabilities, draws[:, output])
        event = jnp.where(events[:, output] > 0, event, 0).astype(events.dtype)
        states = jax.vmap(Decoding.retrieve, (axes, 0), axes)(states, event.clip(1))
        return output + 1, states, events.at[:, output + 1].set(event)

    def going(carry: tuple[int, Decoding, Array]) -> Array:
        output, _, events = carry
        return (output < draws.shape[1]) & (events[:, output] > 0).any()

    # One loop for all lists: a loop for each, batched, would give each a copy of the weights.
    axes = jax.tree.map(lambda _: 0, jax.eval_shape(task.study, network, lists[0]))
    axes = dataclasses.replace(axes, network=None, inverse=None)
    states = jax.vmap(task.study, (None, 0), axes)(network, lists)
    events = jnp.zeros((len(lists), draws.shape[1] + 1), jnp.int32).at[:, 0].set(1)
    return lax.while_loop(going, step, (0, states, events))[2][:, 1:]


def judge(events: Array, settings: RewardTraining) -> Outcome:
    """The outcome of one recall. Codes past the list's length are intrusions."""
    named = events[:, None] == jnp.arange(1, settings.length + 1)
    new = (named & (jnp.cumsum(named, axis=0) == 1)).any(axis=1)
    left = settings.length - jnp.cumsum(new) + new
    real = jnp.append(True, events[:-1] > 0)
    reward = jnp.select(
        [new, events > settings.length, events > 0],
        [settings.correct, settings.intrusion, settings.repeat],
        settings.missed * left,
    )
    return Outcome(real, left, reward * real)
