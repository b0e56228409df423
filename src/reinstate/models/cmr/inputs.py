"""What CMR's optional parts take from the data, with a row a list."""

import numpy as np
import pandas as pd

from reinstate.data import RecallData
from reinstate.data.cells import header_name, labels, map_distinct, numbers, text
from reinstate.data.dataset import pad
from reinstate.data.options import code_key
from reinstate.data.sessions import SOURCE_LIST, has_repetitions
from reinstate.errors import DataError, abridge
from reinstate.models.cmr.parameters import OF_LISTS, OF_RECALL, OF_STUDY_EVENTS
from reinstate.models.covariates import Covariate
from reinstate.models.protocol import RECALLS_PER_ITEM

POSITION = "position"
PRESENTATION = "presentation"
MOST_SOURCES = 30
EMOTIONAL = ("positive", "negative", "emotional", "pos", "neg", "1", "-1", "true")
NEUTRAL = ("neutral", "neu", "0", "false")


def study_column(data: RecallData, name: str) -> np.ndarray:
    """One of a variant's `COLUMNS`, as (lists,) or (lists, length) numbers.

    `COLUMN=VALUE` is 1 where the column has that value, and 0 elsewhere. `presentation` counts how
    often a list has presented each event's word so far. `C(COLUMN)` is as `sources` gives it.
    """
    if name.startswith("C(") and name.endswith(")"):
        return 1.0 * sources(data, name[2:-1].strip())
    column, is_test, value = (part.strip() for part in name.partition("="))
    if data.has_column(column):
        _require_study_rows(data, column, "COLUMNS are of study", "Put it in RECALL_COLUMNS.")
    if is_test:
        cells = _study_cells(data, column)
        _require_value(data, column, value)
        values = 1.0 * (cells == code_key(value))
    elif column == PRESENTATION and not data.has_column(PRESENTATION):
        same_item = data.presented[:, :, None] == data.presented[:, None, :]
        return padded_with_last(np.tril(same_item).sum(axis=2).astype(float), data)
    elif header_name(column) == "list":
        return Covariate("", column).coded(list_column(data, column), data.source)[:, 0]
    elif data.has_column(column) and numbers(data.event_column(column)).isna().all():
        raise DataError(
            f"{data.source}: {column} holds no numbers. In COLUMNS, write '{column}=VALUE' for the "
            f"events that have one value, or 'C({column})' for all its values."
        )
    else:
        values = data.study_values(column)
    return values[:, 0] if data.level(column) == "list" else padded_with_last(values, data)


def list_column(data: RecallData, column: str) -> pd.Series:
    """A column's value for each list. A simulated repeat has its original's `list`."""
    if header_name(column) != "list" or not has_repetitions(data):
        return data.list_column(column)
    source = data.lists[SOURCE_LIST]
    return labels(source.where(source.notna(), data.lists["list"]))


def recall_column(data: RecallData, column: str, keep_repeats: bool) -> np.ndarray:
    """(lists, outputs + 1) a column's number at the kth recall, with 0 before the first."""
    covariate = Covariate("recall_drift_rate", column)
    columns = covariate_columns(data, covariate, keep_repeats)[:, :, 0]
    return np.broadcast_to(columns, (len(data), most_outputs(data, keep_repeats) + 1))


def emotional(data: RecallData, column: str) -> np.ndarray:
    """(lists, length) whether each studied item is emotional, and not neutral."""
    _require_study_rows(data, column, "emotion belongs to the studied words")
    cells = _study_cells(data, column)
    if unknown := set(cells[data.presented > 0]) - {*EMOTIONAL, *NEUTRAL}:
        raise DataError(
            f"{data.source}: {column} is {abridge(map(repr, sorted(unknown)))} on some study rows. "
            "It must be positive, negative or neutral, or 1, -1 or 0. Recode ratings as one of "
            "those."
        )
    return np.isin(cells, EMOTIONAL)


def padded_with_last(values: np.ndarray, data: RecallData) -> np.ndarray:
    """(lists, length) values whose padding repeats each list's last, and so is just as valid."""
    last = values[np.arange(len(data)), data.list_lengths - 1]
    return np.where(data.presented > 0, values, last[:, None])


def most_outputs(data: RecallData, keep_repeats: bool) -> int:
    """How many recalls a list has numbers for."""
    length = data.presented.shape[1]
    return RECALLS_PER_ITEM * length if keep_repeats else length


def _study_cells(data: RecallData, column: str) -> np.ndarray:
    """(lists, length) a column's values on the study rows, spelt alike."""
    if data.level(column) == "list":
        cells = map_distinct(list_column(data, column), code_key).to_numpy()
        return np.broadcast_to(cells[:, None], data.presented.shape)
    return data.study_grid(map_distinct(data.event_column(column), code_key))


def _require_value(data: RecallData, column: str, value: str) -> None:
    """Refuse a misspelt value. The lists that these were selected from may have it."""
    values = data.unselected[0].event_column(column).dropna().unique()
    if code_key(value) not in map(code_key, values):
        raise DataError(
            f"{data.source}: {column} is never {value!r}. It is {abridge(map(text, values), 10)}."
        )


def amounts(data: RecallData, column: str | bool) -> np.ndarray:
    """(lists, length) how much distraction each study event has: a column's number, or else 1."""
    if not isinstance(column, str):
        return 1.0 * (data.presented > 0)
    _require_study_rows(data, column, "distraction comes before recall")
    values = data.study_values(column)
    if (values < 0).any():
        raise DataError(
            f"{data.source}: {column} is an amount of distraction, and cannot be negative."
        )
    return values


def sources(data: RecallData, column: str) -> np.ndarray:
    """(lists, length, sources) one-hot. Padding has the last item's.

    They are numbered as they appear in each list, so that more lists look alike.
    """
    _require_study_rows(data, column, "a source belongs to the studied words")
    kinds = padded_with_last(data.study_categories(column), data)
    # For each study event, the first event of its list that has the same source.
    first = np.column_stack([(kinds == kind[:, None]).argmax(axis=1) for kind in kinds.T])
    is_new_source = first == np.arange(kinds.shape[1])
    order = np.take_along_axis(is_new_source.cumsum(axis=1), first, axis=1)
    if order.max() > MOST_SOURCES:
        raise DataError(f"{data.source}: {column} has over {MOST_SOURCES} values in one list.")
    return order[:, :, None] == np.arange(1, order.max() + 1)


def covariate_level(data: RecallData, parameter: str, column: str) -> str:
    """Whether a parameter takes a column's value for each "list", "study" event or "recall"."""
    column_level = data.level(column)
    if column_level == "list":
        return "list"
    if parameter in OF_LISTS:
        _require_study_rows(data, column, f"{parameter} has one value for a list")
        return "list"
    if parameter in OF_STUDY_EVENTS:
        _require_study_rows(data, column, f"{parameter} acts during study")
        return "study"
    # A user's own parameter goes by the rows that have the column.
    return "recall" if parameter in OF_RECALL else column_level


def _require_study_rows(data: RecallData, column: str, need: str, remedy: str = "") -> None:
    """Refuse a column that only recall rows have. `need` says why it will not do."""
    if data.level(column) == "recall" and data.event_column(column).notna().any():
        raise DataError(
            f"{data.source}: {column} is a column of recall rows, and {need}. "
            f"{remedy or 'Use a column of study rows or of whole lists.'}"
        )


def covariate_source(data: RecallData, parameter: str, column: str) -> str:
    """Where a parameter's covariate is read from, for messages."""
    level = covariate_level(data, parameter, column)
    return data.source if level == "list" else f"{data.source}, on {level} rows"


def covariate_cells(data: RecallData, parameter: str, column: str, keep_repeats: bool) -> pd.Series:
    """A column's values wherever a parameter uses them: for lists, study events or recalls."""
    level = covariate_level(data, parameter, column)
    if level == "list":
        return list_column(data, column)
    if level == "study":
        return pd.Series(data.study_grid(data.event_column(column))[data.presented > 0])
    if column == POSITION:
        recalls = data.cleaned_recalls(keep_repeats=keep_repeats)
        # Lists that are yet to be simulated have no recalls, and may reach any output position.
        return pd.Series(np.nonzero(recalls if recalls.any() else data.presented)[1] + 1)
    return pd.Series(_at_scored_recalls(data, column, keep_repeats)[0])


def covariate_columns(data: RecallData, covariate: Covariate, keep_repeats: bool) -> np.ndarray:
    """(lists, 1 or events, labels). Entry k of a recall's events holds from the kth recall on."""
    parameter, column = covariate.parameter, covariate.column
    level = covariate_level(data, parameter, column)
    source = covariate_source(data, parameter, column)
    if level == "list":
        return covariate.coded(list_column(data, column), source)[:, None]
    if level == "study":
        cells = covariate_cells(data, parameter, column, keep_repeats)
        coded = covariate.coded(cells, source)
        return np.stack(
            [padded_with_last(pad(x, data.list_lengths), data) for x in coded.T], axis=-1
        )

    longest_recall = data.cleaned_recalls(keep_repeats=keep_repeats).shape[1] - 1
    outputs = most_outputs(data, keep_repeats)
    if longest_recall > outputs:
        raise DataError(
            f"{source}: a list has {longest_recall} recalls, and a covariate of recalls is "
            f"followed for at most {RECALLS_PER_ITEM} an item. Leave that list out."
        )
    if column == POSITION and not covariate.levels:
        recalls_so_far = np.arange(outputs + 1) - covariate.centre
        return np.tile(recalls_so_far[:, None], (len(data), 1, 1))
    if column == POSITION:
        covariate.coded(pd.Series(np.arange(longest_recall) + 1), source)
        # A simulation may pass the last level. It is then at the reference, as the first event is.
        later_levels = np.array(covariate.levels[1:], dtype=int)
        return np.tile(1.0 * (np.arange(outputs + 1)[:, None] == later_levels), (len(data), 1, 1))
    values = values_by_output(data, column, outputs, keep_repeats)
    coded = covariate.coded(pd.Series(values.ravel()), source)
    # Nothing has been measured before the first recall, so that event is at the reference.
    return np.pad(coded.reshape(len(data), outputs, -1), ((0, 0), (1, 0), (0, 0)))


def events_in_use(
    data: RecallData, parameter: str, design: np.ndarray, keep_repeats: bool
) -> np.ndarray:
    """(lists, events) which entries of a parameter's design take part in the likelihood."""
    events = np.arange(design.shape[1])
    if len(events) == 1:
        return np.ones((len(data), 1), dtype=bool)
    if len(events) == data.presented.shape[1]:
        return data.presented > 0
    recalled = np.count_nonzero(data.cleaned_recalls(keep_repeats=keep_repeats), axis=1)
    first = 1 if parameter in ("recall_drift_rate", "B_rec") else 0
    return (first <= events) & (events <= recalled[:, None])


def values_by_output(data: RecallData, column: str, outputs: int, keep_repeats: bool) -> np.ndarray:
    """(lists, outputs) a column's values at the scored recalls.

    A simulation may outlast the person, so a list's values go round again, and a list without
    any borrows another's.
    """
    if not data.correct.any() and data.unselected[0].correct.any():
        borrowed, _ = _at_scored_recalls(data.unselected[0], column, keep_repeats)
        return np.resize(borrowed, (len(data), outputs))
    values, counts = _at_scored_recalls(data, column, keep_repeats)
    starts = np.cumsum(counts) - counts
    within_list = np.arange(outputs) % counts.clip(1)[:, None]
    return values[(starts[:, None] + within_list) % len(values)]


def _at_scored_recalls(
    data: RecallData, column: str, keep_repeats: bool
) -> tuple[np.ndarray, np.ndarray]:
    """A column's values at all the scored recalls, and how many of them each list has."""
    scored = data.recalls > 0 if keep_repeats else data.correct
    if not scored.any():
        raise DataError(f"{data.source} has no recall to take {column} from.")
    values = data.recall_grid(data.event_column(column))[scored]
    if data.level(column) == "study" and pd.isna(values).all():
        raise DataError(
            f"{data.source}: {column} is a column of study rows, and it is needed during recall. "
            "Use a column of recall rows or of whole lists."
        )
    return values, scored.sum(axis=1)
