"""The standard curves, by psifr's conventions.

Each gives one row for each subject, `by` group and bin, with `value = actual / possible`.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from reinstate.analysis.masking import choices, transitions
from reinstate.analysis.tally import By, Tally
from reinstate.data.read import DataLike, read
from reinstate.errors import require_at_least


def spc(data: DataLike, *, by: By = None) -> pd.DataFrame:
    """Serial position curve: how often the item at each study `position` is recalled."""
    data = read(data)
    lists, serial = np.arange(len(data)), np.arange(data.presented.shape[1])
    recalled = np.zeros((len(data), len(serial) + 1), dtype=bool)
    recalled[lists[:, None], data.recalls.clip(0)] = True
    studied = data.presented > 0
    tally = Tally(data, by, position=serial + 1)
    tally.add(lists, serial, recalled[lists[:, None], data.presented] & studied, studied)
    return tally.table("spc")


def pnr(data: DataLike, *, by: By = None, outputs: int | None = None) -> pd.DataFrame:
    """Probability of nth recall: how often correct recall number `output` is from `position`.

    A position is possible in lists that have such a recall and have not yet recalled its item.
    `outputs` limits the result to the first few outputs.
    """
    data = read(data)
    serial = np.arange(data.presented.shape[1])
    outputs = len(serial) if outputs is None else outputs
    require_at_least(1, outputs=outputs)
    tally = Tally(data, by, output=np.arange(1, outputs + 1), position=serial + 1)
    for step in choices(data):
        early = step.output < outputs
        bins = step.output[early, None] * len(serial) + serial
        tally.add(step.lists[early], bins, step.item[early, None] == serial, step.available[early])
    return tally.table("pnr")


def pfr(data: DataLike, *, by: By = None) -> pd.DataFrame:
    """Probability of first recall: how often the first correct recall is from `position`."""
    first = pnr(data, by=by, outputs=1).drop(columns="output")
    first.attrs["measure"] = "pfr"
    return first


def lag_crp(data: DataLike, *, by: By = None) -> pd.DataFrame:
    """Conditional response probability: how often a possible transition of each `lag` is made.

    Transitions to or from a repeat or an intrusion do not count.
    """
    data = read(data)
    serial = np.arange(data.presented.shape[1])
    tally = Tally(data, by, lag=np.arange(-serial[-1], serial[-1] + 1))
    for step in transitions(data):
        bins = serial - step.previous[:, None] + serial[-1]
        tally.add(step.lists, bins, step.item[:, None] == serial, step.available)
    return tally.table("lag-crp")


def stop_probability(data: DataLike, *, by: By = None) -> pd.DataFrame:
    """How often recall that reaches an output `position` stops there, counting correct recalls.

    Position 1 is stopping with no recall; position k + 1 is stopping after k.
    """
    data = read(data)
    before = np.arange(data.presented.shape[1] + 1)
    total = data.correct.sum(axis=1, keepdims=True)
    tally = Tally(data, by, position=before + 1)
    tally.add(np.arange(len(data)), before, total == before, total >= before)
    return tally.table("stop")


MEASURES: dict[str, Callable[..., pd.DataFrame]] = {
    "spc": spc,
    "pfr": pfr,
    "pnr": pnr,
    "lag-crp": lag_crp,
    "stop": stop_probability,
}
