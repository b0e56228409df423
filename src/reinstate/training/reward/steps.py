"""Many steps of training, compiled as one loop."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import optax
from jax import Array, lax

from reinstate.models.seq2seq.network import Network
from reinstate.training.reward import ppo
from reinstate.training.reward.agent import Agent
from reinstate.training.reward.compiling import compiled
from reinstate.training.reward.pretraining import sequence_loss, set_loss
from reinstate.training.reward.schedule import PretrainingSteps, RewardSteps
from reinstate.training.reward.task import RecallTask, judge, recall

ADAM = optax.scale_by_adam()
# Each gives the change in the weights at a learning rate of 1.
PRETRAINING_OPTIMISERS = {
    "adam": optax.adam(1.0),
    "muon": optax.chain(
        # One bad batch would otherwise fill the momentum.
        optax.clip_by_global_norm(1.0),
        # Steps of this root mean square are about as large as Adam's, so both take one rate.
        optax.contrib.muon(1.0, beta=0.9, consistent_rms=0.2),
    ),
}

Measures = dict[str, Array]


class Learner(NamedTuple):
    """An agent, with its optimiser's moments."""

    agent: Agent
    moments: Any


def pretraining_learner(agent: Agent, optimiser: str) -> Learner:
    """The agent as `pretrain` takes it, with no memory of earlier gradients."""
    return Learner(agent, PRETRAINING_OPTIMISERS[optimiser].init(agent.network))


def reward_learner(agent: Agent) -> Learner:
    """The agent as `reinforce` takes it, with no memory of earlier gradients."""
    return Learner(agent, ADAM.init(agent))


@partial(compiled, static=("optimiser", "sinkhorn"))
def pretrain(
    task: RecallTask,
    learner: Learner,
    steps: PretrainingSteps,
    optimiser: str,
    sinkhorn: tuple[float, int] | None,
) -> tuple[Learner, Measures]:
    """The learner after some steps of pre-training, and its mean loss.

    Args:
        sinkhorn: the temperature and iterations of the set loss, if that is the loss to use.
    """

    def loss_of_list(network: Network, words: Array, events: Array) -> Array:
        if sinkhorn is None:
            return sequence_loss(task, network, words, events)
        return set_loss(task, network, words, *sinkhorn)

    def step(learner: Learner, index: Array) -> tuple[Learner, Measures]:
        def loss(network: Network) -> Array:
            of_each = jax.vmap(partial(loss_of_list, network))
            return of_each(steps.lists[index], steps.events[index]).mean()

        network = learner.agent.network
        value, gradient = jax.value_and_grad(loss)(network)
        change, moments = PRETRAINING_OPTIMISERS[optimiser].update(
            gradient, learner.moments, network
        )
        network = jax.tree.map(lambda old, new: old + steps.rates[index] * new, network, change)
        return Learner(Agent(network, learner.agent.critic), moments), {"pretraining_loss": value}

    return _repeat(step, learner, steps.number, ["pretraining_loss"])


@partial(compiled, static=("passes",))
def reinforce(
    task: RecallTask, learner: Learner, steps: RewardSteps, settings: ppo.Settings, passes: int
) -> tuple[Learner, Measures]:
    """The learner after some iterations of PPO, and its mean losses and reward."""

    def step(learner: Learner, index: Array) -> tuple[Learner, Measures]:
        lists = steps.lists[index]
        events = recall(task, learner.agent.network, lists, steps.draws[index])
        return _learn(task, learner, lists, events, settings, passes, steps.rates[index])

    return _repeat(step, learner, steps.number, ["actor_loss", "critic_loss", "entropy", "reward"])


def _learn(
    task: RecallTask,
    learner: Learner,
    lists: Array,
    events: Array,
    settings: ppo.Settings,
    passes: int,
    rate: Array,
) -> tuple[Learner, Measures]:
    """The learner after PPO's passes over one collection of recalls, and the mean measures."""
    length = lists.shape[1]
    outcome = jax.vmap(lambda each: judge(each, length, task.rewards))(events)

    def loss(agent: Agent, old: ppo.Evaluation, is_first: Array) -> tuple[Array, tuple]:
        new = jax.vmap(partial(ppo.evaluate, task, agent))(lists, events, outcome)
        # In the first pass the agent is still the one that recalled, so new is also old.
        old = lax.stop_gradient(jax.tree.map(partial(jnp.where, is_first), new, old))
        total, parts = ppo.loss(settings, new, old, outcome)
        return total, (old, parts)

    def one_pass(carry: tuple[Learner, ppo.Evaluation], number: Array) -> tuple[tuple, Measures]:
        learner, old = carry
        gradient, (old, parts) = jax.grad(loss, has_aux=True)(learner.agent, old, number == 0)
        return (_ppo_step(learner, gradient, settings, rate), old), parts

    zeros = jnp.zeros((len(events), ppo.learned_events(length, events.shape[1])))
    nothing_yet = ppo.Evaluation(zeros, zeros, jnp.zeros(events.shape), zeros[:, 0])
    (learner, _), parts = lax.scan(one_pass, (learner, nothing_yet), jnp.arange(passes))
    measures = jax.tree.map(jnp.mean, parts)
    measures["reward"] = outcome.reward.sum(axis=1).mean()
    return learner, measures


def _ppo_step(learner: Learner, gradient: Agent, settings: ppo.Settings, rate: Array) -> Learner:
    """The learner after one step of Adam, in which the temperature and critic have their speeds."""
    gradient = Agent(_clipped(gradient.network, settings.gradient_norm), gradient.critic)
    updates, moments = ADAM.update(gradient, learner.moments)
    faster = settings.temperature_speed * updates.network.log_sharpness
    update = eqx.tree_at(lambda each: each.log_sharpness, updates.network, faster)
    network = _descend(learner.agent.network, update, rate)
    critic = _descend(learner.agent.critic, updates.critic, settings.critic_speed * rate)
    return Learner(Agent(network, critic), moments)


def _clipped(gradient: Any, most: float) -> Any:
    """The gradient, scaled down to the norm `most` if it is longer. With 0, it is left as it is."""
    norm = jnp.sqrt(sum((array**2).sum() for array in jax.tree.leaves(gradient)))
    scale = jnp.where((most > 0) & (norm > most), most / norm, 1)
    return jax.tree.map(lambda array: scale * array, gradient)


def _descend(weights: Any, update: Any, rate: Array) -> Any:
    """The weights less `rate` times their update."""
    return jax.tree.map(lambda array, change: array - rate * change, weights, update)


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
