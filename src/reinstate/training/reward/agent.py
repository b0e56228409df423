"""The agent that is trained by reward: a network that recalls, and a critic."""

import math
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from reinstate.models import Seq2Seq
from reinstate.models.networks import VECTOR_LENGTH
from reinstate.models.seq2seq.gru import GRU
from reinstate.models.seq2seq.layers import uniform
from reinstate.models.seq2seq.network import Decoding, Network
from reinstate.training.reward.settings import RewardTraining

CRITIC_WIDTH = 32
# The mean length of the GloVe 50d vectors of the PEERS words.
GLOVE_LENGTH = 4.9


class Critic(eqx.Module):
    """The value of a state, from the decoder's state and the task's count of words left.

    The count makes it accurate early on. Neither it nor the critic's gradient reaches the actor.
    """

    first: Array
    second: Array

    def __init__(self, hidden: int, key: Array) -> None:
        self.first = uniform(key, hidden + 3, CRITIC_WIDTH)
        self.second = jnp.zeros(CRITIC_WIDTH, jnp.float32)

    def __call__(self, state: Decoding, words_left: Array) -> Array:
        length = len(state.available)
        counts = jnp.stack([words_left, state.responses, length]) * (4 / length)
        inputs = jnp.append(lax.stop_gradient(state.hidden), counts)
        return jax.nn.relu(inputs @ self.first) @ self.second


class Agent(NamedTuple):
    """The actor and its critic."""

    network: Network
    critic: Critic


def initial_agent(model: Seq2Seq, training: RewardTraining, seed: int) -> Agent:
    """An agent that has learned nothing."""
    actor_key, critic_key = jax.random.split(jax.random.key(seed))
    network = Network(model.vectors.dimensions, model.hidden, (1, 0), actor_key)
    # As a copy of the encoder, the decoder could retrace a list without attention from the start.
    random = np.random.default_rng(seed)
    encoder = _redraw(network.encoder, random)
    decoder = _redraw(network.decoder, random)
    network = eqx.tree_at(lambda each: (each.encoder, each.decoder), network, (encoder, decoder))
    if training.temperature:
        log_sharpness = jnp.float32(-math.log(training.temperature))
        network = eqx.tree_at(lambda each: each.log_sharpness, network, log_sharpness)
    return Agent(network, Critic(model.hidden, critic_key))


def _redraw(gru: GRU, random: np.random.Generator) -> GRU:
    """A GRU of the same shape with weights within ±1 / √hidden, as PyTorch starts one."""
    bound = len(gru.from_hidden) ** -0.5

    def draw(weights: Array) -> Array:
        return jnp.float32(random.uniform(-bound, bound, weights.shape))

    gru = jax.tree.map(draw, gru)
    # The paper's word vectors are longer than ours, and so drive its GRU harder.
    gain = GLOVE_LENGTH / VECTOR_LENGTH
    return eqx.tree_at(lambda each: each.from_input, gru, gain * gru.from_input)
