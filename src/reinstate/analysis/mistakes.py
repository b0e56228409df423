"""Repeats and intrusions."""

import numpy as np
import pandas as pd

from reinstate.analysis.groups import By
from reinstate.analysis.tally import Tally
from reinstate.data import INTRUSION, RecallData
from reinstate.data.cells import word_key
from reinstate.data.columns import UNIDENTIFIED
from reinstate.data.read import DataLike, read
from reinstate.data.sessions import SessionOrder, session_order
from reinstate.errors import DataError, require_at_least

# Codes that stand in place of an intrusion's list lag.
UNMATCHED = -1  # No earlier list in the table has its word.
NO_WORD = -2  # Its word was not recorded.


def repeats(data: DataLike, *, by: By = None) -> pd.DataFrame:
    """The share of responses that repeat a correct recall, and their number `per_list`."""
    data = read(data)
    data.require_order("counting errors")
    tally = Tally(data, by)
    is_repeat = (data.recalls > 0) & ~data.correct
    tally.count(_response_groups(tally, data), 0, actual=is_repeat, possible=data.recalls != 0)
    return tally.table("repeats", per_list=tally.per_list)


def intrusions(data: DataLike, *, by: By = None) -> pd.DataFrame:
    """The share of responses that are intrusions of each `kind`, and their number `per_list`.

    A prior-list intrusion was studied earlier in the same session, and an extra-list one was not.
    An unidentified one has no word. Data that lack earlier lists of a session have a fourth kind,
    unknown, for words that may have been studied in those.
    """
    data = read(data)
    data.require_order("counting errors")
    # Lists that a selection left out were still studied, so they are searched too.
    all_data, selected = data.unselected
    order = session_order(all_data)
    lags = _list_lags(all_data, order)[selected, : data.recalls.shape[1]]
    complete = order.complete[selected, None]
    kinds = {
        "prior-list": lags > 0,
        "extra-list": (lags == UNMATCHED) & complete,
        "unidentified": lags == NO_WORD,
    }
    if not order.complete.all():
        kinds["unknown"] = (lags == UNMATCHED) & ~complete
    tally = Tally(data, by, kind=np.array(list(kinds)))
    groups = _response_groups(tally, data)
    responses = data.recalls != 0
    for kind, actual in enumerate(kinds.values()):
        tally.count(groups, kind, actual, responses)
    return tally.table("intrusions", per_list=tally.per_list)


def intrusion_lag(data: DataLike, *, by: By = None, max_lag: int = 5) -> pd.DataFrame:
    """The share of intrusions whose word was last studied `list_lag` lists before.

    A session's first `max_lag` lists are left out, so that every lag is possible for all others.
    Where lists are missing, an intrusion counts only towards the lags that the table can show.
    """
    require_at_least(1, max_lag=max_lag)
    data = read(data)
    data.require_order("counting errors")
    all_data, selected = data.unselected
    order = session_order(all_data)
    if order.renumbered[selected].any():
        raise DataError(
            f"{data.source} has no true list lags: it declares (missing_lists) that lists were "
            "left out and the rest renumbered. Use data whose lists have their original numbers."
        )
    tally = Tally(data, by, list_lag=np.arange(1, int(max_lag) + 1))
    lags = _list_lags(all_data, order)[selected, : data.recalls.shape[1]]
    late_enough = order.lists_before[selected, None] >= max_lag
    counted = (data.recalls == INTRUSION) & (lags != NO_WORD) & late_enough
    observable = _observable_lags(all_data, order, int(max_lag))[selected]
    groups = _response_groups(tally, data)
    for column in range(int(max_lag)):
        possible = counted & observable[:, column, None]
        tally.count(groups, column, possible & (lags == column + 1), possible)
    return tally.table("intrusion-lag")


def _response_groups(tally: Tally, data: RecallData) -> np.ndarray:
    """The group of each entry of `data.recalls`, in a shape that broadcasts to it."""
    lists = np.arange(len(data))
    responses = np.arange(data.recalls.shape[1])
    return tally.groups.of_responses(lists[:, None], responses)


def _word_codes(data: RecallData) -> tuple[np.ndarray, pd.Index]:
    """A code for the word in each row of the long table, and the words that they stand for."""
    spelling, spellings = pd.factorize(data.event_column("item"))
    word, words = pd.factorize(spellings.map(word_key))
    return word[spelling], words


def _word_table(order: SessionOrder, words: np.ndarray, keep: np.ndarray) -> pd.DataFrame:
    """A row for each kept entry of a grid of word codes, in the order of list numbers."""
    row, column = np.nonzero(keep)
    table = pd.DataFrame(
        {
            "session": order.session[row],
            "list": order.number[row],
            "word": words[keep],
            "row": row,
            "column": column,
        }
    )
    return table.sort_values("list", kind="stable")


def _list_lags(data: RecallData, order: SessionOrder) -> np.ndarray:
    """Shaped like `recalls`: each intrusion's list lag, UNMATCHED or NO_WORD, and 0 elsewhere."""
    codes, words = _word_codes(data)
    intruded = _word_table(order, data.recall_grid(codes), data.recalls == INTRUSION)
    # Most studied words never intrude in their session, and leaving them out saves time.
    study_words = data.study_grid(codes)
    intrudes_in_session = np.isin(
        order.session[:, None] * len(words) + study_words,
        intruded["session"] * len(words) + intruded["word"],
    )
    studied = _word_table(order, study_words, intrudes_in_session & (data.presented > 0))
    found = pd.merge_asof(
        intruded,
        studied[["session", "word", "list"]].assign(source=studied["list"]),
        on="list",
        by=["session", "word"],
        allow_exact_matches=False,
    )
    lag = (found["list"] - found["source"]).fillna(UNMATCHED)
    lags = np.zeros(data.recalls.shape, dtype=int)
    lags[found["row"], found["column"]] = lag.mask(words[found["word"]] == UNIDENTIFIED, NO_WORD)
    return lags


def _observable_lags(data: RecallData, order: SessionOrder, max_lag: int) -> np.ndarray:
    """(lists, max_lag) whether the table can show that a word was last studied at each lag.

    The list at that lag must be there. In a session whose lists share words, so must the lists
    between, since any of them may have had the word again.
    """
    observable = np.ones((len(data), max_lag), dtype=bool)
    if order.complete.all():
        return observable
    present = pd.MultiIndex.from_arrays([order.session, order.number])
    for lag in range(1, max_lag + 1):
        sources = pd.MultiIndex.from_arrays([order.session, order.number - lag])
        observable[:, lag - 1] = sources.isin(present)

    codes, _ = _word_codes(data)
    studied = _word_table(order, data.study_grid(codes), data.first_presentations)
    studied_again = studied[studied.duplicated(["session", "word"])]
    shares_words = np.isin(order.session, studied_again["session"])
    observable[shares_words] = np.logical_and.accumulate(observable[shares_words], axis=1)
    return observable
