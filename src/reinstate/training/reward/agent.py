"""The agent that is trained by reward: a network that recalls, and a critic."""

import math
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from reinstate.errors import ModelError
from reinstate.models import Seq2Seq
from reinstate.models.networks import VECTOR_LENGTH
from reinstate.models.seq2seq.gru import GRU
from reinstate.models.seq2seq.network import Network
from reinstate.training.reward.settings import RewardTraining
from reinstate.training.reward.task import Outcome

CRITIC_WIDTH = 64
# The critic's first guess is that this share of the words left will be recalled.
SHARE_RECALLED = 0.7
# The mean length of the GloVe 50d vectors of the PEERS words.
GLOVE_LENGTH = 4.9


class Critic(eqx.Module):
    """The reward still to come, from which serial positions have been recalled, and which last.

    The actor is told neither. So the critic lowers the noise in its gradient, and gives no hints.
    """

    first: Array
    second: Array

    def __init__(self, length: int, random: np.random.Generator) -> None:
        inputs = 2 * length + 3
        bound = 3 / math.sqrt(inputs)
        self.first = jnp.float32(random.uniform(-bound, bound, (inputs, CRITIC_WIDTH)))
        self.second = jnp.zeros(CRITIC_WIDTH, jnp.float32)

    def __call__(self, outcome: Outcome, reward_for_correct: float) -> Array:
        """The value before each event of one recall."""
        events, length = outcome.recalled.shape
        counts = jnp.column_stack([outcome.left, jnp.arange(events), jnp.full(events, length / 4)])
        inputs = jnp.hstack([outcome.latest, outcome.recalled, counts * (4 / length)])
        first_guess = SHARE_RECALLED * reward_for_correct * outcome.left
        return first_guess + jax.nn.relu(inputs @ self.first) @ self.second


class Agent(NamedTuple):
    """The actor and its critic."""

    network: Network
    critic: Critic


def initial_agent(
    model: Seq2Seq, training: RewardTraining, seed: int, trained: Network | None = None
) -> Agent:
    """An agent with a new critic, and a network that has learned nothing unless one is given."""
    random = np.random.default_rng(seed)
    network = trained
    if network is None:
        network = Network(model.vectors.dimensions, model.hidden, (1, 0), jax.random.key(seed))
        # People's recalls are learned as `fit` learns them, by a decoder that starts as a copy of
        # the encoder. The paper's other kinds of pre-training start both as PyTorch does.
        if training.pretrain != "people":
            grus = _redraw(network.encoder, random), _redraw(network.decoder, random)
            network = eqx.tree_at(lambda each: (each.encoder, each.decoder), network, grus)
    if training.temperature:
        log_sharpness = jnp.float32(-math.log(training.temperature))
        network = eqx.tree_at(lambda each: each.log_sharpness, network, log_sharpness)
    return Agent(network, Critic(training.length, random))


def average_subject(model: Seq2Seq) -> Network:
    """A trained model's network, made to recall as its average subject does without their vector.

    That vector is a constant input to both GRUs, so its effect can be moved into their biases.
    """
    networks = model.trained.networks
    if len(networks) > 1:
        raise ModelError(
            f"This model has a network for each of {len(networks)} subjects, and training by "
            "reward starts from one. Fit one subject, or fit without individual=true."
        )
    network = networks[0]
    subject = np.asarray(network.subjects).mean(axis=0)
    dimensions = model.vectors.dimensions

    def without_subject(gru: GRU) -> GRU:
        from_word, from_subject = np.split(np.asarray(gru.from_input), [dimensions])
        bias = np.asarray(gru.input_bias) + subject @ from_subject
        return eqx.tree_at(lambda each: (each.from_input, each.input_bias), gru, (from_word, bias))

    no_subjects = np.zeros((1, 0), np.float32)
    parts = without_subject(network.encoder), without_subject(network.decoder), no_subjects
    return eqx.tree_at(lambda each: (each.encoder, each.decoder, each.subjects), network, parts)


def _redraw(gru: GRU, random: np.random.Generator) -> GRU:
    """A GRU of the same shape with weights within ±1 / √hidden, as PyTorch starts one."""
    bound = len(gru.from_hidden) ** -0.5

    def draw(weights: Array) -> Array:
        return jnp.float32(random.uniform(-bound, bound, weights.shape))

    gru = jax.tree.map(draw, gru)
    # The paper's word vectors are longer than ours, and so drive its GRU harder.
    gain = GLOVE_LENGTH / VECTOR_LENGTH
    return eqx.tree_at(lambda each: each.from_input, gru, gain * gru.from_input)
