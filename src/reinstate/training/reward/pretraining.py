"""The supervised losses that come before reward."""

import jax
import jax.numpy as jnp
from jax import Array, lax

from reinstate.models.seq2seq.network import Decoding, Network
from reinstate.training.reward.task import RecallTask, happened, log_policy, of_events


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


def sequence_loss(task: RecallTask, network: Network, words: Array, events: Array) -> Array:
    """−Σ log P(event | earlier events), over a recall's responses and its stop."""
    log_probabilities = of_events(log_policy(task.study(network, words), events), events)
    return -jnp.where(happened(events), log_probabilities, 0).sum()


def set_loss(
    task: RecallTask, network: Network, words: Array, temperature: float, iterations: int
) -> Array:
    """Sinkhorn's loss of an output for each word, and the cross-entropy of the stop after them."""
    length = len(words)
    state = task.study(network, words)
    # Fed the targets, a decoder could meet this loss by repeating its input.
    inputs = greedy_recalls(lax.stop_gradient(state), length)
    # A row is an output position. Column 0 is the stop, and the list's words follow it.
    costs = -log_policy(state, jnp.append(inputs, 0))
    return sinkhorn_loss(costs[:-1, 1 : length + 1], temperature, iterations) + costs[-1, 0]
