"""The supervised losses that come before reward."""

import jax
import jax.numpy as jnp
from jax import Array, lax

from reinstate.models.seq2seq.network import Decoding, Network
from reinstate.training.reward.task import Task


def sinkhorn_loss(costs: Array, temperature: float, iterations: int) -> Array:
    """Σ P·C for (outputs, targets) costs C, where Sinkhorn's scaling of exp(−C/τ) gives P."""

    def balance(logs: Array, _: None) -> tuple[Array, None]:
        return jax.nn.log_softmax(jax.nn.log_softmax(logs, axis=1), axis=0), None

    logs, _ = lax.scan(balance, -costs / temperature, length=iterations)
    return (jnp.exp(logs) * costs).sum()


def own_outputs(state: Decoding, count: int) -> Array:
    """The words that the decoder finds likeliest, each fed back to it in turn."""

    def step(state: Decoding, _: None) -> tuple[Decoding, Array]:
        word = (state.logits()[1:].argmax() + 1).astype(jnp.int32)
        return state.retrieve(word), word

    return lax.scan(step, state, length=count)[1]


def list_loss(task: Task, network: Network, words: Array) -> Array:
    """The loss of an output for each word, and the cross-entropy of the stop after them."""
    settings, state, length = task.settings, task.study(network, words), len(words)
    serial = settings.pretrain == "serial"
    # Fed the targets, a decoder could meet the set loss by repeating its input.
    fed = jnp.arange(1, length + 1) if serial else own_outputs(lax.stop_gradient(state), length)
    costs = -state.follow(jnp.append(fed, 0), lambda state, _: jax.nn.log_softmax(state.logits()))
    of_words, of_stop = costs[:-1, 1 : length + 1], costs[-1, 0]
    if serial:
        return jnp.trace(of_words) + of_stop
    temperature, iterations = settings.sinkhorn_temperature, settings.sinkhorn_iterations
    return sinkhorn_loss(of_words, temperature, iterations) + of_stop
