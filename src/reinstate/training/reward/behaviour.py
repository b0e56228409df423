"""How a network recalls fresh lists, at some point of its training."""

import jax
import numpy as np
import pandas as pd
from jax import Array

from reinstate.analysis import MEASURES
from reinstate.analysis.distance import COMPARED
from reinstate.data import RecallData
from reinstate.models.seq2seq.network import Network
from reinstate.runs.journal import Piece
from reinstate.training.reward.task import Task, judge, recall

LISTS_AT_ONCE = 250
# The paper's measures of where recall starts take this many items at each end of the list.
END_ITEMS = 3


def observe(task: Task, network: Network, lists: np.ndarray, draws: np.ndarray) -> Piece:
    """Each list's `events`, the mean `reward`, and the mean (outputs, positions) `attention`."""
    rows = np.resize(np.arange(len(lists)), (-(-len(lists) // LISTS_AT_ONCE), LISTS_AT_ONCE))
    parts = [_observe(task, network, lists[each], draws[each]) for each in rows]
    events, real, reward, attention = (np.concatenate(x)[: len(lists)] for x in zip(*parts))  # noqa: B905
    reached = real[:, : lists.shape[1], None]
    attention = (attention * reached).sum(axis=0) / np.where(reached.any(0), reached.sum(0), np.nan)
    return {"events": events.astype(np.int16), "reward": reward.mean(), "attention": attention}


@jax.jit
def _observe(task: Task, network: Network, lists: Array, draws: Array) -> tuple[Array, ...]:
    def attention(words: Array, events: Array) -> Array:
        state = task.study(network, words)
        return state.follow(events[: len(words)], lambda now, _: now.observables()["attention"])

    events = recall(task, network, lists, draws)
    outcome = jax.vmap(judge, (0, None))(events, task.settings)
    return events, outcome.real, outcome.reward.sum(axis=1), jax.vmap(attention)(lists, events)


def pooled_curves(data: RecallData) -> pd.DataFrame:
    """`measure`, `x` and `value` of the three standard curves, over all lists together."""
    curves = {}
    for measure in COMPARED:
        curve = MEASURES[measure](data)
        sums = curve.groupby("lag" if "lag" in curve else "position")[["actual", "possible"]].sum()
        curves[measure] = sums["actual"] / sums["possible"]
    return pd.concat(curves, names=["measure", "x"]).rename("value").reset_index()


def headline(data: RecallData, curves: pd.DataFrame) -> dict[str, float]:
    """The numbers that the paper's claims are about. Errors are counted a list."""
    spc, pfr, crp = (curves[curves["measure"] == name].set_index("x")["value"] for name in COMPARED)
    return {
        "recall": spc.mean(),
        "first_item_first": pfr[1],
        "primacy": pfr.iloc[:END_ITEMS].sum(min_count=1),
        "recency": pfr.iloc[-END_ITEMS:].sum(min_count=1),
        "lag_plus_1": crp[1],
        "lag_minus_1": crp[-1],
        **{kind: count / len(data) for kind, count in data.error_counts().items()},
    }
