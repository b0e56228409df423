"""How a network recalls fresh lists, at some point of its training."""

import math

import jax
import numpy as np
import pandas as pd
from jax import Array

from reinstate.analysis import MEASURES
from reinstate.analysis.distance import COMPARED
from reinstate.data import RecallData
from reinstate.models.seq2seq.network import Network
from reinstate.runs.journal import Piece
from reinstate.training.reward.compiling import compiled
from reinstate.training.reward.task import RecallTask, judge, recall

LISTS_AT_ONCE = 250
# The paper's measures of where recall starts take this many items at each end of the list.
END_ITEMS = 3


def observe(task: RecallTask, network: Network, lists: np.ndarray, draws: np.ndarray) -> Piece:
    """Each list's `events`, the mean `reward`, and the mean (outputs, positions) `attention`."""
    events, happened, reward, attention = _observe_each(task, network, lists, draws)
    # Attention is averaged over the lists whose recall reached each output position.
    reached = happened[:, : lists.shape[1], None]
    lists_reaching = np.where(reached.any(axis=0), reached.sum(axis=0), np.nan)
    return {
        "events": events.astype(np.int16),
        "reward": reward.mean(),
        "attention": (attention * reached).sum(axis=0) / lists_reaching,
    }


def sample_recalls(
    task: RecallTask, network: Network, lists: np.ndarray, draws: np.ndarray
) -> np.ndarray:
    """(lists, events) the network's recall of each list."""
    return _observe_each(task, network, lists, draws)[0]


def _observe_each(
    task: RecallTask, network: Network, lists: np.ndarray, draws: np.ndarray
) -> list[np.ndarray]:
    """What `_observe_batch` gives, for any number of lists."""
    count = len(lists)
    # The last batch is filled up with repeats, so that one shape is compiled.
    batches = np.resize(np.arange(count), (math.ceil(count / LISTS_AT_ONCE), LISTS_AT_ONCE))
    results = [_observe_batch(task, network, lists[rows], draws[rows]) for rows in batches]
    return [np.concatenate(parts)[:count] for parts in zip(*results, strict=True)]


@compiled
def _observe_batch(
    task: RecallTask, network: Network, lists: Array, draws: Array
) -> tuple[Array, ...]:
    """Each list's events, which of them happened, its total reward, and its attention weights."""

    def attention(words: Array, events: Array) -> Array:
        state = task.study(network, words)
        return state.follow(events[: len(words)], lambda now, _: now.observables()["attention"])

    events = recall(task, network, lists, draws)
    outcome = jax.vmap(lambda each: judge(each, lists.shape[1], task.rewards))(events)
    return events, outcome.happened, outcome.reward.sum(axis=1), jax.vmap(attention)(lists, events)


def pooled_curves(data: RecallData) -> pd.DataFrame:
    """`measure`, `x` and `value` of the three standard curves, over all lists together."""
    curves = {}
    for measure in COMPARED:
        curve = MEASURES[measure](data)
        x = "lag" if "lag" in curve else "position"
        sums = curve.groupby(x)[["actual", "possible"]].sum()
        curves[measure] = sums["actual"] / sums["possible"]
    return pd.concat(curves, names=["measure", "x"]).rename("value").reset_index()


def recall_measures(data: RecallData, curves: pd.DataFrame) -> dict[str, float]:
    """The measures that the paper's claims are about. Errors are mean counts for a list."""

    def curve(measure: str) -> pd.Series:
        return curves[curves["measure"] == measure].set_index("x")["value"]

    spc, pfr, crp = (curve(measure) for measure in COMPARED)
    measures = {
        "recall": spc.mean(),
        "first_item_first": pfr[1],
        "primacy": pfr.iloc[:END_ITEMS].sum(min_count=1),
        "recency": pfr.iloc[-END_ITEMS:].sum(min_count=1),
        "lag_plus_1": crp[1],
        "lag_minus_1": crp[-1],
    }
    for kind, count in data.error_counts().items():
        measures[kind] = count / len(data)
    return measures


def transition_shares(data: RecallData) -> dict[str, float]:
    """The shares of all transitions, errors included, that go to the next and the previous item.

    Near-perfect recall seldom leaves lag −1 open, so there the CRP is noisy and these are not.
    """
    before, after = data.recalls[:, :-1], data.recalls[:, 1:]
    transitions = np.count_nonzero(after) or np.nan
    lags = (after - before)[(before > 0) & (after > 0)]
    return {
        "forward_transitions": np.count_nonzero(lags == 1) / transitions,
        "backward_transitions": np.count_nonzero(lags == -1) / transitions,
    }
