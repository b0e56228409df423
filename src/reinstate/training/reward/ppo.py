"""Proximal policy optimisation (Schulman et al. 2017), with generalised advantage estimation."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from reinstate.models.seq2seq.network import Decoding
from reinstate.training.reward.agent import Agent
from reinstate.training.reward.task import Outcome, Task

# A sharp policy can move so far in one step that the ratio of probabilities would overflow.
LARGEST_LOG_RATIO = 10


class Evaluation(NamedTuple):
    """For each event: its log probability, the policy's entropy, and the value before it."""

    log_probability: Array
    entropy: Array
    value: Array


def evaluate(task: Task, agent: Agent, words: Array, events: Array, left: Array) -> Evaluation:
    """The actor's and critic's outputs along one recall, with `left` words unrecalled at each."""

    def observe(state: Decoding, event: Array) -> Evaluation:
        log_policy = jax.nn.log_softmax(state.logits())
        # As a sum, since the gradient of an index is slow.
        log_probability = jnp.where(jnp.arange(len(log_policy)) == event, log_policy, 0).sum()
        value = agent.critic(state, left[state.responses])
        entropy = -(jnp.exp(log_policy) * log_policy).sum()
        return Evaluation(log_probability, entropy, value)

    return task.study(agent.network, words).follow(events, observe)


def advantages(rewards: Array, values: Array, discount: float, gae_lambda: float) -> Array:
    """A_t = Σ_k (γλ)^k δ_{t+k}, with δ_t = r_t + γV_{t+1} − V_t, along the last axis.

    Args:
        rewards, values: r and V, which are 0 after an episode's end.
        discount, gae_lambda: γ and λ.
    """
    next_values = jnp.roll(values, -1, axis=-1).at[..., -1].set(0)
    td_errors = rewards - values + discount * next_values
    steps = jnp.arange(rewards.shape[-1])
    steps_ahead = steps[:, None] - steps
    return td_errors @ jnp.tril((discount * gae_lambda) ** steps_ahead.clip(min=0))


def clipped_loss(log_ratio: Array, advantage: Array, clip: float) -> Array:
    """−min(r·A, clip(r, 1 − ε, 1 + ε)·A) for each event.

    Args:
        log_ratio: log r, where r is the event's new probability over its old one.
        advantage, clip: A and ε.
    """
    ratio = jnp.exp(jnp.minimum(log_ratio, LARGEST_LOG_RATIO))
    return -jnp.minimum(ratio * advantage, ratio.clip(1 - clip, 1 + clip) * advantage)


def losses(task: Task, new: Evaluation, old: Evaluation, outcome: Outcome) -> dict[str, Array]:
    """The actor's and critic's losses and the entropy, as means over the events that happened."""
    settings, happened = task.settings, outcome.happened
    old_value = old.value * happened
    advantage = advantages(outcome.reward, old_value, settings.discount, settings.gae_lambda)
    log_ratio = jnp.where(happened, new.log_probability - old.log_probability, 0)
    by_event = {
        "actor_loss": clipped_loss(log_ratio, advantage, settings.clip),
        # The critic's target is the old value plus the advantage.
        "critic_loss": (new.value - old.value - advantage) ** 2,
        "entropy": new.entropy,
    }
    return {name: values.mean(where=happened) for name, values in by_event.items()}
