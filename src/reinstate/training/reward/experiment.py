"""All that decides the outcome of training by reward, and carrying it out."""

import dataclasses
import hashlib
import json
import time
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from reinstate.data.run_file import Record
from reinstate.data.synthetic import study_lists
from reinstate.models import Seq2Seq
from reinstate.models.code import code_digest
from reinstate.models.networks import Roster, Weights
from reinstate.models.registry import is_built_in
from reinstate.models.runtime import precision
from reinstate.models.saved import describe_model
from reinstate.runs.identity import digest, versions
from reinstate.runs.journal import Journal
from reinstate.runs.lifecycle import Work
from reinstate.runs.progress import Progress
from reinstate.training.reward.agent import initial_agent
from reinstate.training.reward.behaviour import sample_recalls
from reinstate.training.reward.people import Recalls
from reinstate.training.reward.result import FOLDER, Optimization, load_optimization
from reinstate.training.reward.schedule import OWN_STREAM, Schedule
from reinstate.training.reward.settings import RewardTraining
from reinstate.training.reward.tables import AGENT, tabulate
from reinstate.training.reward.task import RecallTask


@dataclasses.dataclass(frozen=True)
class Experiment:
    """All that decides the outcome of `optimize`.

    Attributes:
        model: the network's options, without weights.
        people: the recalls that pre-training on "people" learns.
        start: the weights to start from, if they are not new.
        start_could_repeat: whether those weights were trained free to repeat a word.
    """

    model: Seq2Seq
    training: RewardTraining
    roster: Roster
    seed: int
    people: Recalls | None = None
    start: Weights | None = None
    start_could_repeat: bool = True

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
            "training": self.training.record,
            "seed": self.seed,
        }
        if self.people is not None:
            run["people"] = digest(self.people)
        if self.start is not None:
            run["start"] = digest((self.start, self.start_could_repeat))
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
        with precision(False):
            if self.start is None:
                inverse = self.model.inverse(self.roster, self.seed)
                agent = initial_agent(self.model, self.training, self.seed)
            else:
                inverse = self.start.inverse
                agent = initial_agent(self.model, self.training, self.seed, self.start.networks[0])
            vectors = self.model.scaled_vectors(self.roster.words)
            task = RecallTask(vectors, inverse, self.model.wiring, self.training)
            taught = self._own_recalls(vectors) if self.training.pretrain == "own" else self.people
            schedule = Schedule(self.training, len(vectors), self.seed, taught)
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

    def _own_recalls(self, vectors: np.ndarray) -> Recalls:
        """The starting network's recalls of random lists, made as it was trained to make them."""
        assert self.start is not None
        training = self.training
        wiring = self.model.wiring._replace(allow_repeated_recalls=self.start_could_repeat)
        task = RecallTask(vectors, self.start.inverse, wiring, training)
        schedule = Schedule(training, len(vectors), self.seed)
        lists, draws = schedule.episodes(training.pretrain_lists, OWN_STREAM)
        events = sample_recalls(task, self.start.networks[0], lists, draws)
        longest = max(training.length, np.count_nonzero(events, axis=1).max())
        return Recalls(np.full(len(events), training.length), events[:, : longest + 1])
