"""Proximal policy optimisation (Schulman et al. 2017), with generalised advantage estimation."""

from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array, lax

from reinstate.models.seq2seq.layers import uniform
from reinstate.models.seq2seq.network import Decoding, Network
from reinstate.training.reward.task import Outcome, Task

CRITIC_WIDTH = 32


class Critic(eqx.Module):
    """The value of a state, from the decoder's state and the task's count of words left.

    The count makes it accurate early on. Neither it nor the critic's gradient reaches the actor.
    """

    first: Array
    second: Array

    def __init__(self, hidden: int, key: Array) -> None:
        self.first = uniform(key, hidden + 3, CRITIC_WIDTH)
        self.second = jnp.zeros(CRITIC_WIDTH, jnp.float32)

    def __call__(self, state: Decoding, left: Array) -> Array:
        length = len(state.available)
        counts = jnp.stack([left, state.responses, length]) * (4 / length)
        seen = jnp.append(lax.stop_gradient(state.hidden), counts)
        return jax.nn.relu(seen @ self.first) @ self.second


class Agent(NamedTuple):
    """The actor and its critic."""

    network: Network
    critic: Critic


class Appraisal(NamedTuple):
    """For each event: its log probability, the policy's entropy, and the value before it."""

    log_probability: Array
    entropy: Array
    value: Array


def appraise(task: Task, agent: Agent, words: Array, events: Array, left: Array) -> Appraisal:
    """What the agent makes of one recall of a list."""

    def observe(state: Decoding, event: Array) -> Appraisal:
        logs = jax.nn.log_softmax(state.logits())
        chosen = jnp.where(jnp.arange(len(logs)) == event, logs, 0).sum()
        value = agent.critic(state, left[state.responses])
        return Appraisal(chosen, -(jnp.exp(logs) * logs).sum(), value)

    return task.study(agent.network, words).follow(events, observe)


def advantages(rewards: Array, values: Array, discount: float, gae_lambda: float) -> Array:
    """A_t = Σ_k (γλ)^k δ_{t+k}, with δ_t = r_t + γV_{t+1} − V_t, along the last axis.

    Rewards and values are 0 after an episode's end.
    """
    surprises = rewards - values + discount * jnp.roll(values, -1, axis=-1).at[..., -1].set(0)
    ahead = jnp.subtract.outer(*[jnp.arange(rewards.shape[-1])] * 2)
    return surprises @ jnp.tril((discount * gae_lambda) ** ahead.clip(0))


def clipped_loss(log_ratio: Array, advantage: Array, clip: float) -> Array:
    """−min(r·A, clip(r, 1 − ε, 1 + ε)·A) for each event, with r = new / old probability."""
    # A sharp policy can move so far in one step that the ratio overflows.
    ratio = jnp.exp(jnp.minimum(log_ratio, 10))
    return -jnp.minimum(ratio * advantage, ratio.clip(1 - clip, 1 + clip) * advantage)


def losses(task: Task, new: Appraisal, old: Appraisal, outcome: Outcome) -> dict[str, Array]:
    """The actor's and critic's losses and the entropy, as means over a collection's events."""
    settings, real = task.settings, outcome.real
    advantage = advantages(outcome.reward, old.value * real, settings.discount, settings.gae_lambda)
    log_ratio = jnp.where(real, new.log_probability - old.log_probability, 0)
    by_event = {
        "actor_loss": clipped_loss(log_ratio, advantage, settings.clip),
        "critic_loss": (new.value - old.value - advantage) ** 2,
        "entropy": new.entropy,
    }
    return {name: values.mean(where=real) for name, values in by_event.items()}
