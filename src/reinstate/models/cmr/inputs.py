"""What CMR's optional parts take from the data, with a row a list."""

import numpy as np

from reinstate.data import RecallData
from reinstate.data.dataset import pad
from reinstate.errors import DataError
from reinstate.models.cmr.parameters import OF_RECALL, OF_STUDY_EVENTS
from reinstate.models.formulas import Covariate

POSITION = "position"
MOST_SOURCES = 30


def amounts(data: RecallData, column: str | bool) -> np.ndarray:
    """(lists, length) how much distraction each study event has: a column's number, or else 1."""
    values = data.study_values(column) if isinstance(column, str) else 1.0 * (data.presented > 0)
    if (values < 0).any():
        raise DataError(
            f"{data.source}: {column} is an amount of distraction, and cannot be negative."
        )
    return values


def sources(data: RecallData, column: str) -> np.ndarray:
    """(lists, length, sources) one-hot. Padding has the last item's.

    They are numbered as they appear in each list, so that more lists look alike.
    """
    kinds = data.study_categories(column)
    kinds = np.where(kinds > 0, kinds, kinds[np.arange(len(data)), data.list_lengths - 1][:, None])
    first = np.column_stack([(kinds == kind[:, None]).argmax(axis=1) for kind in kinds.T])
    order = np.take_along_axis((first == np.arange(kinds.shape[1])).cumsum(axis=1), first, axis=1)
    if order.max() > MOST_SOURCES:
        raise DataError(f"{data.source}: {column} has over {MOST_SOURCES} values in one list.")
    return order[:, :, None] == np.arange(1, order.max() + 1)


def covariate_columns(
    data: RecallData, parameter: str, covariate: Covariate, keep_repeats: bool
) -> np.ndarray:
    """(lists, 1 or events, labels). Entry k of a recall's events holds from the kth recall on."""
    column, length = covariate.column, data.presented.shape[1]
    if data.level(column) == "list" or parameter not in OF_STUDY_EVENTS | OF_RECALL:
        return covariate.coded(data.list_column(column).to_numpy()[:, None], data.source)
    if parameter in OF_STUDY_EVENTS:
        studied = data.study_grid(data.event_column(column))[data.presented > 0]
        coded = covariate.coded(studied, f"{data.source}, on study rows")
        return np.stack([pad(each, data.list_lengths) for each in coded.T], axis=-1)
    outputs = max(length, data.cleaned_recalls(keep_repeats=keep_repeats).shape[1] - 1)
    values = (
        np.tile(np.arange(1, outputs + 1), (len(data), 1))
        if column == POSITION
        else values_by_output(data, column, outputs, keep_repeats)
    )
    coded = covariate.coded(values, f"{data.source}, on recall rows")
    return np.pad(coded, ((0, 0), (1, 0), (0, 0)))


def values_by_output(data: RecallData, column: str, outputs: int, keep_repeats: bool) -> np.ndarray:
    """(lists, outputs) a column's values at the scored recalls.

    A simulation may outlast the person, so a list's values go round again, and a list without
    any borrows another's.
    """
    scored = data.recalls > 0 if keep_repeats else data.correct
    values, counts = data.recall_grid(data.event_column(column))[scored], scored.sum(axis=1)
    if not len(values):
        raise DataError(f"{data.source} has no recall to take {column} from.")
    starts = np.cumsum(counts) - counts
    return values[(starts[:, None] + np.arange(outputs) % counts.clip(1)[:, None]) % len(values)]
