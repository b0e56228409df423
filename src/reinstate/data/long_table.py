"""From the long table, one row a study or recall event, to a checked data set."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from reinstate.data.advice import NotUnderstoodError
from reinstate.data.arrays import INTRUSION, pad
from reinstate.data.cells import labels, map_distinct, numbers, text, word_key
from reinstate.data.columns import EVENT_COLUMNS, LIST_KEYS, ORDER_UNKNOWN, describe_list
from reinstate.data.dataset import RecallData
from reinstate.data.description import counted
from reinstate.data.list_columns import list_values
from reinstate.data.options import Reading, code_key, how_to_give
from reinstate.errors import DataError, abridge

COLUMNS = (*LIST_KEYS, *EVENT_COLUMNS)
REQUIRED = tuple(name for name in COLUMNS if name != "session")
MAX_LIST_LENGTH = 500
MAX_RESPONSES = 2000
MAX_ROWS = 50_000_000
# The column that says that lists were left out of the file, and the others renumbered.
MISSING_LISTS = "missing_lists"
TRUTH_VALUES = {"true": True, "1": True, "false": False, "0": False, "": False}


class _FaultyListsError(DataError):
    """A fault that leaving out some lists would mend."""

    def __init__(self, message: str, keys: pd.DataFrame) -> None:
        super().__init__(message)
        self.keys = keys


@dataclass(frozen=True)
class _Rows:
    """A table whose index holds the row numbers that the user sees in the file."""

    table: pd.DataFrame
    source: str

    def refuse(
        self,
        bad: np.ndarray | pd.Series,
        problem: str,
        *,
        name_list: bool = True,
        skippable: bool = True,
    ) -> None:
        """Raise for the first bad row. `problem` may quote its cells, as in `{item!r}`."""
        rows = np.flatnonzero(bad)
        if len(rows) == 0:
            return
        first = int(rows[0])
        where = f" ({describe_list(self.table, first)})" if name_list else ""
        cells = {name: text(self.table[name].iloc[first]) for name in EVENT_COLUMNS}
        places = self.table.index[rows].unique()
        also = f" Also at rows {abridge(places[1:])}." if len(places) > 1 else ""
        message = f"{self.source}, row {places[0]}{where}: {problem.format(**cells)}{also}"
        if not (name_list and skippable):
            raise DataError(message)
        raise _FaultyListsError(message, self.table.iloc[rows].filter(LIST_KEYS).drop_duplicates())


def require_few_rows(count: int, source: str) -> None:
    """Refuse more events than the limit."""
    if count > MAX_ROWS:
        raise DataError(f"{source} is past the limit of {MAX_ROWS:,} events. Split it.")


def require_columns(table: pd.DataFrame, source: str) -> None:
    """Refuse a table that lacks a column of the long table."""
    missing = [name for name in REQUIRED if name not in table]
    if missing:
        names = " or ".join(repr(name) for name in missing)
        present = abridge(table.columns, 30) or "none"
        option = how_to_give(f"{missing[0]}=COLUMN")
        raise NotUnderstoodError(
            f"{source}: no column is named {names}. A long table needs {', '.join(REQUIRED)}; "
            f"this one has {present}.",
            remedy=f"Name yours with {option}. Tables of other shapes are read with study_words= "
            "and recall_words=, or with output= or recalled=.",
        )


def from_long_table(table: pd.DataFrame, source: str, reading: Reading | None = None) -> RecallData:
    """The checked data set in a long table whose columns have their usual names."""
    reading = reading or Reading()
    require_few_rows(len(table), source)
    require_columns(table, source)
    if table.empty:
        raise DataError(f"{source} has a header and no rows. Add study and recall rows.")
    # Rows that are ignored, such as instructions, need belong to no list.
    table = without_ignored(table, source, reading)
    table = _with_phases(_Rows(table, source), reading)
    table = _with_ids(_Rows(table, source))
    for name in (MISSING_LISTS, ORDER_UNKNOWN):
        if name in table:
            table[name] = _declared(_Rows(table, source), name)
    # With `skip_faulty`, each round leaves out the lists that have one kind of fault.
    while True:
        try:
            checked = _with_positions_and_items(_Rows(table, source))
            return _to_recall_data(checked, source, reading.notes)
        except _FaultyListsError as error:
            keys = pd.MultiIndex.from_frame(table[error.keys.columns])
            faulty = keys.isin(pd.MultiIndex.from_frame(error.keys))
            fault = str(error).removeprefix(f"{source}, ")
        table = without_faulty(table, faulty, fault, source, reading)


def without_faulty(
    table: pd.DataFrame, faulty: np.ndarray, fault: str, source: str, reading: Reading
) -> pd.DataFrame:
    """The table without the rows of some lists. Without `skip_faulty`, the fault is raised."""
    if not reading.skip_faulty:
        raise DataError(
            f"{source}, {fault} To leave out such lists, give {how_to_give('skip_faulty=true')}."
        )
    keys = table[faulty].filter(LIST_KEYS).drop_duplicates()
    names = "; ".join(describe_list(keys, row) for row in range(len(keys)))
    reading.notes.append(
        f"Left out {counted(len(keys), 'list')} ({names}). The first fault: {fault}"
    )
    return without_rows(table, faulty, source, reading)


def without_ignored(table: pd.DataFrame, source: str, reading: Reading) -> pd.DataFrame:
    """The table without the rows whose `trial_type` the user has said to ignore."""
    types = reading.ignore - reading.study - reading.recall
    if not types or "trial_type" not in table:
        return table
    ignored = map_distinct(table["trial_type"], lambda cell: code_key(cell) in types, bool)
    if not ignored.any():
        return table
    reading.notes.append(f"Left out {counted(int(ignored.sum()), 'row')} of the types to ignore.")
    return without_rows(table, ignored.to_numpy(), source, reading)


def without_rows(
    table: pd.DataFrame, rows: np.ndarray, source: str, reading: Reading
) -> pd.DataFrame:
    """The table without these rows. It is an error if no row is left."""
    if rows.all():
        raise DataError(f"{source} has no list left. {' '.join(reading.notes)}")
    return table[~rows]


def _to_recall_data(table: pd.DataFrame, source: str, notes: list[str]) -> RecallData:
    """The data set, with its rows sorted by list, phase and position."""
    keys = [key for key in LIST_KEYS if key in table]
    lists = table.groupby(keys).ngroup().to_numpy()
    studied = (table["trial_type"] == "study").to_numpy()
    order = np.lexsort((table["position"], ~studied, lists))
    table = table.iloc[order]
    lists = lists[order]
    studied = studied[order]

    rows = _Rows(table, source)
    _check_positions(rows, lists, studied)
    codes = _item_codes(rows, lists, studied)
    events = table.reset_index(drop=True)
    list_lengths = np.bincount(lists[studied])
    response_counts = np.bincount(lists[~studied], minlength=len(list_lengths))
    return RecallData(
        presented=pad(codes[studied], list_lengths),
        recalls=pad(codes[~studied], response_counts, spare=1),
        source=source,
        _lists=_list_table(events, keys, lists, studied, notes),
        _make_events=lambda: events,
    )


def _with_ids(rows: _Rows) -> pd.DataFrame:
    """The table with its subject, session and list ids checked, as integers or text."""
    table = rows.table.copy(deep=False)
    for key in LIST_KEYS:
        if key in table:
            table[key] = labels(table[key])
            rows.refuse(
                table[key] == "",
                f"{key} is empty. Fill it in, or if it is that of the row above, give "
                f"{how_to_give('fill_down=true')}.",
                name_list=False,
            )

    ids = pd.Series(table["subject"].unique())
    respelt = ids[ids.map(word_key).duplicated()]
    rows.refuse(
        table["subject"].isin(respelt),
        "another subject's id differs from this one in letter case alone. Spell one subject's id "
        "the same way throughout, and let two subjects' differ in more than case.",
        name_list=False,
    )
    return table


def _with_phases(rows: _Rows, reading: Reading) -> pd.DataFrame:
    """The table with `study` or `recall` as every row's `trial_type`."""
    phases = {"study": "study", "recall": "recall"}
    phases |= dict.fromkeys(reading.study, "study")
    phases |= dict.fromkeys(reading.recall, "recall")
    types = rows.table["trial_type"]
    phase = map_distinct(types, lambda cell: phases.get(code_key(cell), "?"), "str")
    rows.refuse(
        phase == "?",
        "trial_type is {trial_type!r}, not 'study' or 'recall'. Say what it is with "
        f"{how_to_give('study=VALUE')}, recall=VALUE or ignore=VALUE, with commas between "
        "several values.",
        skippable=False,
    )
    return rows.table.assign(trial_type=phase)


def _declared(rows: _Rows, name: str) -> np.ndarray:
    """For each row, whether any row of its list has a true value in this column."""
    cells = map_distinct(rows.table[name], lambda cell: TRUTH_VALUES.get(code_key(cell)))
    rows.refuse(
        cells.isna(),
        f"{name} must be True or False. If the column means something else, rename it.",
        skippable=False,
    )
    declared = cells.astype(bool)
    if not declared.all():
        keys = [rows.table[key].to_numpy() for key in LIST_KEYS if key in rows.table]
        declared = declared.groupby(keys).transform("any")
    return declared.to_numpy()


def _with_positions_and_items(rows: _Rows) -> pd.DataFrame:
    """The table with its positions checked as integers, and its items as text."""
    table = rows.table.copy(deep=False)
    position = numbers(table["position"])
    rows.refuse(
        ~position.between(1, 2**31) | (position != position.round()),
        "position is {position!r}. Number study and recall events with whole numbers from 1.",
    )
    table["position"] = position.astype("int64")
    table["item"] = map_distinct(table["item"], text, "str")
    rows.refuse(
        table["item"] == "",
        "item is empty. Give the word, or any unstudied text for an unclear response. "
        "A list with no recall needs no recall row.",
    )
    return table


def _check_positions(rows: _Rows, lists: np.ndarray, studied: np.ndarray) -> None:
    """Refuse lists with no study rows, or with positions that are repeated, skipped or too many.

    The rows are sorted. `lists` numbers each row's list, and `studied` marks the study rows.
    """
    position = rows.table["position"].to_numpy()
    new_list = np.diff(lists, prepend=-1) != 0
    new_phase = new_list | (studied != np.roll(studied, 1))
    row_number = np.arange(len(lists))
    phase_start = np.maximum.accumulate(np.where(new_phase, row_number, 0))
    # Each row's place, from 1, among the study rows or the recall rows of its list.
    rank = row_number - phase_start + 1
    remedy = "Remove one"
    if "session" not in rows.table:
        remedy += ", or if lists restart, name a session column (session=COLUMN)"
    rows.refuse(
        new_list & ~studied,
        "this list has recalls and no study rows. Add its study rows, or correct its ids.",
    )
    rows.refuse(
        ~new_phase & (position == np.roll(position, 1)),
        f"this is a second {{trial_type}} row at position {{position}}. {remedy}.",
    )
    skipped = position - rank
    skipped_before = np.where(new_phase, 0, np.roll(skipped, 1))
    rows.refuse(
        studied & (skipped != skipped_before),
        "the study row before position {position} is missing. Number study rows 1, 2, 3, ...",
    )
    rows.refuse(
        rank == np.where(studied, MAX_LIST_LENGTH, MAX_RESPONSES) + 1,
        f"a list may have at most {MAX_LIST_LENGTH} study rows and {MAX_RESPONSES} recall rows. "
        "Check that the list column tells lists apart.",
        skippable=False,
    )


def _item_codes(rows: _Rows, lists: np.ndarray, studied: np.ndarray) -> np.ndarray:
    """For each row, the serial position at which its list first had its word, or INTRUSION."""
    spelling, spellings = pd.factorize(rows.table["item"])
    word_of_spelling, _ = pd.factorize(spellings.map(word_key))
    word_in_list = lists * len(spellings) + word_of_spelling[spelling]
    # Study rows come first in a list, so a word's first row is its first presentation if any.
    row_numbers = pd.Series(np.arange(len(lists)))
    first = row_numbers.groupby(word_in_list, sort=False).transform("first").to_numpy()
    rows.refuse(
        studied & (spelling != spelling[first]),
        "{item!r} was studied earlier in this list in another letter case. Spell one item the "
        "same way each time, and let two items differ in more than case.",
    )
    position = rows.table["position"].to_numpy()
    return np.where(studied[first], position[first], INTRUSION).astype(np.int32)


def _list_table(
    events: pd.DataFrame, keys: list[str], lists: np.ndarray, studied: np.ndarray, notes: list[str]
) -> pd.DataFrame:
    """One row a list, with its ids and the columns that describe whole lists."""
    ids = events.loc[studied & (events["position"] == 1), keys].reset_index(drop=True)
    extras = events.drop(columns=list(COLUMNS), errors="ignore")
    return ids.join(list_values(extras, lists, studied, notes))
