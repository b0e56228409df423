"""The supervised losses that come before reward."""

import jax
import jax.numpy as jnp
from jax import Array, lax

from reinstate.models.seq2seq.network import Decoding, Network
from reinstate.training.reward.task import Task


def sinkhorn_loss(costs: Array, temperature: float, iterations: int) -> Array:
    """Σ P·C, where P is exp(−C/τ) with its rows and columns scaled in turn to sum to 1.

    Args:
        costs: C, shaped (outputs, targets).
        temperature: τ. Near 0, P matches each output to one target.
    """

    def balance(logs: Array, _: None) -> tuple[Array, None]:
        rows_scaled = jax.nn.log_softmax(logs, axis=1)
        return jax.nn.log_softmax(rows_scaled, axis=0), None

    logs, _ = lax.scan(balance, -costs / temperature, length=iterations)
    return (jnp.exp(logs) * costs).sum()


def greedy_recalls(state: Decoding, count: int) -> Array:
    """The words that the decoder finds likeliest, each fed back to it in turn."""

    def step(state: Decoding, _: None) -> tuple[Decoding, Array]:
        word = (state.logits()[1:].argmax() + 1).astype(jnp.int32)
        return state.retrieve(word), word

    _, words = lax.scan(step, state, length=count)
    return words


def list_loss(task: Task, network: Network, words: Array) -> Array:
    """The loss of an output for each word, and the cross-entropy of the stop after them."""
    settings = task.settings
    state = task.study(network, words)
    length = len(words)
    if settings.pretrain == "serial":
        inputs = jnp.arange(1, length + 1)
    else:
        # Fed the targets, a decoder could meet the set loss by repeating its input.
        inputs = greedy_recalls(lax.stop_gradient(state), length)

    def log_probabilities(state: Decoding, _event: Array) -> Array:
        return jax.nn.log_softmax(state.logits())

    # A row is an output position. Column 0 is the stop, and the list's words follow it.
    costs = -state.follow(jnp.append(inputs, 0), log_probabilities)
    word_costs = costs[:-1, 1 : length + 1]
    stop_cost = costs[-1, 0]
    if settings.pretrain == "serial":
        return jnp.trace(word_costs) + stop_cost
    temperature, iterations = settings.sinkhorn_temperature, settings.sinkhorn_iterations
    return sinkhorn_loss(word_costs, temperature, iterations) + stop_cost
