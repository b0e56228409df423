"""Proximal policy optimisation (Schulman et al. 2017), with generalised advantage estimation."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from reinstate.training.reward.agent import Agent
from reinstate.training.reward.settings import RewardTraining
from reinstate.training.reward.task import Outcome, RecallTask, log_policy, of_events

# A sharp policy can move so far in one step that the ratio of probabilities would overflow.
LARGEST_LOG_RATIO = 10


class Settings(NamedTuple):
    """PPO's numbers from `RewardTraining`. As a tuple, they change without compiling again."""

    discount: float
    gae_lambda: float
    clip: float
    entropy: float
    first_entropy: float
    value_weight: float
    gradient_norm: float
    temperature_speed: float
    critic_speed: float

    @classmethod
    def of(cls, training: RewardTraining) -> "Settings":
        """Those of this training."""
        return cls(*(getattr(training, name) for name in cls._fields))


class Evaluation(NamedTuple):
    """For each event: its log probability, the policy's entropy, and the value before it.

    The first two cover only the `learned_events` that start a recall. `first_entropy` is that of
    the first response again, with no gradient for the temperature.
    """

    log_probability: Array
    entropy: Array
    value: Array
    first_entropy: Array


def learned_events(length: int, most_events: int) -> int:
    """How many events of a recall the actor learns from: 18 for a list of 14.

    Few recalls are longer, and every recall would pay for the longest. The rewards of later events
    still count, in the advantages of those before them.
    """
    return min(length + max(4, length // 4), most_events)


def evaluate(
    task: RecallTask, agent: Agent, words: Array, events: Array, outcome: Outcome
) -> Evaluation:
    """The actor's and critic's outputs along one recall."""
    learned = events[: learned_events(len(words), len(events))]
    by_outcome = log_policy(task.study(agent.network, words), learned)
    # The bonus for the first response must not raise the temperature, which would blur every later
    # response too. This factor is 1, and its gradient cancels that of the sharpness in the logits.
    log_sharpness = agent.network.log_sharpness
    factor = jnp.exp(lax.stop_gradient(log_sharpness) - log_sharpness)
    first = jax.nn.log_softmax(factor * by_outcome[0])
    value = agent.critic(outcome, task.rewards.correct)
    return Evaluation(of_events(by_outcome, learned), _entropy(by_outcome), value, _entropy(first))


def _entropy(log_probabilities: Array) -> Array:
    """−Σ p·log p, along the last axis."""
    return -(jnp.exp(log_probabilities) * log_probabilities).sum(axis=-1)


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


def loss(
    settings: Settings, new: Evaluation, old: Evaluation, outcome: Outcome
) -> tuple[Array, dict[str, Array]]:
    """The loss of a batch of recalls, and its parts as means over the events that happened."""
    old_value = old.value * outcome.happened
    advantage = advantages(outcome.reward, old_value, settings.discount, settings.gae_lambda)
    # The critic's target is the old value plus the advantage.
    critic_loss = ((new.value - old.value - advantage) ** 2).mean(where=outcome.happened)

    learned = new.log_probability.shape[1]
    happened = outcome.happened[:, :learned]
    log_ratio = jnp.where(happened, new.log_probability - old.log_probability, 0)
    actor_loss = clipped_loss(log_ratio, advantage[:, :learned], settings.clip).mean(where=happened)
    entropy = new.entropy.mean(where=happened)
    first_entropy = new.first_entropy.sum() / happened.sum()

    bonus = settings.entropy * entropy + settings.first_entropy * first_entropy
    total = actor_loss + settings.value_weight * critic_loss - bonus
    return total, {"actor_loss": actor_loss, "critic_loss": critic_loss, "entropy": entropy}
