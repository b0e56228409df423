"""From rows of words and responses, each in its list, to the long table."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from reinstate.data.advice import NotUnderstoodError
from reinstate.data.cells import is_number
from reinstate.data.columns import EVENT_COLUMNS, TYPED
from reinstate.data.formats.codes import study_words
from reinstate.data.formats.ids import group_numbers
from reinstate.data.formats.matrices import Matrices, anonymous_words
from reinstate.data.formats.plain import as_matrix, list_lengths, refuse_likely_positions
from reinstate.data.formats.word_cells import Entries, is_an_answer, item_of
from reinstate.data.formats.word_columns import WordColumns, numbered_families
from reinstate.data.long_table import MAX_LIST_LENGTH, MAX_RESPONSES, require_few_rows
from reinstate.data.options import CODE_OPTIONS, Reading
from reinstate.data.typed import BETWEEN_RESPONSES, Splitter
from reinstate.errors import DataError

# Working columns. No column of a file starts with a space.
STUDIED = " studied"  # The row's studied words, as a list of `Entry`
RESPONSES = " responses"  # Its responses, as a list of `Entry`
IS_TEST = " is test"  # Whether the row is of a test of recall, even if it has no response


class WordRows(NamedTuple):
    """Rows with their ids and the working columns, and the columns that their words came from."""

    rows: pd.DataFrame
    study: Sequence[WordColumns]
    recall: Sequence[WordColumns]


class _Event(NamedTuple):
    """A study or recall event, and the row and numbered column that it came from."""

    row: int
    column: int
    position: int
    item: str
    typed: str | None = None


def long_table_of(words: WordRows, source: str, reading: Reading) -> pd.DataFrame:
    """The long table. Each event keeps the other cells of the row that it came from."""
    rows = words.rows
    if rows.empty:
        raise NotUnderstoodError(f"{source} has no list left. {' '.join(reading.notes)}")
    lists = group_numbers(rows)
    study_columns = [column for each in words.study for column in each.columns]
    recall_columns = [column for each in words.recall for column in each.columns]
    others = rows.drop(
        columns=[STUDIED, RESPONSES, IS_TEST, *study_columns, *recall_columns], errors="ignore"
    )
    others = others.rename(columns={name: f"original_{name}" for name in (*EVENT_COLUMNS, TYPED)})
    studied: Entries = rows[STUDIED].tolist()
    responses: Entries = rows[RESPONSES].tolist()
    require_few_rows(sum(map(len, studied)) + sum(map(len, responses)), source)

    study_events, study_lists = _study_events(studied, lists, rows.index, source)
    if _are_codes(responses, words, reading):
        return _from_codes(others, lists, study_lists, responses, source, reading)
    recall_events = _recall_events(responses, lists, study_lists, rows.index, source)

    of_study, of_recall = _event_families(others, study_columns, recall_columns)
    in_families = [name for family in (*of_study.values(), *of_recall.values()) for name in family]
    of_rows = others.drop(columns=in_families)
    parts = []
    for phase, events, families in (
        ("study", study_events, of_study),
        ("recall", recall_events, of_recall),
    ):
        if events:
            found = pd.DataFrame(events)
            columns = {name: found[name].to_numpy() for name in ("position", "item", TYPED)}
            for stem, family in families.items():
                columns[stem] = others[family].to_numpy()[found["row"], found["column"]]
            parts.append(of_rows.iloc[found["row"]].assign(trial_type=phase, **columns))
    table = pd.concat(parts).astype({TYPED: "str"})
    is_empty = table.isna().all()
    return table.drop(columns=is_empty.index[is_empty].difference(["subject", "list"]))


def _study_events(
    studied: Entries, lists: np.ndarray, row_names: pd.Index, source: str
) -> tuple[list[_Event], list[list[str]]]:
    """The study events, and each list's items."""
    events = []
    study_lists: list[list[str]] = [[] for _ in range(lists.max() + 1)]
    for row, entries in enumerate(studied):
        study_list = study_lists[lists[row]]
        if entries and entries[-1].column >= len(entries):
            raise DataError(
                f"{source}, row {row_names[row]}: a word is missing from the middle of the study "
                "list. Fill it in, or move the later words up."
            )
        for entry in entries:
            study_list.append(item_of(entry))
            events.append(_Event(row, entry.column, len(study_list), study_list[-1]))
        if len(study_list) > MAX_LIST_LENGTH:
            raise DataError(
                f"{source}, row {row_names[row]}: a list may have at most {MAX_LIST_LENGTH} words. "
                "Check that the list column tells lists apart."
            )
    return events, study_lists


def _recall_events(
    responses: Entries,
    lists: np.ndarray,
    study_lists: list[list[str]],
    row_names: pd.Index,
    source: str,
) -> list[_Event]:
    """The recall events: each typed text split into its responses."""
    splitter = Splitter(dict.fromkeys(item for each in study_lists for item in each))
    events: list[_Event] = []
    counts = [0] * len(study_lists)
    for row, entries in enumerate(responses):
        study_list = study_lists[lists[row]]
        count = counts[lists[row]]
        for entry in entries:
            if not is_an_answer(entry, study_list):
                continue
            for typed, item in splitter.split(entry.text, study_list):
                count += 1
                if count > MAX_RESPONSES:
                    raise DataError(
                        f"{source}, row {row_names[row]}: a list may have at most "
                        f"{MAX_RESPONSES:,} responses. Shorten this one, or remove its rows."
                    )
                events.append(_Event(row, entry.column, count, item, typed))
        counts[lists[row]] = count
        require_few_rows(len(events), source)
    return events


def _event_families(
    others: pd.DataFrame, study_columns: list[str], recall_columns: list[str]
) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    """Other numbered columns, such as rt1, rt2, ..., that go with the words or with the responses.

    They do if there are as many of them. Where both would fit, they stay as they are.
    """
    of_study = {}
    of_recall = {}
    if len(study_columns) != len(recall_columns):
        for stem, family in numbered_families(others.columns).items():
            if not stem or stem in (*others.columns, *EVENT_COLUMNS) or len(family) == 1:
                continue
            if len(family) == len(study_columns):
                of_study[stem] = list(family.values())
            elif len(family) == len(recall_columns):
                of_recall[stem] = list(family.values())
    return of_study, of_recall


def _codes_in(entries: list) -> list[str]:
    """The codes in a row's texts, such as "5 1 -1". A blank column before a later one is kept."""
    codes: list[str] = []
    for entry in entries:
        codes += [""] * (entry.column - len(codes))
        for code in BETWEEN_RESPONSES.sub(" ", entry.text).split():
            codes.append("" if code == "NA" else code)
    return codes


def _are_codes(responses: Entries, words: WordRows, reading: Reading) -> bool:
    """Whether the responses are a matrix's codes, such as ids or positions, and not typed text."""
    if reading.gives_any((*CODE_OPTIONS, "length", "codes")):
        return True
    has_codes = False
    for entries in responses:
        codes = [code for code in _codes_in(entries) if code]
        if not all(map(is_number, codes)):
            return False
        has_codes = has_codes or bool(codes)
    if not has_codes:
        return False
    # Digits may also be what was studied and typed.
    is_matrix = any(each.is_numbered for each in words.recall)
    studied_numbers = all(is_number(entry.text) for row in words.rows[STUDIED] for entry in row)
    return is_matrix or not studied_numbers or any("-" in row[0].text for row in responses if row)


def _from_codes(
    others: pd.DataFrame,
    lists: np.ndarray,
    study_lists: list[list[str]],
    responses: Entries,
    source: str,
    reading: Reading,
) -> pd.DataFrame:
    """The long table of lists whose responses are serial positions or ids."""
    by_list: list[list[str]] = [[] for _ in study_lists]
    for number, entries in zip(lists, responses, strict=True):
        by_list[number] += _codes_in(entries)
    codes = as_matrix(by_list, source)
    by_position = reading.length is not None or reading.codes == "positions"
    if reading.length is not None:
        words = anonymous_words(list_lengths(reading, len(codes), source))
    else:
        words = study_words(as_matrix(study_lists, source), source, reading)
        if reading.codes is None:
            refuse_likely_positions(codes, words, source, reading)
    matrices = Matrices(source, words, codes, by_position)
    by_lists = others.groupby(lists)
    is_constant = by_lists.nunique().max() <= 1
    for name, column in by_lists.first().loc[:, is_constant].items():
        matrices.lists[str(name)] = column.to_numpy()
    table = matrices.long_table(reading)
    # Messages then name the file's rows, and not the matrix's.
    first_rows = others.index[~pd.Series(lists).duplicated().to_numpy()]
    return table.set_axis(first_rows[table.index - 1])
