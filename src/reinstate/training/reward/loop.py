"""Following a schedule of training, with a checkpoint to resume from after each stretch."""

import json
import math

from reinstate.data.run_file import Record
from reinstate.errors import ModelError
from reinstate.models.seq2seq.network import Network
from reinstate.runs.journal import Journal, Piece, as_piece, from_piece
from reinstate.runs.progress import Progress
from reinstate.training.reward import ppo
from reinstate.training.reward.agent import Agent
from reinstate.training.reward.behaviour import observe
from reinstate.training.reward.schedule import (
    CHECKPOINT_STREAM,
    FINAL_STREAM,
    PRETRAINING,
    Schedule,
    Stretch,
)
from reinstate.training.reward.steps import (
    Learner,
    pretrain,
    pretraining_learner,
    reinforce,
    reward_learner,
)
from reinstate.training.reward.task import RecallTask


def run_schedule(
    task: RecallTask, agent: Agent, schedule: Schedule, journal: Journal, progress: Progress | None
) -> tuple[Network, list[Record], dict[Stretch, Piece]]:
    """The final network, a row of history for each stretch, and each checkpoint's record."""
    stretches = schedule.stretches
    learner = _fresh_learner(agent, schedule, stretches[0])
    history = []
    checkpoints: dict[Stretch, Piece] = {}
    done = 0
    state = journal.get("state")
    if state:
        saved = _saved_checkpoints(journal, stretches[: int(state["done"])])
        if saved is not None:
            done = int(state["done"])
            learner = from_piece(state, _fresh_learner(agent, schedule, stretches[done - 1]))
            history = json.loads(str(state["history"]))
            checkpoints = saved

    for stretch in stretches[done:]:
        done += 1
        if stretch.start == 0:
            # The gradients of one stage say nothing of those of the next.
            learner = _fresh_learner(learner.agent, schedule, stretch)
        if stretch.end > stretch.start:
            learner, means = _train_stretch(task, learner, schedule, stretch)
            history.append({"stage": stretch.stage, "step": stretch.end, **means})
        if stretch.checkpoint:
            final = done == len(stretches)
            checkpoints[stretch] = _checkpoint(task, learner.agent.network, schedule, final)
            journal.put(_journal_name(stretch), checkpoints[stretch])
        journal.put("state", as_piece(learner) | {"done": done, "history": json.dumps(history)})
        if progress:
            progress(done / len(stretches))
    return learner.agent.network, history, checkpoints


def _fresh_learner(agent: Agent, schedule: Schedule, stretch: Stretch) -> Learner:
    """The agent with the optimiser of the stretch's stage, which remembers no gradients."""
    if stretch.stage == PRETRAINING:
        return pretraining_learner(agent, schedule.settings.pretrain_optimiser)
    return reward_learner(agent)


def _train_stretch(
    task: RecallTask, learner: Learner, schedule: Schedule, stretch: Stretch
) -> tuple[Learner, dict[str, float]]:
    """The learner after a stretch, and the means of its losses over the stretch's steps."""
    settings = schedule.settings
    if stretch.stage == PRETRAINING:
        sinkhorn = None
        if settings.pretrain == "set":
            sinkhorn = (settings.sinkhorn_temperature, settings.sinkhorn_iterations)
        batches = schedule.pretraining_steps(stretch)
        learner, measures = pretrain(task, learner, batches, settings.pretrain_optimiser, sinkhorn)
    else:
        iterations = schedule.reward_steps(stretch)
        numbers = ppo.Settings.of(settings)
        learner, measures = reinforce(task, learner, iterations, numbers, settings.passes)
    means = {name: float(mean) for name, mean in measures.items()}
    if not all(math.isfinite(mean) for mean in means.values()):
        raise ModelError(
            f"Training diverged by step {stretch.end} of {stretch.stage}. Lower the "
            "learning rate, or set gradient_norm."
        )
    return learner, means


def _checkpoint(task: RecallTask, network: Network, schedule: Schedule, final: bool) -> Piece:
    """Fresh `lists`, and what `observe` gives for the network's recall of them."""
    if final:
        lists, draws = schedule.episodes(schedule.settings.final_lists, FINAL_STREAM)
    else:
        lists, draws = schedule.episodes(schedule.settings.checkpoint_lists, CHECKPOINT_STREAM)
    return observe(task, network, lists, draws) | {"lists": lists}


def _saved_checkpoints(journal: Journal, stretches: list[Stretch]) -> dict[Stretch, Piece] | None:
    """The journal's checkpoints of these stretches, or None if it has lost one."""
    checkpoints = {}
    for stretch in stretches:
        if stretch.checkpoint:
            saved = journal.get(_journal_name(stretch))
            if not saved:
                return None
            checkpoints[stretch] = saved
    return checkpoints


def _journal_name(checkpoint: Stretch) -> str:
    return f"{checkpoint.stage}-{checkpoint.end}"
