"""Telling the lists of BIDS events apart: across sessions and runs, and after a restart."""

import numpy as np
import pandas as pd

from reinstate.data.cells import (
    PLAIN_INTEGER,
    label_key,
    labels,
    map_distinct,
    number_key,
    numbers,
    word_key,
)
from reinstate.data.columns import describe_list
from reinstate.data.long_table import without_faulty
from reinstate.data.options import Reading

# Each id's column, and its key in a file's name.
ENTITIES = {"subject": "sub", "session": "ses", "run": "run"}

# Working columns, which `to_long_table` removes. No column of a file starts with a space.
FAULT = " fault"  # What is wrong with the row's file, or nothing
SESSION_STARTS = " starts"  # How often the session had been started when the row was written
TESTED = " tested"  # Whether the row's list has a REC_START, if its file has any
UNSTATED = {key: f" unstated {key}" for key in ENTITIES}  # Whether the id is from the file's name


def list_codes(table: pd.DataFrame) -> np.ndarray:
    """For each row, a number from 0 that it shares with the rows that have the same ids."""
    keys = [key for key in (*ENTITIES, "list") if key in table]
    if not keys:
        return np.zeros(len(table), dtype=int)
    return table.groupby(keys, dropna=False, sort=False).ngroup().to_numpy()


def study_comes_before_recall(words: pd.DataFrame) -> bool:
    """Whether every word is in a list that starts with study, and has no study after recall."""
    lists = list_codes(words)
    is_recall = words["trial_type"] == "recall"
    starts_with_recall = is_recall.groupby(lists).first().any()
    recall_has_begun = is_recall.groupby(lists).cummax()
    late_study = (~is_recall & recall_has_begun).any()
    return bool(words["list"].notna().all() and not starts_with_recall and not late_study)


def to_long_table(words: pd.DataFrame, source: str, reading: Reading) -> pd.DataFrame:
    """The long table of some files' study and recall rows, each file's in the order of time."""
    table = _with_ids_spelt_alike(words)
    table["list"] = map_distinct(table["list"], label_key)
    table = _without_faults(table, table[FAULT].to_numpy(), source, reading)
    if "run" in table:
        table = _numbered_through_runs(table, reading)
    table = _without_faults(table, _interruptions(table), source, reading)
    phases_of_lists = table.groupby([list_codes(table), table["trial_type"].to_numpy()])
    position = phases_of_lists.cumcount() + 1
    table = table.drop(columns=[FAULT, SESSION_STARTS, TESTED, *UNSTATED.values()], errors="ignore")
    return table.assign(position=position.to_numpy())


def _with_ids_spelt_alike(words: pd.DataFrame) -> pd.DataFrame:
    """The table with `ses-01` as session 1, if the columns of other files have such numbers."""
    table = words.copy(deep=False)
    for key in ENTITIES:
        if key not in table:
            continue
        ids = table[key].fillna("")
        unstated = table[UNSTATED[key]].ne(False).to_numpy()
        stated = ids[~unstated].unique()
        if key == "run" or (len(stated) and all(map(PLAIN_INTEGER.fullmatch, stated))):
            ids = map_distinct(ids, number_key)
        if (ids == "").all():
            del table[key]
        else:
            table[key] = labels(ids).array
    return table


def _without_faults(
    table: pd.DataFrame, faults: np.ndarray, source: str, reading: Reading
) -> pd.DataFrame:
    """The table without the rows whose fault is not empty, if the user allows that."""
    faulty = faults != ""
    if not faulty.any():
        return table
    first = int(faulty.argmax())
    fault = f"row {table.index[first]} ({describe_list(table, first)}): {faults[first]}"
    return without_faulty(table, faulty, fault, source, reading)


def _numbered_through_runs(table: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """The table with each run's lists numbered on from the run before, if its numbers restart."""
    session = list_codes(table.drop(columns=["run", "list"]))
    trial = numbers(table["list"]).to_numpy()
    rows = pd.DataFrame({"session": session, "run": table["run"].to_numpy(), "trial": trial})
    runs = rows.groupby(["session", "run"])["trial"]

    offsets = []
    last_list_number = 0
    previous_session = None
    for (this_session, _), lowest, highest in runs.agg(["min", "max"]).itertuples():
        if this_session != previous_session:
            last_list_number = 0
        offset = last_list_number if lowest <= last_list_number else 0
        offsets.append(offset)
        last_list_number = highest + offset
        previous_session = this_session
    if not any(offsets):
        return table
    reading.notes.append("List numbers restart in each run, so they were counted on through runs.")
    counted_on = pd.Series(trial + np.array(offsets)[runs.ngroup()])
    return table.assign(list=map_distinct(counted_on, label_key).to_numpy())


def _interruptions(table: pd.DataFrame) -> np.ndarray:
    """For each row, how its list was interrupted, or nothing if it was not."""
    lists = list_codes(table)
    events = table.reset_index(drop=True)
    is_study = events["trial_type"] == "study"
    lengths = is_study.groupby(lists).sum()
    usual = int(lengths.mode().min())

    restarted = events[SESSION_STARTS].groupby(lists).nunique() > 1
    recall_has_begun = (~is_study).groupby(lists).cummax()
    restarted |= (is_study & recall_has_begun).groupby(lists).any()
    if "serialpos" in events:
        is_first_word = is_study & (numbers(events["serialpos"]) == 1)
        restarted |= is_first_word.groupby(lists).sum() > 1
    in_long_list = is_study & (lengths > usual).to_numpy()[lists]
    for number, words in events["item"][in_long_list].groupby(lists[in_long_list]):
        restarted[number] |= _starts_twice([word_key(word) for word in words], usual)

    faults = np.full(len(lengths), "", dtype=object)
    if TESTED in events:
        never_tested = (is_study & events[TESTED].eq(False)).groupby(lists).all()
        cut_short = never_tested & (lengths < usual)
        faults[cut_short] = "this list was broken off before its recall period. Remove its rows."
    faults[restarted] = "this list was restarted, so its rows mix two attempts. Remove them."
    return faults[lists]


def _starts_twice(words: list[str], usual: int) -> bool:
    """Whether a list is the first few words of a list of the usual length, and then all of it."""
    extra = len(words) - usual
    return words[:extra] == words[extra : 2 * extra] and len(set(words)) == usual
