"""Gathering lists into cells, which are the units in which a model is run.

Independent lists that look the same to a model make a cell, and share one study phase. For a model
that remembers earlier lists, a cell is a session.
"""

from dataclasses import dataclass
from typing import Any, cast

import jax
import numpy as np
from jax import Array

from reinstate.data import RecallData
from reinstate.data.sessions import History, with_earlier_lists
from reinstate.errors import ModelError
from reinstate.models.observed import studied_words
from reinstate.models.protocol import Model, StudyList

MOST_PADDED_LISTS = 32
# Features as large as word vectors differ between lists, and comparing them would fill the memory.
MOST_COMPARED_BYTES = 1024
MOST_COMPARED_BYTES_AN_ITEM = 64


@dataclass(frozen=True)
class Cells:
    """Lists gathered into cells. A cell's lists share parameter values.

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
        """What the first list of each of the given cells studies."""
        return take_rows(self.study_lists, self.order[self.spans[cells, 0]])


def take_rows(tree: Any, rows: Any) -> Any:
    """These rows of every array in a JAX tree."""
    return jax.tree.map(lambda array: array[rows], tree)


def lists_to_run(model: Model, data: RecallData) -> History:
    """The data, with the earlier lists of their sessions if the model remembers those."""
    if model.remembers:
        return with_earlier_lists(data)
    each_alone = np.arange(len(data))
    return History(data, chosen=each_alone, session=each_alone, number=np.zeros(len(data), int))


def model_features(model: Model, data: RecallData) -> Any:
    """`model.features` as NumPy arrays, once they are known to have a row a list."""
    features = jax.tree.map(np.asarray, model.features(data))
    for rows in jax.tree.leaves(features):
        if rows.shape[:1] != (len(data),) or rows.dtype.kind not in "biuf":
            raise ModelError(f"{type(model).__name__}.features must give numbers, a row a list.")
    return features


def make_study_lists(model: Model, data: RecallData) -> StudyList:
    """What each list studies, in NumPy arrays. JAX gives them a precision when a batch is run."""
    words = studied_words(model, data) if model.predicted.errors else None
    features = model_features(model, data)
    return StudyList(cast(Array, data.presented), features, data.has_repeats, cast(Array, words))


def gather_cells(model: Model, history: History, groups: np.ndarray) -> Cells:
    """The cells of `history.data`, given the group of each of its chosen lists."""
    study_lists = make_study_lists(model, history.data)
    if not model.remembers:
        return cells_by(study_lists, groups)
    group_of_session = np.zeros(history.session.max() + 1, dtype=int)
    group_of_session[history.session[history.chosen]] = groups
    groups = group_of_session[history.session]
    order = np.lexsort((history.number, history.session, groups))
    starts = np.flatnonzero(np.diff(history.session[order], prepend=-1))
    return _cells_from(order, starts, groups, study_lists)


def cells_by(study_lists: StudyList, groups: np.ndarray, most: int | None = None) -> Cells:
    """Cells of lists that are alike, of at most `most` or of a size that needs little padding."""
    kind, counts = _kinds_of_list(study_lists, groups)
    order = np.argsort(kind, kind="stable")
    most = most or min(MOST_PADDED_LISTS, int(np.median(counts)))
    first_of_kind = np.cumsum(counts) - counts
    place_in_kind = np.arange(len(order)) - np.repeat(first_of_kind, counts)
    starts = np.flatnonzero(place_in_kind % most == 0)
    return _cells_from(order, starts, groups, study_lists)


def _kinds_of_list(study_lists: StudyList, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A code for each list, shared by those of one group that study alike, and each code's count.

    Lists are compared as rows of bytes. The group comes first, with its most significant byte
    first, so that the codes ascend with the groups.
    """
    count, length = study_lists.items.shape
    arrays = [groups.astype(">i8"), *jax.tree.leaves(study_lists)]
    bytes_a_list = sum(array[0].nbytes for array in arrays)
    if bytes_a_list > MOST_COMPARED_BYTES + MOST_COMPARED_BYTES_AN_ITEM * length:
        arrays = [arrays[0], np.arange(count, dtype=">i8")]
    columns = [np.ascontiguousarray(array).reshape(count, -1).view(np.uint8) for array in arrays]
    rows = np.hstack(columns)
    one_value_a_row = rows.view(f"V{rows.shape[1]}").ravel()
    _, kind, counts = np.unique(one_value_a_row, return_inverse=True, return_counts=True)
    return kind, counts


def _cells_from(
    order: np.ndarray, starts: np.ndarray, groups: np.ndarray, study_lists: StudyList
) -> Cells:
    """The cells that begin at these places in `order`."""
    spans = np.column_stack([starts, np.append(starts[1:], len(order))])
    return Cells(order, spans, groups[order[starts]], study_lists)
