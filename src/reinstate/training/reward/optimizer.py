"""`optimize`: pre-training and PPO, with checkpoints."""

import dataclasses
import hashlib
import json
import time
from functools import partial
from typing import Any

import jax.numpy as jnp
import numpy as np
import pandas as pd

from reinstate.data.files import PathLike
from reinstate.data.run_file import Record
from reinstate.data.synthetic import study_lists
from reinstate.errors import ModelError, require_at_least
from reinstate.models import Seq2Seq
from reinstate.models.code import code_digest
from reinstate.models.networks import Roster, Weights, roster_of
from reinstate.models.registry import is_built_in
from reinstate.models.runtime import precision
from reinstate.models.saved import describe_model
from reinstate.runs.identity import versions
from reinstate.runs.journal import Journal
from reinstate.runs.lifecycle import Work, carry_out
from reinstate.runs.progress import Progress
from reinstate.training.reward.agent import initial_agent
from reinstate.training.reward.pool import WordsLike, word_pool
from reinstate.training.reward.result import AGENT_OPTIONS, FOLDER, Optimization, load_optimization
from reinstate.training.reward.schedule import Schedule
from reinstate.training.reward.settings import RewardTraining
from reinstate.training.reward.tables import AGENT, tabulate
from reinstate.training.reward.task import Task


def optimize(
    model: Seq2Seq,
    training: RewardTraining = RewardTraining(),
    *,
    words: WordsLike = None,
    out: PathLike | None = None,
    seed: int = 0,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Optimization:
    """Train a network to recall as much of random lists as it can. It is free to repeat itself.

    Args:
        words: what lists are drawn from, or a file with a word a line. By default, the words of a
            file of at most 5,000 vectors, and otherwise those of the example data.
        out: a folder to save in as training goes. The same call resumes from it, or loads it.
        progress: called now and then with the fraction done.
    """
    return carry_out(prepare(model, training, words, seed).work, out, overwrite, progress)


@dataclasses.dataclass(frozen=True)
class Experiment:
    """All that decides the outcome of `optimize`."""

    model: Seq2Seq
    training: RewardTraining
    roster: Roster
    seed: int

    def with_options(self, **options: Any) -> "Experiment":
        """This experiment, with other options for the network."""
        return dataclasses.replace(self, model=self.model.replace(**options))

    @property
    def run(self) -> Record:
        """The record that identifies this experiment in `run.json`."""
        words = self.roster.words
        vectors = self.model.scaled_vectors(words)
        run: Record = {
            "model": describe_model(self.model),
            "words": hashlib.sha256(json.dumps(words).encode() + vectors.tobytes()).hexdigest(),
            "training": dataclasses.asdict(self.training),
            "seed": self.seed,
        }
        if not is_built_in(self.model):
            one_list = study_lists(np.array([words[:2]], dtype=object), np.array([AGENT]), "a list")
            run["code"] = [code_digest(self.model, one_list)]
        return run

    @property
    def work(self) -> Work[Optimization]:
        """This experiment, as a run that a folder can hold."""
        return Work(FOLDER, self.run, self.train, partial(load_optimization, model=self.model))

    def train(self, journal: Journal, progress: Progress | None) -> Optimization:
        """The result of training, which resumes from the journal's last checkpoint."""
        # Imported here so that other work does not wait for Optax.
        from reinstate.training.reward.loop import run_schedule

        started = time.perf_counter()
        schedule = Schedule(self.training, len(self.roster.words), self.seed)
        with precision(False):
            vectors = jnp.asarray(self.model.scaled_vectors(self.roster.words))
            inverse = self.model.inverse(self.roster, self.seed)
            task = Task(vectors, inverse, self.model.wiring, self.training)
            agent = initial_agent(self.model, self.training, self.seed)
            network, history, checkpoints = run_schedule(task, agent, schedule, journal, progress)
        model = self.model.with_weights(Weights((network,), inverse, self.roster))
        outcome = {"seconds": round(time.perf_counter() - started, 2), "versions": versions()}
        tables = tabulate(model, checkpoints)
        return Optimization(
            model=model,
            history=pd.DataFrame(history),
            checkpoints=tables.checkpoints,
            curves=tables.curves,
            attention=tables.attention,
            run=self.run,
            outcome=outcome,
            _recalls=tables.recalls,
        )


def prepare(model: Seq2Seq, training: RewardTraining, words: WordsLike, seed: int) -> Experiment:
    """The experiment that `optimize`'s arguments describe, checked."""
    if not isinstance(model, Seq2Seq):
        raise ModelError(f"optimize trains a network, such as Seq2Seq(), not {model!r:.60}.")
    require_at_least(0, seed=seed)
    roster = roster_of([AGENT], word_pool(words, model.vectors))
    if len(roster.words) < training.length:
        raise ModelError(
            f"Lists of {training.length} need at least as many words, and the pool has "
            f"{len(roster.words)}. Give more words, or a smaller length."
        )
    network = model.replace(**AGENT_OPTIONS, vectors=model.vectors.only(roster.words))
    return Experiment(network, training, roster, seed)
