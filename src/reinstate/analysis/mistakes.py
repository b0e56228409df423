"""Repeats and intrusions."""

import numpy as np
import pandas as pd

from reinstate.analysis.groups import By
from reinstate.analysis.tally import Tally
from reinstate.data import INTRUSION, RecallData
from reinstate.data.cells import word_key
from reinstate.data.dataset import UNIDENTIFIED
from reinstate.data.read import DataLike, read
from reinstate.errors import DataError, require_at_least

KINDS = ("prior-list", "extra-list", "unidentified")
EXTRA_LIST, NO_WORD = -1, -2


def repeats(data: DataLike, *, by: By = None) -> pd.DataFrame:
    """The share of responses that repeat a correct recall, and their number `per_list`."""
    data = read(data)
    tally = Tally(data, by)
    tally.count(_groups(tally, data), 0, (data.recalls > 0) & ~data.correct, data.recalls != 0)
    return tally.table("repeats", per_list=tally.per_list)


def intrusions(data: DataLike, *, by: By = None) -> pd.DataFrame:
    """The share of responses that are intrusions of each `kind`, and their number `per_list`.

    A prior-list intrusion was studied earlier in the same session. An unidentified one has no word.
    """
    data = read(data)
    lags, _ = _list_lags(data)
    tally = Tally(data, by, kind=np.array(KINDS))
    for kind, actual in enumerate((lags > 0, lags == EXTRA_LIST, lags == NO_WORD)):
        tally.count(_groups(tally, data), kind, actual, data.recalls != 0)
    return tally.table("intrusions", per_list=tally.per_list)


def intrusion_lag(data: DataLike, *, by: By = None, max_lag: int = 5) -> pd.DataFrame:
    """The share of intrusions whose word was last studied `list_lag` lists before.

    A session's first `max_lag` lists are left out, so that every lag is possible for all others.
    """
    require_at_least(1, max_lag=max_lag)
    data = read(data)
    lags, before = _list_lags(data)
    tally = Tally(data, by, list_lag=np.arange(1, int(max_lag) + 1))
    counted = (data.recalls == INTRUSION) & (lags != NO_WORD) & (before >= max_lag)[:, None]
    for lag in range(int(max_lag)):
        tally.count(_groups(tally, data), lag, counted & (lags == lag + 1), counted)
    return tally.table("intrusion-lag")


def _groups(tally: Tally, data: RecallData) -> np.ndarray:
    lists, responses = map(np.arange, data.recalls.shape)
    return tally.groups.of_responses(lists[:, None], responses)


def _list_lags(chosen: RecallData) -> tuple[np.ndarray, np.ndarray]:
    """Each intrusion's lag or code, shaped like `recalls`, and how far into its session a list is.

    Lists that a selection left out were still studied, so they are searched too.
    """
    data, among = chosen.unselected
    keys = data.keys
    if not pd.api.types.is_integer_dtype(keys["list"]):
        raise DataError(f"{data.source}: the order of lists is needed. Give them whole numbers.")
    session = keys.groupby(list(keys.columns[:-1])).ngroup().to_numpy()
    number = keys["list"].to_numpy()
    spelling, spellings = pd.factorize(data.event_column("item"))
    word, words = pd.factorize(spellings.map(word_key))

    def events(grid: np.ndarray, which: np.ndarray) -> pd.DataFrame:
        lists, column = np.nonzero(which)
        place = {"list": number[lists], "row": lists, "column": column}
        table = pd.DataFrame({"session": session[lists], "word": grid[which], **place})
        return table.sort_values("list", kind="stable")

    studied = events(data.study_grid(word[spelling]), data.presented > 0)
    found = pd.merge_asof(
        events(data.recall_grid(word[spelling]), data.recalls == INTRUSION),
        studied[["session", "word", "list"]].assign(origin=studied["list"]),
        on="list",
        by=["session", "word"],
        allow_exact_matches=False,
    )
    lag = (found["list"] - found["origin"]).fillna(EXTRA_LIST)
    lags = np.zeros(data.recalls.shape, dtype=int)
    lags[found["row"], found["column"]] = lag.mask(words[found["word"]] == UNIDENTIFIED, NO_WORD)
    before = number - pd.Series(number).groupby(session).transform("min").to_numpy()
    return lags[among, : chosen.recalls.shape[1]], before[among]
