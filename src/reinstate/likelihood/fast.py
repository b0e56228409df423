"""CMR's fast path: the study phase in JAX gives tables, and the Numba kernel scores recall."""

from collections.abc import Callable
from functools import partial
from typing import Any, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from reinstate.data import RecallData
from reinstate.likelihood import kernel
from reinstate.likelihood.engine import Engine
from reinstate.likelihood.events import Events
from reinstate.likelihood.kernel import CUES, WIDTH, Rules, Sequences, Tables
from reinstate.models import StudyList
from reinstate.models.cmr import CMR, CMRState
from reinstate.models.sharing import cells_by, study

# Enough to dwarf the cost of the study phase, and few enough to spread a pooled fit over cores.
SEQUENCES_IN_A_CELL = 256
# The entries of one table in a batch, over all its vectors: about what a core's cache holds.
BATCH_ENTRIES = 2**16
# Where each list has rates of its own, a cell's tables are padded to a multiple of this.
LISTS_IN_A_BLOCK = 16
RATES = ("recall_drift_rate", "choice_sensitivity", "stop_sensitivity", "semantic_support")


class KernelEngine(Engine):
    """Serves CMR, on the CPU."""

    NAME = "kernel"
    WIDTH = WIDTH

    model: CMR

    def __init__(self, model: CMR, data: RecallData, events: Events, groups: np.ndarray) -> None:
        self.model, self.events = model, events
        most = max(16, SEQUENCES_IN_A_CELL // events.recalls.shape[1])
        self.cells = cells_by(model.study_features(data), data, groups, most)
        self.designs = model.recall_features(data)
        similarity = self.designs.pop("similarity", None)
        if self.designs:
            members = self.cells.members()[0]
            self.members = np.pad(members, ((0, 0), (0, -members.shape[1] % LISTS_IN_A_BLOCK)))
        self.batch_size = max(1, BATCH_ENTRIES // (WIDTH * max(data.presented.shape[1], 8) ** 2))
        # Not the data's own longest recall, which would compile anew for each data set.
        self.most_events = max(data.presented.shape[1] + 1, events.recalls.shape[2])
        self.sequences = _sequences(
            data, events, self.cells.order, model.allow_repeated_recalls, similarity
        )

    def score_units(
        self, values: np.ndarray, cells: np.ndarray, count: int, grad: bool
    ) -> tuple[np.ndarray, np.ndarray | None]:
        spans = self.cells.spans[cells]
        spans[count:] = 0
        parts = self.model.parts
        rules = Rules(
            repeats=parts.allow_repeated_recalls,
            softmax=parts.choice == "softmax",
            support_ratio=parts.stopping == "support-ratio",
            adjusted=bool(parts.semantic_cue or parts.floor),
            cue=CUES.index(parts.semantic_cue),
            floor=parts.floor,
            lb=self.events.lb,
            tiny=float(np.finfo(values.dtype).tiny),
        )
        with jax.default_device(jax.devices("cpu")[0]):
            study_lists = self.cells.study_lists_of(cells)
            designs = {name: rows[self.members[cells]] for name, rows in self.designs.items()}
            tables, pullback = _tables(self.model, self.most_events, values, study_lists, designs)
            arrays = Tables(*map(np.asarray, tables))
            nll, d_tables = kernel.score_units(arrays, self.sequences, spans, rules, grad=grad)
            return nll, np.asarray(_pull_back(pullback, d_tables)) if grad else None


@partial(jax.jit, static_argnums=(0, 1))
def _tables(
    model: CMR, events: int, values: Array, study_lists: StudyList, designs: Any
) -> tuple[Tables, Any]:
    """The kernel's tables for (units, WIDTH, parameters) values, and the way back from them."""

    def of_vector(values: Array, study_list: StudyList, designs: Any) -> Tables:
        state = cast(CMRState, study(model, values, study_list))
        params = model.varied(dict(zip(model.parameter_names, values, strict=True)), designs)
        stop = model.parts.least_stop_probability(params, jnp.arange(events), state.studied.sum())
        rates = [params.get(name, jnp.zeros_like(values[0])) for name in RATES]
        of_recall = map(jnp.atleast_2d, [*rates, stop * jnp.ones(events, stop.dtype)])
        return Tables(jnp.vstack([state.retrieved, state.context]), state.targets, *of_recall)

    of_units = jax.vmap(jax.vmap(of_vector, (0, None, None), out_axes=-1))
    return jax.vjp(lambda values: of_units(values, study_lists, designs), values)


@jax.jit
def _pull_back(pullback: Callable[[Tables], tuple[Array]], d_tables: Tables) -> Array:
    return pullback(d_tables)[0]


def _sequences(
    data: RecallData,
    events: Events,
    order: np.ndarray,
    repeats: bool,
    similarity: np.ndarray | None,
) -> Sequences:
    recalls = events.recalls[order]
    rows, recalled = np.arange(len(order))[:, None], np.count_nonzero(recalls[:, 0], axis=1)
    left = np.pad(data.first_presentations[order], ((0, 0), (1, 0)))
    if not repeats:
        left[rows, recalls[:, 0]] = False
    size = recalled + left.sum(axis=1)
    places = np.arange(size.max())
    tail = np.zeros((len(order), len(places)), dtype=recalls.dtype)
    tail[(places >= recalled[:, None]) & (places < size[:, None])] = np.nonzero(left)[1]
    pool = np.repeat(tail[:, None], recalls.shape[1], axis=1)
    pool[:, :, : recalled.max()] += recalls[:, :, : recalled.max()]
    return Sequences(
        pool=(pool - 1).astype(np.uint16),
        recalled=recalled,
        size=size,
        scored=np.ascontiguousarray(events.scored[order]),
        log_weight=events.log_weight[order],
        similarity=np.zeros((1, 0, 0), np.float32) if similarity is None else similarity[order],
    )
