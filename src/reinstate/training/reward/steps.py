"""Many steps of training, compiled as one loop."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array, lax

from reinstate.training.reward import ppo
from reinstate.training.reward.agent import Agent
from reinstate.training.reward.ppo import Evaluation
from reinstate.training.reward.pretraining import list_loss
from reinstate.training.reward.task import Task, judge, recall

ADAM = optax.scale_by_adam()

Measures = dict[str, Array]


class Learner(NamedTuple):
    """An agent, with Adam's moments."""

    agent: Agent
    moments: Any

    def descend(self, gradient: Agent, rate: Array | float) -> "Learner":
        """The learner after one step of Adam, at this learning rate."""
        updates, moments = ADAM.update(gradient, self.moments)
        agent = jax.tree.map(lambda weights, update: weights - rate * update, self.agent, updates)
        return Learner(agent, moments)


def fresh_learner(agent: Agent) -> Learner:
    """The agent as a learner with no memory of earlier gradients."""
    return Learner(agent, ADAM.init(agent))


@jax.jit
def pretrain(task: Task, learner: Learner, count: int, lists: Array) -> tuple[Learner, Measures]:
    """The learner after `count` steps on (steps, batch, length) lists, and its mean loss."""

    def step(learner: Learner, index: Array) -> tuple[Learner, Measures]:
        def loss(agent: Agent) -> Array:
            return jax.vmap(partial(list_loss, task, agent.network))(lists[index]).mean()

        value, gradient = jax.value_and_grad(loss)(learner.agent)
        return learner.descend(gradient, task.settings.pretrain_rate), {"pretraining_loss": value}

    return _repeat(step, learner, count, ["pretraining_loss"])


@jax.jit
def reinforce(
    task: Task, learner: Learner, count: int, lists: Array, draws: Array, rates: Array
) -> tuple[Learner, Measures]:
    """The learner after `count` iterations of PPO, and its mean losses and reward.

    Each iteration has a row of `lists`, of the uniform `draws` that sample its recalls, and of the
    learning `rates`.
    """

    def step(learner: Learner, index: Array) -> tuple[Learner, Measures]:
        events = recall(task, learner.agent.network, lists[index], draws[index])

        def learn(width: int) -> tuple[Learner, Measures]:
            return _learn(task, learner, lists[index], events[:, :width], rates[index])

        # Most recalls are far shorter than the longest allowed, and padding costs as events do.
        full_width = events.shape[1]
        usual_width = min(task.settings.length + 2, full_width)
        any_longer = events[:, usual_width - 1].any()
        return lax.cond(any_longer, partial(learn, full_width), partial(learn, usual_width))

    return _repeat(step, learner, count, ["actor_loss", "critic_loss", "entropy", "reward"])


def _learn(
    task: Task, learner: Learner, lists: Array, events: Array, rate: Array
) -> tuple[Learner, Measures]:
    """The learner after PPO's passes over one collection of recalls, and the mean measures."""
    settings = task.settings
    outcome = jax.vmap(judge, in_axes=(0, None))(events, settings)

    def loss(agent: Agent, old: Evaluation, is_first: Array) -> tuple[Array, tuple]:
        new = jax.vmap(partial(ppo.evaluate, task, agent))(lists, events, outcome.left)
        # In the first pass the agent is still the one that recalled, so new is also old.
        old = lax.stop_gradient(jax.tree.map(partial(jnp.where, is_first), new, old))
        losses = ppo.losses(task, new, old, outcome)
        total = losses["actor_loss"] + settings.value_weight * losses["critic_loss"]
        return total - settings.entropy * losses["entropy"], (old, losses)

    def one_pass(carry: tuple[Learner, Evaluation], number: Array) -> tuple[tuple, Measures]:
        learner, old = carry
        gradient, (old, losses) = jax.grad(loss, has_aux=True)(learner.agent, old, number == 0)
        if settings.gradient_norm:
            gradient, _ = optax.clip_by_global_norm(settings.gradient_norm).update(gradient, ())
        return (learner.descend(gradient, rate), old), losses

    zeros = jnp.zeros(events.shape)
    start = (learner, Evaluation(zeros, zeros, zeros))
    (learner, _), losses = lax.scan(one_pass, start, jnp.arange(settings.passes))
    measures = jax.tree.map(jnp.mean, losses)
    measures["reward"] = outcome.reward.sum(axis=1).mean()
    return learner, measures


def _repeat(
    step: Callable[[Learner, Array], tuple[Learner, Measures]],
    learner: Learner,
    count: int,
    names: list[str],
) -> tuple[Learner, Measures]:
    """The learner after `count` steps, and the means of the named measures over them.

    The count is not compiled in, so one program serves every stretch.
    """

    def body(index: Array, carry: tuple[Learner, Measures]) -> tuple[Learner, Measures]:
        learner, means = carry
        learner, measures = step(learner, index)
        return learner, {name: means[name] + measures[name] / count for name in names}

    zeros = dict.fromkeys(names, jnp.zeros(()))
    return lax.fori_loop(0, count, body, (learner, zeros))
