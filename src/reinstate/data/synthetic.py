"""Data sets whose study lists are real and whose recalls were generated."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from reinstate.data.dataset import INTRUSION, RecallData
from reinstate.data.long_table import COLUMNS, MISSING_LISTS
from reinstate.data.sessions import REPETITION, SOURCE_LIST, has_repetitions


def study_lists(words: np.ndarray, subjects: np.ndarray, source: str) -> RecallData:
    """Lists that nobody has recalled yet, from rows of distinct words and ascending subjects."""
    count, length = words.shape
    lists = pd.DataFrame({"subject": subjects})
    lists["list"] = lists.groupby("subject").cumcount() + 1
    presented = np.tile(np.arange(1, length + 1, dtype=np.int32), (count, 1))

    def make_events() -> pd.DataFrame:
        events = lists.iloc[np.arange(count).repeat(length)].reset_index(drop=True)
        position = presented.ravel().astype("int64")
        return events.assign(trial_type="study", position=position, item=words.ravel())

    return RecallData(presented, np.zeros((count, 1), np.int32), source, lists, make_events)


def rearranged(data: RecallData, rows: np.ndarray, subjects: np.ndarray) -> RecallData:
    """These lists, which may come twice, as those of other subjects, given in ascending order.

    They are numbered afresh, and so declare `missing_lists`: they have no true list lags.
    """
    lists = data.lists.iloc[rows].reset_index(drop=True).assign(subject=subjects)
    lists["list"] = lists.groupby("subject").cumcount() + 1
    lists[MISSING_LISTS] = True

    def make_events() -> pd.DataFrame:
        sizes = data.list_lengths + np.count_nonzero(data.recalls, axis=1)
        old_starts = (np.cumsum(sizes) - sizes)[rows]
        new_starts = np.cumsum(sizes[rows]) - sizes[rows]
        owner = np.repeat(np.arange(len(rows)), sizes[rows])
        old_rows = np.arange(len(owner)) + (old_starts - new_starts)[owner]
        events = data.to_frame().iloc[old_rows].reset_index(drop=True)
        for name in ("subject", "list", MISSING_LISTS):
            events[name] = lists[name].array.take(owner)
        return events

    return RecallData(data.presented[rows], data.recalls[rows], data.source, lists, make_events)


def with_recalls(
    data: RecallData,
    recalls: np.ndarray,
    source: str,
    intrusions: Sequence[str] = (),
    given: Mapping[str, np.ndarray] | None = None,
) -> RecallData:
    """The lists of `data` with other recalls, given as (lists, repeats, events) that end in 0.

    Codes past the longest list's length stand for the words in `intrusions`, in order.
    `given` has (lists, outputs) values of columns for the recall rows.
    With several repeats, each session is gone through that many times, in its own order. Each
    subject's lists are then numbered afresh so that they stay distinct, and `source_list` and
    `repetition` say where each came from.
    """
    repeats = recalls.shape[1]
    origin, repetition = _in_session_order(data, repeats)
    longest = np.count_nonzero(recalls.any(axis=(0, 1)))
    recalls = recalls[origin, repetition, : longest + 1].astype(np.int32)
    lists = data.lists.iloc[origin].reset_index(drop=True)
    if repeats > 1:
        # Lists that are simulated already keep their source, which holds their place in a session.
        if not has_repetitions(data):
            lists[SOURCE_LIST] = lists["list"]
        lists[REPETITION] = repetition + 1
        lists["list"] = lists.groupby("subject").cumcount() + 1
    presented = data.presented[origin]
    width = presented.shape[1]

    def make_events() -> pd.DataFrame:
        events = data.to_frame()
        study = events[events["trial_type"] == "study"]
        positions = np.where(presented > 0, np.arange(1, width + 1), 0)
        serial = np.hstack([positions, recalls])
        row, column = np.nonzero(serial)
        studied = column < width
        starts = np.cumsum(data.list_lengths) - data.list_lengths
        codes = serial[row, column]
        intruded = codes > width
        table = study.iloc[starts[origin[row]] + np.where(intruded, 0, codes - 1)]
        table = table.reset_index(drop=True)
        table.loc[intruded, "item"] = np.array(intrusions, dtype=object)[
            codes[intruded] - width - 1
        ]
        table["trial_type"] = pd.Index(["recall", "study"]).take(studied.astype(int))
        table["position"] = np.where(studied, column, column - width) + 1
        for name in table.columns.difference(list(COLUMNS)):
            # What was measured at study, such as a response time, says nothing of a recall.
            of_list = lists[name].array.take(row) if name in lists else np.nan
            table[name] = table[name].where(studied, of_list)
        for name, values in (given or {}).items():
            at_output = values[origin[row], (column - width).clip(0)]
            spelt = data.event_column(name).name
            table[spelt] = table[spelt].where(studied, at_output)
        if repeats > 1:
            for name in ("list", SOURCE_LIST, REPETITION):
                table[name] = lists[name].array.take(row)
        return table

    coded = np.where(recalls > width, INTRUSION, recalls) if intrusions else recalls
    return RecallData(presented, coded, source, lists, make_events)


def _in_session_order(data: RecallData, repeats: int) -> tuple[np.ndarray, np.ndarray]:
    """The list and repetition, from 0, of each simulated list: by session, repetition and list."""
    starts_session = ~data.keys.drop(columns="list").duplicated().to_numpy()
    session = np.cumsum(starts_session)
    order = np.argsort(np.tile(session, repeats), kind="stable")
    repetition, origin = np.divmod(order, len(data))
    return origin, repetition
