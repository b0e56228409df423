"""Running a model over many lists, with one study phase for lists that look the same to it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from reinstate.data import RecallData
from reinstate.errors import ModelError
from reinstate.models.protocol import Model, State, StudyList
from reinstate.models.runtime import batches, in_parallel

MOST_PADDED_LISTS = 32
# Features as large as word vectors differ between lists, and comparing them would fill the memory.
MOST_COMPARED_BYTES = 1024
# Wide enough for rounding in float32.
SUM_TOLERANCE = 1e-4
NO_DISTRIBUTION = (
    "outcome probabilities must be numbers from 0 to 1 that sum to 1. In a variant of CMR, check "
    "that every rate lies from 0 to 1, and that no strength is negative"
)
# A batch holds about this many numbers, so that long lists do not multiply the memory used.
BATCH_NUMBERS = 2**20

OfList = Callable[[State, Any], Any]


@dataclass(frozen=True)
class Cells:
    """Lists gathered into cells. A cell's lists share parameter values and a study phase.

    Attributes:
        order: the lists, by group and then by cell.
        spans: (cells, 2) where each cell starts and ends in `order`.
        group: each cell's group, ascending.
        study_lists: what each list studies, along a leading axis.
    """

    order: np.ndarray
    spans: np.ndarray
    group: np.ndarray
    study_lists: StudyList

    def members(self) -> tuple[np.ndarray, np.ndarray]:
        """(cells, largest cell) each cell's lists, padded with its last, and which are real."""
        starts, ends = self.spans[:, :1], self.spans[:, 1:]
        places = starts + np.arange((ends - starts).max())
        return self.order[np.minimum(places, ends - 1)], places < ends

    def study_lists_of(self, cells: np.ndarray) -> StudyList:
        """What the given cells study."""
        first = self.order[self.spans[cells, 0]]
        return jax.tree.map(lambda rows: rows[first], self.study_lists)


def model_features(model: Model, data: RecallData) -> Any:
    """`model.features` as NumPy arrays, once they are known to have a row a list."""
    features = jax.tree.map(np.asarray, model.features(data))
    leaves = jax.tree.leaves(features)
    if any(rows.shape[:1] != (len(data),) or rows.dtype.kind not in "biuf" for rows in leaves):
        raise ModelError(f"{type(model).__name__}.features must give numbers, a row a list.")
    return features


def gather_cells(model: Model, data: RecallData, groups: np.ndarray) -> Cells:
    """Cells of lists that look the same to the model."""
    # NumPy rows, which become JAX arrays of the right precision when a batch is run.
    items = cast(Array, data.presented)
    return cells_by(StudyList(items, model_features(model, data), data.has_repeats), groups)


def cells_by(study_lists: StudyList, groups: np.ndarray, most: int | None = None) -> Cells:
    """Cells of at most `most` lists, or by default of a size that wastes little on padding."""
    count, length = study_lists.items.shape
    seen = [groups.astype(">i8"), *jax.tree.leaves(study_lists)]
    if sum(x[0].nbytes for x in seen) > MOST_COMPARED_BYTES + 64 * length:
        seen = [seen[0], np.arange(count, dtype=">i8")]
    rows = np.hstack([np.ascontiguousarray(x).reshape(count, -1).view(np.uint8) for x in seen])
    _, kind, counts = np.unique(
        rows.view(f"V{rows.shape[1]}").ravel(), return_inverse=True, return_counts=True
    )
    order = np.argsort(kind, kind="stable")
    most = most or min(MOST_PADDED_LISTS, int(np.median(counts)))
    rank = np.arange(count) - np.repeat(np.cumsum(counts) - counts, counts)
    starts = np.flatnonzero(rank % most == 0)
    first = order[starts]
    return Cells(
        order=order,
        spans=np.column_stack([starts, np.append(starts[1:], count)]),
        group=groups[first],
        study_lists=study_lists,
    )


def study(model: Model, values: Array, study_list: StudyList) -> State:
    """`model.study` for a vector of parameter values in the model's order."""
    state = model.study(dict(zip(model.parameter_names, values, strict=True)), study_list)
    if not isinstance(state, State):
        raise ModelError(f"{type(model).__name__}.study must return a reinstate.State.")
    return state


def outcome_count(model: Model, length: int) -> int:
    """How many outcomes a model has on lists of this length: the stop, items and intrusions."""
    return 1 + length + len(model.intrusions)


def probabilities_of(state: State, count: int) -> Array:
    """The probabilities of the state's `count` outcomes, or NaN if they are no distribution."""
    probabilities = state.outcome_probabilities()
    if probabilities.shape != (count,):
        raise ModelError(
            f"{type(state).__name__}.outcome_probabilities must give {count} numbers: the stop's, "
            f"then each item's. It gave the shape {probabilities.shape}."
        )
    valid = (jnp.abs(probabilities.sum() - 1) < SUM_TOLERANCE) & (probabilities >= 0).all()
    return jnp.where(valid, probabilities, jnp.nan)


def replay(state: State, events: Array, observe: Callable[[State, Array], Any]) -> Any:
    """`observe(state, event)` before each event of a padded sequence, stacked."""

    def step(state: State, event: Array) -> tuple[State, Any]:
        # Nothing after the stop is used, so padding may as well be a valid item.
        return state.retrieve(event.clip(1)), observe(state, event)

    return lax.scan(step, state, events)[1]


def batch_size(cells: Cells, inputs: np.ndarray) -> int:
    """How many cells to run at once, given the lists' inputs: a power of two."""
    length, lists = cells.study_lists.items.shape[1], np.diff(cells.spans).max()
    numbers = length * (length + lists * inputs[0].size)
    return 2 ** max(0, int(np.log2(BATCH_NUMBERS / numbers)))


def map_lists(
    model: Model, of_list: OfList, data: RecallData, values: np.ndarray, inputs: np.ndarray
) -> Any:
    """`of_list(state after study, the list's row of inputs)` for every list, in float64.

    `values` has a row of parameter values for each subject.
    """
    cells = gather_cells(model, data, data.subject_index)
    members, real = cells.members()
    personal = model.by_subject(data)
    owner = cells.group if personal else np.zeros_like(cells.group)
    size = min(batch_size(cells, inputs), 2 ** int(np.bincount(owner).max() - 1).bit_length())
    parts = np.split(np.arange(len(owner)), np.flatnonzero(np.diff(owner)) + 1)

    def run(batch: np.ndarray) -> Any:
        padded = np.resize(batch, size)
        results = _map_cells(
            personal[owner[batch[0]]] if personal else model,
            of_list,
            values[cells.group[padded]],
            cells.study_lists_of(padded),
            inputs[members[padded]],
        )
        return jax.tree.map(lambda rows: np.asarray(rows)[: len(batch)][real[batch]], results)

    restore = np.argsort(cells.order)
    work = [
        part[batch]
        for part in parts
        for batch in batches(len(part), size, spread=not personal and 2 * len(part) > size)
    ]
    return jax.tree.map(lambda *rows: np.concatenate(rows)[restore], *in_parallel(run, work))


@eqx.filter_jit
def _map_cells(
    model: Model, of_list: OfList, values: Array, study_lists: StudyList, inputs: Array
) -> Any:
    def of_cell(values: Array, study_list: StudyList, inputs: Array) -> Any:
        return jax.vmap(of_list, (None, 0))(study(model, values, study_list), inputs)

    return jax.vmap(of_cell)(values, study_lists, inputs)
