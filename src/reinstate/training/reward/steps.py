"""Many steps of training, compiled as one loop."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array, lax

from reinstate.training.reward import ppo
from reinstate.training.reward.ppo import Agent, Appraisal
from reinstate.training.reward.pretraining import list_loss
from reinstate.training.reward.task import Task, judge, recall

ADAM = optax.scale_by_adam()

Measures = dict[str, Array]


class Learner(NamedTuple):
    """An agent, with Adam's moments."""

    agent: Agent
    moments: Any

    def descend(self, gradient: Agent, rate: Array | float) -> "Learner":
        """One step of Adam."""
        updates, moments = ADAM.update(gradient, self.moments)
        return Learner(jax.tree.map(lambda w, u: w - rate * u, self.agent, updates), moments)


def fresh_learner(agent: Agent) -> Learner:
    """With no memory of earlier gradients."""
    return Learner(agent, ADAM.init(agent))


@jax.jit
def pretrain(task: Task, learner: Learner, count: int, lists: Array) -> tuple[Learner, Measures]:
    """A step on each of the first `count` of (steps, batch, length) lists."""

    def step(learner: Learner, index: Array) -> tuple[Learner, Measures]:
        def loss(agent: Agent) -> Array:
            return jax.vmap(list_loss, (None, None, 0))(task, agent.network, lists[index]).mean()

        value, gradient = jax.value_and_grad(loss)(learner.agent)
        return learner.descend(gradient, task.settings.pretrain_rate), {"pretraining_loss": value}

    return _repeat(step, learner, count, ["pretraining_loss"])


@jax.jit
def reinforce(
    task: Task, learner: Learner, count: int, lists: Array, draws: Array, rates: Array
) -> tuple[Learner, Measures]:
    """`count` iterations of PPO: each recalls its lists by its draws, and learns at its rate."""

    def step(learner: Learner, index: Array) -> tuple[Learner, Measures]:
        events = recall(task, learner.agent.network, lists[index], draws[index])

        def learn(width: int) -> Callable[[], tuple[Learner, Measures]]:
            return lambda: _learn(task, learner, lists[index], events[:, :width], rates[index])

        # Most recalls are far shorter than the longest allowed, and padding costs as events do.
        usual = min(task.settings.length + 2, events.shape[1])
        return lax.cond(events[:, usual - 1].any(), learn(events.shape[1]), learn(usual))

    return _repeat(step, learner, count, ["actor_loss", "critic_loss", "entropy", "reward"])


def _learn(
    task: Task, learner: Learner, lists: Array, events: Array, rate: Array
) -> tuple[Learner, Measures]:
    settings = task.settings
    outcome = jax.vmap(judge, (0, None))(events, settings)

    def loss(agent: Agent, old: Appraisal, first: Array) -> tuple[Array, tuple]:
        new = jax.vmap(ppo.appraise, (None, None, 0, 0, 0))(
            task, agent, lists, events, outcome.left
        )
        # The first pass is made by the very policy that recalled.
        old = lax.stop_gradient(jax.tree.map(lambda n, o: jnp.where(first, n, o), new, old))
        parts = ppo.losses(task, new, old, outcome)
        total = parts["actor_loss"] + settings.value_weight * parts["critic_loss"]
        return total - settings.entropy * parts["entropy"], (old, parts)

    def one_pass(carry: tuple[Learner, Appraisal], number: Array) -> tuple[tuple, Measures]:
        learner, old = carry
        gradient, (old, parts) = jax.grad(loss, has_aux=True)(learner.agent, old, number == 0)
        if settings.gradient_norm:
            gradient, _ = optax.clip_by_global_norm(settings.gradient_norm).update(gradient, ())
        return (learner.descend(gradient, rate), old), parts

    unset = Appraisal(*[jnp.zeros(events.shape)] * 3)
    (learner, _), parts = lax.scan(one_pass, (learner, unset), jnp.arange(settings.passes))
    return learner, jax.tree.map(jnp.mean, parts) | {"reward": outcome.reward.sum(axis=1).mean()}


def _repeat(
    step: Callable[[Learner, Array], tuple[Learner, Measures]],
    learner: Learner,
    count: int,
    names: list[str],
) -> tuple[Learner, Measures]:
    """The count is not compiled in, so one program serves every stretch. Gives mean measures."""

    def body(index: Array, carry: tuple[Learner, Measures]) -> tuple[Learner, Measures]:
        learner, measures = step(carry[0], index)
        return learner, jax.tree.map(lambda mean, new: mean + new / count, carry[1], measures)

    return lax.fori_loop(0, count, body, (learner, dict.fromkeys(names, jnp.zeros(()))))
