"""The hybrid as a model of memory search, and what it takes from the data."""

import dataclasses
from collections.abc import Sequence
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array

from reinstate.data import RecallData
from reinstate.data.cells import label_key, map_distinct
from reinstate.data.options import code_key
from reinstate.data.vectors import RANDOM
from reinstate.errors import DataError, ModelError, require_at_least, suggest
from reinstate.models.hybrid.network import PARTS, HybridNetwork
from reinstate.models.hybrid.search import Search
from reinstate.models.networks import NetworkModel, Roster, Weights
from reinstate.models.protocol import Params, State, StudyList

MOST_TASKS = 30


class Ensemble(State):
    """Several networks, stacked, which follow the same recalls. Their predictions are averaged."""

    members: Search

    def outcome_probabilities(self) -> Array:
        return jax.vmap(Search.outcome_probabilities)(self.members).mean(axis=0)

    def retrieve(self, item: Array) -> Self:
        return type(self)(jax.vmap(Search.retrieve, (0, None))(self.members, item))

    def observables(self) -> dict[str, Array]:
        return jax.tree.map(lambda x: x.mean(axis=0), jax.vmap(Search.observables)(self.members))


class Hybrid(NetworkModel):
    """CMR with parameters that a network sets, and whose choices that network corrects.

    Attributes:
        members: how many networks are trained and averaged.
        task: the column of the encoding task, which is used if the data have it.
        without: parts to leave out, joined by "+". `PARTS` names them.
    """

    hidden: int = 32
    subject_dimensions: int = 16
    members: int = 2
    task: str = "task"
    without: str = ""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        require_at_least(1, members=self.members)
        if self.allow_repeated_recalls:
            raise ModelError(
                f"{self.name} recalls each item once. For repeats, use cmr or seq2seq."
            )
        for part in self._left_out - set(PARTS):
            raise ModelError(f"{self.name} has no part {part!r}. {suggest(part, PARTS)}")

    @property
    def _left_out(self) -> set[str]:
        return {part.strip() for part in str(self.without).split("+")} - {""}

    @property
    def wiring(self) -> tuple[str, ...]:
        """The parts in use. Random vectors would only add noise."""
        unused = self._left_out | (
            {"similarity", "meaning"} if self.vectors.name == RANDOM else set()
        )
        return tuple(part for part in PARTS if part not in unused)

    @property
    def usual_training(self) -> dict[str, Any]:
        return super().usual_training | {
            "learning_rate": 5e-3,
            "batch": 64,
            "steps": 30,
            "averaging": 1.5,
            "noise": 0.5,
            "least_steps": 20,
        }

    def roster(self, data: RecallData, more_words: Sequence[str] = ()) -> Roster:
        tasks = tuple(sorted(set(self._tasks(data)[data.presented > 0].tolist()) - {""}))
        if len(tasks) > MOST_TASKS:
            raise DataError(
                f"{data.source}: {self.task} has over {MOST_TASKS} values, too many for encoding "
                "tasks. Name another column, or set without=task."
            )
        sessions = tuple(_sessions(data).unique())
        return dataclasses.replace(super().roster(data, more_words), sessions=sessions, tasks=tasks)

    def untrained(self, roster: Roster, key: Array) -> Weights:
        sizes = self.vectors.dimensions, self.hidden, self.subject_dimensions
        members = (HybridNetwork(*sizes, roster, k) for k in jax.random.split(key, self.members))
        return Weights(tuple(members), None, roster)

    def study(self, params: Params, study_list: StudyList) -> Ensemble:
        stacked = jax.tree.map(lambda *each: jnp.stack(each), *self.trained.networks)
        return Ensemble(jax.vmap(lambda network: network.encode(self.wiring, study_list))(stacked))

    def features(self, data: RecallData) -> dict[str, np.ndarray]:
        """Of the study lists and their place in the experiment, and of no recall."""
        roster, (codes, words) = self.trained.roster, data.word_codes
        vectors = self.studied_vectors(data)
        tasks = self._tasks(data)
        rows = {
            "subject": roster.subject_rows(data)[data.subject_index],
            "session": pd.Index(roster.sessions).get_indexer(pd.Index(_sessions(data))),
            "words": np.append(roster.word_rows(words), -1)[codes],
            "tasks": pd.Index(roster.tasks, dtype=object)
            .get_indexer(pd.Index(tasks.ravel()))
            .reshape(codes.shape),
        }
        return {name: values.astype(np.int32) for name, values in rows.items()} | {
            "vectors": vectors,
            "similarity": vectors @ vectors.mT,
            "practice": _practice(data),
        }

    def inputs(self, data: RecallData) -> Any:
        return super().inputs(data), self._tasks(data).astype(str)

    def _tasks(self, data: RecallData) -> np.ndarray:
        """Shaped like `presented`. Only the default column may be absent."""
        if "task" not in self.wiring or (self.task == "task" and not data.has_column(self.task)):
            return np.full(data.presented.shape, "")
        if data.level(self.task) == "list":
            values = map_distinct(data.list_column(self.task), code_key).to_numpy()
            return np.broadcast_to(values[:, None], data.presented.shape)
        return data.study_grid(map_distinct(data.event_column(self.task), code_key))


def _sessions(data: RecallData) -> pd.Series:
    """Each list's subject and session, as one label."""
    keys = data.keys.reindex(columns=["subject", "session"]).apply(map_distinct, function=label_key)
    return keys["subject"] + "\t" + keys["session"]


def _practice(data: RecallData) -> np.ndarray:
    """(lists, 2) the logs of the session's and list's numbers, where those are numbers."""
    keys = data.keys.reindex(columns=["session", "list"])
    counts = [x if pd.api.types.is_integer_dtype(x) else 0 * x.index for _, x in keys.items()]
    return (np.log1p(np.column_stack(counts).clip(0, 1000)) - 1.5).astype(np.float32)
