"""Data sets whose study lists are real and whose recalls were generated."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from reinstate.data.dataset import INTRUSION, RecallData
from reinstate.data.long_table import COLUMNS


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
    """These lists, which may come twice, as those of other subjects, given in ascending order."""
    lists = data.lists.iloc[rows].reset_index(drop=True).assign(subject=subjects)
    lists["list"] = lists.groupby("subject").cumcount() + 1

    def make_events() -> pd.DataFrame:
        sizes = data.list_lengths + np.count_nonzero(data.recalls, axis=1)
        owner = np.repeat(np.arange(len(rows)), sizes[rows])
        offsets = (np.cumsum(sizes) - sizes)[rows] - (np.cumsum(sizes[rows]) - sizes[rows])
        events = data.to_frame().iloc[np.arange(len(owner)) + offsets[owner]].reset_index(drop=True)
        return events.assign(subject=subjects[owner], list=lists["list"].to_numpy()[owner])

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
    With several repeats, each subject's lists are numbered afresh so that they stay distinct,
    and `source_list` and `repetition` say where each came from.
    """
    repeats = recalls.shape[1]
    origin = np.repeat(np.arange(len(data)), repeats)
    recalls = recalls.reshape(len(origin), -1)
    recalls = recalls[:, : np.count_nonzero(recalls.any(axis=0)) + 1].astype(np.int32)
    lists = data.lists.iloc[origin].reset_index(drop=True)
    if repeats > 1:
        lists = lists.assign(
            source_list=lists["list"],
            repetition=np.tile(np.arange(1, repeats + 1), len(data)),
            list=lists.groupby("subject").cumcount() + 1,
        )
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
            for name in ("list", "source_list", "repetition"):
                table[name] = lists[name].array.take(row)
        return table

    coded = np.where(recalls > width, INTRUSION, recalls) if intrusions else recalls
    return RecallData(presented, coded, source, lists, make_events)
