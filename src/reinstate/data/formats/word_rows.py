"""Tables whose studied words and responses are in columns of their own.

A row may hold a whole list, one studied word, a typed response, or a word and a response side by
side. Each adds what it holds to its list, in the order of the rows. `word_lists.py` works out
which rows make a list, and `word_events.py` makes the long table of them.
"""

import dataclasses

import numpy as np
import pandas as pd

from reinstate.data.advice import NotUnderstoodError
from reinstate.data.cells import map_distinct, numbers, text
from reinstate.data.description import counted
from reinstate.data.formats import keys, word_lists
from reinstate.data.formats.ids import group_numbers, with_subjects
from reinstate.data.formats.word_cells import (
    Entries,
    look_like_whole_lists,
    recall_entries,
    study_entries,
    without_marks,
)
from reinstate.data.formats.word_columns import NO_ANSWER, WordColumns, find_columns
from reinstate.data.formats.word_events import (
    IS_TEST,
    RESPONSES,
    STUDIED,
    WordRows,
    long_table_of,
)
from reinstate.data.long_table import without_ignored
from reinstate.data.options import Reading, code_key, how_to_give
from reinstate.errors import DataError, abridge


def from_word_rows(table: pd.DataFrame, source: str, reading: Reading) -> pd.DataFrame:
    """The long table of a table that is read with `recall_words=`."""
    has_lists = any(each is not None for each in (reading.study_words, reading.key, reading.length))
    if reading.recall_words is None or not has_lists:
        raise NotUnderstoodError(
            f"{source} needs the responses, as {how_to_give('recall_words=COLUMN')}, and the "
            "study lists, as study_words=COLUMN or key=FILE. Its columns are "
            f"{abridge(table.columns, 30)}."
        )
    if table.empty:
        raise DataError(f"{source} has its questions and no responses.")
    table = with_subjects(without_ignored(table, source, reading), source, reading)
    if reading.key is not None:
        return long_table_of(keys.with_key(table, source, reading), source, reading)

    study = find_columns(reading.study_words, table.columns, source)
    recall = find_columns(reading.recall_words, table.columns, source)
    study_parts = _a_list_each(study)
    recall_parts = _a_list_each(recall)
    if len(study_parts) > 1 and look_like_whole_lists(
        study_entries(table, study_parts[:1], source)
    ):
        rows = _lists_side_by_side(table, study_parts, recall_parts, source)
        return long_table_of(
            WordRows(word_lists.in_lists(rows, source, reading), [], []), source, reading
        )

    studied = study_entries(table, study, source)
    # Where a word has a row, the row of the response has none, or a mark for that.
    if all(len(row) <= 1 for row in studied):
        studied = without_marks(studied)
    responses = recall_entries(table, recall, studied, source)
    rows = _with_phases(_with_entries(table, studied, responses), source, reading)
    _require_fields(rows, recall, source)
    rows = _in_order_of_position(rows)
    rows = word_lists.in_lists(rows, source, reading)
    return long_table_of(WordRows(rows, study, recall), source, reading)


def _a_list_each(found: list[WordColumns]) -> list[WordColumns]:
    """What would hold one list each, if a row has several: each name, or each numbered column."""
    if len(found) > 1:
        return found
    return [dataclasses.replace(each, columns=(name,)) for each in found for name in each.columns]


def _lists_side_by_side(
    table: pd.DataFrame, study: list[WordColumns], recall: list[WordColumns], source: str
) -> pd.DataFrame:
    """A row for each list of a table whose rows have several, each in columns of its own."""
    if len(study) != len(recall) or "list" in table:
        raise NotUnderstoodError(
            f"{source} has {len(study)} study lists in each row. Such a table takes no list "
            "column, and recall_words must name the responses to each, in the same order."
        )
    others = table.drop(columns=[name for each in (*study, *recall) for name in each.columns])
    parts = []
    for number, (words, answers) in enumerate(zip(study, recall, strict=True), 1):
        studied = study_entries(table, [words], source)
        responses = recall_entries(table, [answers], studied, source)
        parts.append(_with_entries(others.assign(list=number), studied, responses))
    rows = pd.concat(parts)
    return rows.assign(**{IS_TEST: rows[RESPONSES].map(bool)})


def _with_entries(table: pd.DataFrame, studied: Entries, responses: Entries) -> pd.DataFrame:
    """The table with each row's studied words and responses in the working columns."""
    return table.assign(
        **{
            STUDIED: pd.Series(studied, table.index, object),
            RESPONSES: pd.Series(responses, table.index, object),
        }
    )


def _with_phases(rows: pd.DataFrame, source: str, reading: Reading) -> pd.DataFrame:
    """The rows, with which are tests of recall. If a column says, other rows are left out."""
    study_types = reading.study or {"study"}
    recall_types = reading.recall or {"recall"}
    is_named = reading.gives_any(("trial_type", "study", "recall"))
    if "trial_type" not in rows and is_named:
        raise NotUnderstoodError(
            f"{source} has no column trial_type, whose values study= and recall= name. Name yours "
            f"with {how_to_give('trial_type=COLUMN')}."
        )
    cells = rows.get("trial_type", pd.Series("", rows.index))
    types = map_distinct(cells, lambda cell: code_key(cell).removesuffix("."))
    is_study = types.isin(study_types).to_numpy()
    is_test = types.isin(recall_types).to_numpy()
    if not (is_study.any() and is_test.any()):
        if is_named:
            raise NotUnderstoodError(
                f"{source}: the types of row are {abridge(map(repr, types.unique()), 15)}. Say "
                f"which are which with {how_to_give('study=VALUE')} and recall=VALUE."
            )
        return rows.assign(**{IS_TEST: rows[RESPONSES].map(bool)})

    # A study row's key press is no response, and a test's prompt is no studied word.
    rows = rows.assign(**{IS_TEST: is_test})
    for name, keep in ((STUDIED, is_study), (RESPONSES, is_test)):
        entries: Entries = [
            each if kept else [] for each, kept in zip(rows[name], keep, strict=True)
        ]
        rows[name] = pd.Series(entries, rows.index, object)
    others = types[~is_study & ~is_test]
    if len(others):
        counts = [f"{count:,} {name or 'blank'}" for name, count in others.value_counts().items()]
        reading.notes.append(
            f"Left out {counted(len(others), 'row')} of other types: {abridge(counts, 15)}."
        )
    return rows[is_study | is_test].drop(columns="trial_type")


def _require_fields(rows: pd.DataFrame, recall: list[WordColumns], source: str) -> None:
    """Refuse tests whose field, as in `response.Q0`, cannot be found: they would seem blank."""
    for each in recall:
        if each.field is None:
            continue
        cells = map_distinct(rows[each.columns[0]], text)
        is_object = cells.str.startswith("{") & cells.str.endswith("}")
        has_field = is_object & cells.str.contains(f'"{each.field}"', regex=False)
        is_blank = cells.isin(["", *NO_ANSWER])
        is_cut_short = cells.str.startswith('{"') & ~is_object
        lacking = (rows[IS_TEST] & ~has_field & ~is_blank) | is_cut_short
        if not has_field.any():
            lacking |= is_object
        if lacking.any():
            row = int(lacking.to_numpy().argmax())
            raise DataError(
                f"{source}, row {rows.index[row]}: {cells.iloc[row]!r:.80} is no JSON object with "
                f"the field {each.field}. Correct it, or to read all of each cell, give "
                f"{how_to_give(f'recall_words={each.columns[0]}')}."
            )


def _in_order_of_position(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows with each list's study rows, and then its other rows, in the order of `position`.

    Without that column, they stay in the file's order.
    """
    if "position" not in rows or "list" not in rows:
        return rows
    position = numbers(rows["position"]).fillna(np.inf).to_numpy()
    has_no_word = ~rows[STUDIED].map(bool).to_numpy()
    return rows.iloc[np.lexsort((position, has_no_word, group_numbers(rows)))]
