"""Following a schedule of training, with a checkpoint to resume from after each stretch."""

import json
import math
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from reinstate.data.run_file import Record
from reinstate.errors import ModelError
from reinstate.models import Seq2Seq
from reinstate.models.networks import VECTOR_LENGTH
from reinstate.models.seq2seq.layers import GRU
from reinstate.models.seq2seq.network import Network
from reinstate.runs.journal import Journal, Piece, as_piece, from_piece
from reinstate.runs.progress import Progress
from reinstate.training.reward.behaviour import observe
from reinstate.training.reward.ppo import Agent, Critic
from reinstate.training.reward.schedule import PRETRAINING, REWARD, Schedule, Stretch
from reinstate.training.reward.settings import RewardTraining
from reinstate.training.reward.task import Task

# The random lists of checkpoints and of the end are apart from those trained on.
CHECKPOINT_STREAM, FINAL_STREAM = 2, 3
# The mean length of the GloVe 50d vectors of the PEERS words.
GLOVE_LENGTH = 4.9


def newborn(model: Seq2Seq, training: RewardTraining, seed: int) -> Agent:
    """An agent that has learned nothing."""
    actor, critic = jax.random.split(jax.random.key(seed))
    network = Network(model.vectors.dimensions, model.hidden, (1, 0), actor)
    random = np.random.default_rng(seed)

    def redrawn(gru: GRU) -> GRU:
        """As PyTorch starts a GRU, and driven as hard as the paper's is by its longer vectors."""
        bound = model.hidden**-0.5
        gru = jax.tree.map(lambda w: jnp.float32(random.uniform(-bound, bound, w.shape)), gru)
        gain = GLOVE_LENGTH / VECTOR_LENGTH
        return eqx.tree_at(lambda each: each.from_input, gru, gain * gru.from_input)

    # As a copy of the encoder, the decoder would be born able to retrace a list without attention.
    network = eqx.tree_at(lambda each: (each.encoder, each.decoder), network, replace_fn=redrawn)
    if training.temperature:
        sharpness = jnp.float32(-math.log(training.temperature))
        network = eqx.tree_at(lambda each: each.log_sharpness, network, sharpness)
    return Agent(network, Critic(model.hidden, critic))


def run_schedule(
    task: Task, agent: Agent, schedule: Schedule, journal: Journal, progress: Progress | None
) -> tuple[Network, list[Record], dict[Stretch, Piece]]:
    """The final network, a row for each stretch, and what was seen at each checkpoint."""
    # Imported here so that other work does not wait for Optax.
    from reinstate.training.reward import steps

    advance: dict[str, Any] = {PRETRAINING: steps.pretrain, REWARD: steps.reinforce}
    settings, stretches = task.settings, schedule.stretches
    learner, history, done = steps.fresh_learner(agent), [], 0
    seen = {each: journal.get(_name(each)) or {} for each in stretches if each.checkpoint}
    if (saved := journal.get("state")) and all(
        seen[each] for each in stretches[: saved["done"]] if each.checkpoint
    ):
        done, history = int(saved["done"]), json.loads(str(saved["history"]))
        learner = from_piece(saved, learner)

    for number, stretch in enumerate(stretches[done:], done + 1):
        if count := stretch.end - stretch.start:
            learner = learner if stretch.start else steps.fresh_learner(learner.agent)
            learner, means = advance[stretch.stage](task, learner, count, *schedule.inputs(stretch))
            history.append(
                {"stage": stretch.stage, "step": stretch.end} | jax.tree.map(float, means)
            )
            if not np.isfinite([*map(float, means.values())]).all():
                raise ModelError(
                    f"Training diverged by step {stretch.end} of {stretch.stage}. Lower the "
                    "learning rate, or set gradient_norm."
                )
        if stretch.checkpoint:
            final = number == len(stretches)
            lists, draws = schedule.episodes(
                *(settings.final_lists, FINAL_STREAM)
                if final
                else (settings.checkpoint_lists, CHECKPOINT_STREAM)
            )
            seen[stretch] = observe(task, learner.agent.network, lists, draws) | {"lists": lists}
            journal.put(_name(stretch), seen[stretch])
        journal.put("state", as_piece(learner) | {"done": number, "history": json.dumps(history)})
        if progress:
            progress(number / len(stretches))
    return learner.agent.network, history, seen


def _name(checkpoint: Stretch) -> str:
    return f"{checkpoint.stage}-{checkpoint.end}"
