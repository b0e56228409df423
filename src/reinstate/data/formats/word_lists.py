"""Which rows of words and responses make a list, and which lists cannot be trusted."""

import numpy as np
import pandas as pd

from reinstate.data.advice import NotUnderstoodError
from reinstate.data.cells import label_key, map_distinct
from reinstate.data.columns import describe_list
from reinstate.data.description import counted
from reinstate.data.formats.ids import any_in_list, count_in_list, group_numbers, without_lists
from reinstate.data.formats.tables import FILE
from reinstate.data.formats.word_cells import Entries, look_like_whole_lists, with_lists_split
from reinstate.data.formats.word_columns import NO_ANSWER
from reinstate.data.formats.word_events import IS_TEST, RESPONSES, STUDIED
from reinstate.data.long_table import without_rows
from reinstate.data.options import Reading, how_to_give
from reinstate.data.typed import BETWEEN_RESPONSES
from reinstate.errors import DataError

SESSION_KEYS = ("subject", "session")


def in_lists(rows: pd.DataFrame, source: str, reading: Reading) -> pd.DataFrame:
    """The rows of the lists, each with its `list`, and with whole lists split into their items."""
    if reading.study_words is None and "list" in rows:
        return without_second_tests(rows, source, reading)
    if reading.study_words is None:
        return _a_list_a_row(rows, source, reading)
    if not _has(rows, STUDIED).any():
        raise NotUnderstoodError(f"{source}: the column {reading.study_words} has no words.")
    if _holds_whole_lists(rows):
        split = with_lists_split(rows[STUDIED].tolist())
        rows = rows.assign(**{STUDIED: pd.Series(split, rows.index, object)})
        has_list = _has(rows, STUDIED)
        is_test_alone = rows[IS_TEST].to_numpy() & ~has_list
        if not is_test_alone.any():
            return _a_list_a_row(rows[has_list], source, reading)
    _refuse_what_is_no_word(rows, source)
    if "list" not in rows:
        rows = _numbered_by_tests(rows, source, reading)
    rows = _without_rows_of_no_list(rows, source, reading)
    rows = _with_copied_responses_once(rows)
    rows = _without_second_attempts(rows, source, reading)
    rows = _without_untested(rows, source, reading)
    return rows[_has(rows, STUDIED) | _has(rows, RESPONSES)]


def without_second_tests(rows: pd.DataFrame, source: str, reading: Reading) -> pd.DataFrame:
    """The rows without lists that have several typed answers. Rows of one response are fine."""
    lists = group_numbers(rows)
    answered = _has(rows, RESPONSES)
    is_typed = np.array([_has_several_responses(entries) for entries in rows[RESPONSES]], bool)
    # One typed answer among many rows of single responses is only a slip.
    answers = count_in_list(answered, lists)
    is_twice = (answers > 1) & (2 * count_in_list(is_typed, lists) >= answers)
    problem = (
        "this list has several rows of typed responses, so two attempts or two people may share "
        "its ids. Remove one, or name a session column (session=COLUMN)."
    )
    return without_lists(rows, is_twice & answered, problem, source, reading)


def keeps_unanswered(lists: pd.DataFrame, source: str, reading: Reading) -> bool:
    """Whether lists with no row for their test count as lists with no recall. The user must say."""
    count = counted(len(lists), "list")
    if reading.unanswered is None and not reading.skip_faulty:
        raise NotUnderstoodError(
            f"{source} has no row for the recall of {count}, such as {describe_list(lists, 0)}. If "
            f"nothing was recalled, say {how_to_give('unanswered=empty')}. If recall was never "
            "tested, say unanswered=skip.",
            [{"unanswered": "empty"}, {"unanswered": "skip"}],
        )
    if reading.unanswered == "empty":
        return True
    reading.notes.append(
        f"Left out {count} with no row of recall, such as {describe_list(lists, 0)}."
    )
    return False


def _has(rows: pd.DataFrame, name: str) -> np.ndarray:
    """Whether each row has any studied words, or any responses."""
    return rows[name].map(bool).to_numpy(dtype=bool)


def _has_several_responses(entries: list) -> bool:
    """Whether a row's texts hold more than a word or a short phrase."""
    if len(entries) != 1:
        return len(entries) > 1
    content = entries[0].text.strip(",; ")
    return bool(BETWEEN_RESPONSES.search(content)) or len(content.split()) > 2


def _holds_whole_lists(rows: pd.DataFrame) -> bool:
    """Whether a row with studied words has all those of its list, and not just one."""
    if look_like_whole_lists(rows[STUDIED].tolist()):
        return True
    if "list" not in rows:
        return False
    return bool(count_in_list(_has(rows, STUDIED), group_numbers(rows)).max() == 1)


def _a_list_a_row(rows: pd.DataFrame, source: str, reading: Reading) -> pd.DataFrame:
    """Rows that each hold a list and its recall. Without ids, they are numbered in order."""
    if "list" not in rows:
        numbers = rows.groupby(group_numbers(rows, SESSION_KEYS)).cumcount() + 1
        return _with_list_numbers(rows, numbers.to_numpy(), source, reading)
    is_again = pd.Series(group_numbers(rows)).duplicated().to_numpy()
    problem = (
        "an earlier row has the same ids. Remove one, or name a session column (session=COLUMN)."
    )
    return without_lists(rows, is_again, problem, source, reading)


def _with_list_numbers(
    rows: pd.DataFrame, numbers: np.ndarray, source: str, reading: Reading
) -> pd.DataFrame:
    """The rows with these list numbers, which count through each subject's rows."""
    reading.notes.append("No column names the list, so each subject's are numbered in order.")
    rows = rows.assign(list=numbers)
    if FILE not in rows:
        return rows
    files = rows[FILE].groupby(group_numbers(rows, SESSION_KEYS)).transform("nunique")
    problem = "this subject has several files. Remove all but one, or give session=file."
    return without_lists(rows, files.to_numpy() > 1, problem, source, reading)


def _numbered_by_tests(rows: pd.DataFrame, source: str, reading: Reading) -> pd.DataFrame:
    """The rows with list numbers. A new list starts at the first studied word after a test."""
    rows = rows[_has(rows, STUDIED) | rows[IS_TEST].to_numpy()]
    sessions = group_numbers(rows, SESSION_KEYS)
    is_study = _has(rows, STUDIED)
    follows_test = rows[IS_TEST].groupby(sessions).shift(fill_value=True).to_numpy(dtype=bool)
    numbers = pd.Series(is_study & follows_test).groupby(sessions).cumsum().clip(lower=1)
    rows = _with_list_numbers(rows, numbers.to_numpy(), source, reading)

    # A test whose row is blank cannot be seen, and two lists would then run together.
    words = np.bincount(group_numbers(rows), weights=rows[STUDIED].map(len)).astype(int)
    tests_are_marked = reading.gives_any(("trial_type", "study", "recall"))
    if words.max() == 1 or (words.min() < words.max() and not tests_are_marked):
        raise NotUnderstoodError(
            f"{source} does not show where each list starts: going by the responses, lists have "
            f"{words.min()} to {words.max()} words. Name the column that tells lists apart with "
            f"{how_to_give('list=COLUMN')}."
        )
    return rows


def _refuse_what_is_no_word(rows: pd.DataFrame, source: str) -> None:
    """Refuse a fixation cross or the like among the studied words."""
    for row, entries in rows[STUDIED].items():
        if entries and entries[0].text.strip("+*·•") == "":
            raise NotUnderstoodError(
                f"{source}, row {row}: {entries[0].text!r} is no studied word. Name the column "
                f"of the rows' types with {how_to_give('trial_type=COLUMN')}, and its "
                "values with study=VALUE and recall=VALUE."
            )


def _without_rows_of_no_list(rows: pd.DataFrame, source: str, reading: Reading) -> pd.DataFrame:
    """The rows that have a list. One that has none may not hold words, unless the user allows."""
    has_no_list = (map_distinct(rows["list"], label_key).isin(["", *NO_ANSWER])).to_numpy()
    stray = has_no_list & (_has(rows, STUDIED) | _has(rows, RESPONSES))
    if stray.any():
        if not reading.skip_faulty:
            raise DataError(
                f"{source}, row {rows.index[stray][0]} has a word or a response, and no list. If "
                f"that is the list of the row above, give {how_to_give('fill_down=true')}. To "
                "leave out such rows, as those of practice, give skip_faulty=true."
            )
        count = counted(int(stray.sum()), "row")
        reading.notes.append(f"Left out {count} with a word or a response, and no list.")
    return without_rows(rows, has_no_list, source, reading)


def _with_copied_responses_once(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows, with a response that is copied onto all its list's study rows kept on the last."""
    lists = group_numbers(rows)
    is_study = _has(rows, STUDIED)
    if not (is_study & _has(rows, RESPONSES)).any():
        return rows
    responses = pd.Series(pd.factorize(rows[RESPONSES].map(tuple))[0])
    is_copied = (responses.groupby(lists).transform("nunique") == 1).to_numpy()
    is_spare = is_copied & pd.Series(lists).duplicated(keep="last").to_numpy()
    kept: Entries = [
        [] if spare else each for each, spare in zip(rows[RESPONSES], is_spare, strict=True)
    ]
    return rows.assign(**{RESPONSES: pd.Series(kept, rows.index, object)})


def _without_second_attempts(rows: pd.DataFrame, source: str, reading: Reading) -> pd.DataFrame:
    """The rows without lists whose ids are used twice, if the user allows that."""
    lists = group_numbers(rows)
    is_study = _has(rows, STUDIED)
    was_tested = pd.Series(rows[IS_TEST].to_numpy() & ~is_study).groupby(lists).cummax().to_numpy()
    at_fault = is_study & was_tested
    if FILE in rows:
        at_fault |= (rows[FILE] != rows[FILE].groupby(lists).transform("first")).to_numpy()
    problem = (
        "this list starts again, so two attempts or two people may share its ids. Remove one, or "
        "name a session column (session=COLUMN)."
    )
    rows = without_lists(rows, at_fault, problem, source, reading)
    return without_second_tests(rows, source, reading)


def _without_untested(rows: pd.DataFrame, source: str, reading: Reading) -> pd.DataFrame:
    """The rows without lists that were broken off, where every other list ends in a typed test."""
    lists = group_numbers(rows)
    is_study = _has(rows, STUDIED)
    answered = _has(rows, RESPONSES)
    # With a row for each response, a list with no recall has no such row.
    if (answered & is_study).any() or count_in_list(answered, lists).max() > 1:
        return rows
    row_numbers = pd.Series(np.arange(len(rows)))
    last_study_row = row_numbers.where(is_study).groupby(lists).transform("max")
    is_after_study = (row_numbers > last_study_row).to_numpy()
    untested = any_in_list(is_study, lists) & ~any_in_list(is_after_study, lists)
    first_rows = untested & ~pd.Series(lists).duplicated().to_numpy()
    if not untested.any() or keeps_unanswered(rows[first_rows], source, reading):
        return rows
    return without_rows(rows, untested, source, reading)
