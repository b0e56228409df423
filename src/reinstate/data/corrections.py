"""The table of spelling corrections: making it, reading it back, and applying it."""

import dataclasses
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reinstate.data.arrays import INTRUSION
from reinstate.data.cells import label_key, map_distinct, number_key, text, word_key
from reinstate.data.columns import LIST_KEYS, TYPED, UNIDENTIFIED
from reinstate.data.dataset import RecallData
from reinstate.data.description import counted
from reinstate.data.formats.tables import read_side_table
from reinstate.data.long_table import from_long_table
from reinstate.data.options import Reading, how_to_give
from reinstate.data.spelling import Speller, closest_words
from reinstate.errors import DataError, abridge

CORRECTION = "correction"
COLUMNS = (TYPED, CORRECTION, "closest", "edits", "reason")
# The correction that takes a response out, for filler such as "um".
REMOVE = "<remove>"


class _Intrusion(NamedTuple):
    """An intrusion's list, its text, and its list's words by their standard spellings."""

    list_index: int
    typed: str
    study_list: dict[str, str]


def _proposals(data: RecallData, language: str | None) -> pd.DataFrame:
    """A row for each intrusion that is close to a word of its list, with any correction."""
    speller = Speller(language, [word_key(word) for word in data.vocabulary])
    subjects = data.subject_index
    first_list_of_subject = np.searchsorted(subjects, subjects)
    keys = _word_keys(data)
    earlier: set[str] = set()
    lists_seen = 0
    rows = {}
    for index, typed, study_list in _intrusions(data):
        if first_list_of_subject[index] >= lists_seen:
            earlier = set()
            lists_seen = first_list_of_subject[index]
        earlier.update(keys[lists_seen:index].ravel())
        lists_seen = index
        judged = speller.judge(word_key(typed), list(study_list), earlier)
        if judged is not None:
            closest = study_list[judged.closest]
            correction = closest if judged.is_misspelling else ""
            rows[index, word_key(typed)] = (typed, correction, closest, judged.edits, judged.reason)
    ids = data.keys.iloc[[index for index, _ in rows]].reset_index(drop=True)
    return ids.join(pd.DataFrame(list(rows.values()), columns=list(COLUMNS)))


def note_close_intrusions(data: RecallData, reading: Reading) -> None:
    """Say how many intrusions are close to a word of their list."""
    examples = []
    for _, typed, study_list in _intrusions(data):
        candidates, edits = closest_words(word_key(typed), list(study_list))
        if candidates:
            example = f"{typed!r} to {study_list[candidates[0]]!r}"
            examples.append((edits / len(candidates[0]), example))
    if examples:
        closest = list(dict.fromkeys(example for _, example in sorted(examples)))[:3]
        verb = "is" if len(examples) == 1 else "are"
        reading.notes.append(
            f"{counted(len(examples), 'intrusion')} {verb} close to a word of the list, such as "
            f"{', '.join(closest)}. To correct misspellings, give {how_to_give('spelling=true')}."
        )


def with_corrections(data: RecallData, reading: Reading) -> RecallData:
    """The data with spelling corrected. The user's own table overrules the automatic one."""
    events = data.to_frame()
    is_recall = (events["trial_type"] == "recall").to_numpy()
    responses = events.loc[is_recall, [*data.keys.columns, "item"]]
    corrections = pd.Series(None, index=responses.index, dtype=object)
    proposed = None
    if reading.spelling:
        proposed = _proposals(data, reading.language)
        corrections = _look_up(responses, proposed, "The corrections", [])
    if reading.corrections is not None:
        table, name = _users_table(reading.corrections, data, reading)
        own = _look_up(responses, table, name, reading.notes)
        corrections = own.where(own.notna(), corrections)

    corrections = corrections[corrections.notna() & (corrections != "")]
    if TYPED not in events:
        events[TYPED] = events["item"].where(is_recall)
    changed = corrections[corrections != REMOVE]
    removed = corrections.index[corrections == REMOVE]
    _note_corrections(events["item"][changed.index], changed, len(removed), reading)
    events.loc[changed.index, "item"] = changed.astype("str")
    if len(removed):
        events = _without_responses(events, removed)
    corrected = from_long_table(events, data.source)
    _note_still_intrusions(corrected, set(changed), reading)
    return dataclasses.replace(corrected, corrections=proposed)


def _word_keys(data: RecallData) -> np.ndarray:
    """The studied words in their standard spellings, shaped like `presented`."""
    codes, spellings = data.word_codes
    return np.array([*map(word_key, spellings), ""], dtype=object)[codes]


def _intrusions(data: RecallData) -> Iterator[_Intrusion]:
    """Each intrusion whose word is known, in the order of the lists."""
    items = data.recall_grid(data.event_column("item").to_numpy(dtype=object))
    keys = _word_keys(data)
    for index, output in np.argwhere(data.recalls == INTRUSION):
        if items[index, output] != UNIDENTIFIED:
            study_list = dict(zip(keys[index], data.words[index], strict=True))
            yield _Intrusion(index, items[index, output], study_list)


def _users_table(given: Any, data: RecallData, reading: Reading) -> tuple[pd.DataFrame, str]:
    """The user's table of corrections, and its name for messages."""
    name = "the table of corrections" if isinstance(given, pd.DataFrame) else str(Path(given))
    table = read_side_table(given, (*LIST_KEYS, *COLUMNS), name, reading)
    if TYPED not in table or CORRECTION not in table:
        raise DataError(
            f"{name} needs the columns {TYPED} and {CORRECTION}, and has "
            f"{abridge(table.columns, 15)}. `reinstate corrections` writes such a table."
        )
    for key in LIST_KEYS:
        if key in table and key not in data.keys:
            raise DataError(f"{name} has a column {key}, and the data do not. Remove it.")
    return table, name


def _look_up(
    responses: pd.DataFrame, table: pd.DataFrame, name: str, notes: list[str]
) -> pd.Series:
    """Each response's correction in the table, or None if the table has no row for it.

    A row with a blank id holds for every such id, unless a row with more ids says otherwise.
    """
    keys = [key for key in LIST_KEYS if key in table]
    spell_id = {key: _id_spelling(responses[key]) for key in keys}
    rules: dict[str, dict[tuple[str, ...], str]] = {}
    for row, cells in zip(table.index, table.to_dict("records"), strict=True):
        ids = tuple(spell_id[key](cells[key]) for key in keys)
        correction = text(cells[CORRECTION])
        if rules.setdefault(word_key(cells[TYPED]), {}).setdefault(ids, correction) != correction:
            raise DataError(
                f"{name}, row {row}: an earlier row corrects {text(cells[TYPED])!r} in another "
                "way. Remove one of them."
            )

    # Which ids a row may have, those with the most first.
    patterns = {tuple(map(bool, ids)) for by_ids in rules.values() for ids in by_ids}
    ordered_patterns = sorted(patterns, key=lambda pattern: (sum(pattern), pattern), reverse=True)
    words = map_distinct(responses["item"], word_key)
    listed = responses[words.isin(rules)]
    found = {}
    used = set()
    for row, cells in zip(listed.index, listed.to_dict("records"), strict=True):
        word = word_key(cells["item"])
        for pattern in ordered_patterns:
            has_id = dict(zip(keys, pattern, strict=True))
            ids = tuple(spell_id[key](cells[key]) if has_id[key] else "" for key in keys)
            if ids in rules[word]:
                found[row] = rules[word][ids]
                used.add((word, ids))
                break

    unused = [word for word, by_ids in rules.items() for ids in by_ids if (word, ids) not in used]
    if unused:
        notes.append(
            f"{counted(len(unused), 'row')} of {name} match no response, by their ids or their "
            f"words: {abridge(unused)}."
        )
    return pd.Series(found, dtype=object).reindex(responses.index)


def _id_spelling(ids: pd.Series) -> Callable[[Any], str]:
    """How to compare ids. Spreadsheets save 007 as 7, so zeros count only if the data need them."""
    distinct = ids.unique().tolist()
    return number_key if len(set(map(number_key, distinct))) == len(distinct) else label_key


def _note_corrections(
    typed: pd.Series, corrected: pd.Series, removed: int, reading: Reading
) -> None:
    """Say how many responses were corrected and removed."""
    note = f"Corrected {counted(len(typed), 'response')}"
    pairs = dict.fromkeys(zip(typed, corrected, strict=True))
    if pairs:
        examples = [f"{old!r} to {new!r}" for old, new in list(pairs)[:3]]
        note += f", such as {', '.join(examples)}"
    if removed:
        note += f", and removed {removed:,}"
    note += "."
    if reading.corrections is None:
        note += " `reinstate corrections` writes them all out (in Python, see data.corrections)."
    reading.notes.append(note)


def _note_still_intrusions(data: RecallData, corrections: set[str], reading: Reading) -> None:
    """Name corrections that are no word of their list, which may be the user's slips."""
    events = data.to_frame().query("trial_type == 'recall'")
    intrusions = events[data.recalls[data.recalls != 0] == INTRUSION]
    was_changed = intrusions["item"].isin(corrections) & (intrusions["item"] != intrusions[TYPED])
    if was_changed.any():
        words = abridge(map(repr, intrusions["item"][was_changed].unique()))
        reading.notes.append(f"These corrections are no word of their list: {words}.")


def _without_responses(events: pd.DataFrame, rows: pd.Index) -> pd.DataFrame:
    """The long table without some recall rows. Those after them move up."""
    is_removed = pd.Series(events.index.isin(rows), index=events.index)
    lists = [events[key] for key in LIST_KEYS if key in events]
    removed_before = is_removed.groupby(lists).cumsum()
    return events.assign(position=events["position"] - removed_before)[~is_removed]
