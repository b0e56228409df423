"""Running a model over many lists, in batches of cells, on all cores."""

from typing import Any

import equinox as eqx
import jax
import numpy as np
from jax import Array

from reinstate.data.sessions import History
from reinstate.models.protocol import Model, StudyList
from reinstate.models.runtime import batches, in_parallel
from reinstate.models.sharing import Cells, gather_cells, take_rows
from reinstate.models.stepping import Walk, run_cell

# A batch holds about this many numbers, so that long lists do not multiply the memory used.
BATCH_NUMBERS = 2**20


def batch_size(model: Model, cells: Cells, inputs: Any) -> int:
    """How many cells to run at once, given the lists' inputs. It is a power of two."""
    length = cells.study_lists.items.shape[1]
    lists = np.diff(cells.spans).max()
    events = jax.tree.leaves(inputs)[0][0].size
    study_phases = lists if model.remembers else 1
    choices = model.outcome_count(length) if model.predicted.errors else length
    numbers = study_phases * length**2 + lists * events * choices
    return 2 ** max(0, int(np.log2(BATCH_NUMBERS / numbers)))


def studied_in(model: Model, cells: Cells, members: np.ndarray) -> StudyList:
    """What `run_cell` studies in each of some cells, given their rows of `cells.members()`."""
    return take_rows(cells.study_lists, members if model.remembers else members[:, 0])


def map_lists(model: Model, walk: Walk, history: History, values: np.ndarray, inputs: Any) -> Any:
    """The walk's results for every list of `history.data`, in float64.

    Args:
        values: a row of parameter values for each subject.
        inputs: arrays that begin with the axes (lists, sequences), as the results do.
    """
    data = history.data
    cells = gather_cells(model, history, data.subject_index[history.chosen])
    members, real = cells.members()

    # A batch is run by one model, so it may not mix subjects who each have their own.
    own_models = model.by_subject(data)
    models = own_models or [model]
    model_of_cell = cells.group if own_models else np.zeros_like(cells.group)
    cell_counts = np.bincount(model_of_cell)
    next_power_of_two = 2 ** int(cell_counts.max() - 1).bit_length()
    size = min(batch_size(model, cells, inputs), next_power_of_two)
    work = []
    for own_cells in np.split(np.arange(len(members)), np.cumsum(cell_counts)[:-1]):
        spread = not own_models and 2 * len(own_cells) > size
        work += [own_cells[batch] for batch in batches(len(own_cells), size, spread=spread)]

    def run(batch: np.ndarray) -> Any:
        # Every batch has one shape, so that it is compiled once.
        padded = np.resize(batch, size)
        results = _run_cells(
            models[model_of_cell[batch[0]]],
            walk,
            values[cells.group[padded]],
            studied_in(model, cells, members[padded]),
            take_rows(inputs, members[padded]),
        )
        return jax.tree.map(lambda rows: np.asarray(rows)[: len(batch)][real[batch]], results)

    in_data_order = np.argsort(cells.order)
    return jax.tree.map(lambda *rows: np.concatenate(rows)[in_data_order], *in_parallel(run, work))


@eqx.filter_jit
def _run_cells(model: Model, walk: Walk, values: Array, study_lists: StudyList, inputs: Any) -> Any:
    def of_cell(values: Array, study_lists: StudyList, inputs: Any) -> Any:
        return run_cell(model, walk, values, study_lists, inputs)

    return jax.vmap(of_cell)(values, study_lists, inputs)
