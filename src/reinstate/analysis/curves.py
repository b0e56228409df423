"""Curves over serial and output position, by psifr's conventions.

Each gives one row for each subject, `by` group and bin, with `value = actual / possible`.
"""

import numpy as np
import pandas as pd

from reinstate.analysis.groups import By
from reinstate.analysis.masking import choices
from reinstate.analysis.tally import Tally
from reinstate.data import RecallData
from reinstate.data.read import DataLike, read
from reinstate.errors import require_at_least


def spc(data: DataLike, *, by: By = None) -> pd.DataFrame:
    """Serial position curve: how often the item at each study `position` is recalled."""
    data = read(data)
    serial_positions = np.arange(data.presented.shape[1])
    tally = Tally(data, by, position=serial_positions + 1)
    groups = tally.groups.of_items(np.arange(len(data)))
    tally.count(groups, serial_positions, _was_recalled(data), data.presented > 0)
    return tally.table("spc")


def proportion_recalled(data: DataLike, *, by: By = None) -> pd.DataFrame:
    """The share of studied items that are recalled, and their number `per_list`.

    An item that is studied twice in a list counts once.
    """
    data = read(data)
    tally = Tally(data, by)
    groups = tally.groups.of_items(np.arange(len(data)))
    is_item = data.first_presentations
    tally.count(groups, 0, _was_recalled(data) & is_item, is_item)
    return tally.table("recall", per_list=tally.per_list)


def _was_recalled(data: RecallData) -> np.ndarray:
    """Shaped like `presented`: whether the item at each serial position was recalled."""
    lists = np.arange(len(data))[:, None]
    # By item code. Padding and intrusions fall in column 0, which is no item.
    recalled = np.zeros((len(data), data.presented.shape[1] + 1), dtype=bool)
    recalled[lists, data.recalls.clip(0)] = True
    return recalled[lists, data.presented] & (data.presented > 0)


def pnr(data: DataLike, *, by: By = None, outputs: int | None = None) -> pd.DataFrame:
    """Probability of nth recall: how often correct recall number `output` is from `position`.

    A position is possible in lists that have such a recall and have not yet recalled its item.
    `outputs` limits the result to the first few outputs.
    """
    data = read(data)
    serial_positions = np.arange(data.presented.shape[1])
    if outputs is None:
        outputs = len(serial_positions)
    require_at_least(1, outputs=outputs)
    tally = Tally(data, by, output=np.arange(1, int(outputs) + 1), position=serial_positions + 1)
    for each in choices(data):
        step = each.where(each.output < outputs)
        bins = step.output[:, None] * len(serial_positions) + serial_positions
        tally.count(tally.groups.of_choices(step), bins, step.chosen, step.available)
    return tally.table("pnr")


def pfr(data: DataLike, *, by: By = None) -> pd.DataFrame:
    """Probability of first recall: how often the first correct recall is from `position`."""
    first = pnr(data, by=by, outputs=1).drop(columns="output")
    first.attrs["measure"] = "pfr"
    return first


def stop_probability(data: DataLike, *, by: By = None) -> pd.DataFrame:
    """How often recall that reaches an output `position` stops there, counting correct recalls.

    Position 1 is stopping with no recall; position k + 1 is stopping after k.
    """
    data = read(data)
    tally = Tally(data, by, position=np.arange(data.presented.shape[1] + 1) + 1)
    total = data.correct.sum(axis=1)

    # Every list could have stopped before its first recall.
    groups = tally.groups.of_responses(np.arange(len(data)), np.array(-1))
    tally.count(groups, 0, actual=total == 0, possible=np.full(len(data), True))
    for step in choices(data, any_order=tally.groups.of_whole_lists):
        groups = tally.groups.of_responses(step.lists, step.response)
        recalled_so_far = step.output + 1
        stopped = total[step.lists] == recalled_so_far
        tally.count(groups, recalled_so_far, stopped, possible=np.full(len(stopped), True))
    return tally.table("stop")
