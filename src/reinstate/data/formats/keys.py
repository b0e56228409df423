"""A key of the study lists, joined to a separate table of responses."""

from pathlib import Path

import numpy as np
import pandas as pd

from reinstate.data.cells import header_name, label_key, map_distinct, numbers, numbers_or_text
from reinstate.data.columns import LIST_KEYS
from reinstate.data.formats.ids import count_in_list, group_numbers
from reinstate.data.formats.names import likely_columns
from reinstate.data.formats.tables import read_side_table
from reinstate.data.formats.word_cells import (
    Entries,
    look_like_whole_lists,
    recall_entries,
    study_entries,
    with_lists_split,
)
from reinstate.data.formats.word_columns import WordColumns, find_columns, numbered_families
from reinstate.data.formats.word_events import RESPONSES, STUDIED, WordRows
from reinstate.data.formats.word_lists import keeps_unanswered, without_second_tests
from reinstate.data.long_table import COLUMNS, require_few_rows
from reinstate.data.options import Reading, how_to_give
from reinstate.errors import DataError, abridge

# A working column: which of the key's lists a row belongs to.
KEY_LIST = " key list"


def with_key(responses: pd.DataFrame, source: str, reading: Reading) -> WordRows:
    """The rows of the responses, after those of the study lists that the key gives them."""
    name = "the key" if isinstance(reading.key, pd.DataFrame) else str(Path(reading.key))
    key = _read_key(name, reading)
    recall = find_columns(reading.recall_words, responses.columns, source)
    rows = _response_rows(responses, recall, key, source, name)
    shared = _shared_columns(key, rows)
    key = _in_study_order(key.assign(**{KEY_LIST: group_numbers(key, shared)}), name)

    key_lists = key[[*shared, KEY_LIST]].drop_duplicates(KEY_LIST)
    rows = _with_key_lists(rows, key_lists, shared, source, name)
    rows = without_second_tests(rows, source, reading)
    absent = _absent_lists(rows, key_lists, shared, source)
    if len(absent) and keeps_unanswered(absent, source, reading):
        rows = pd.concat([rows, absent])

    study_rows = _study_rows(rows, key.drop(columns=list(shared)), source)
    rows[STUDIED] = _nothing(rows)
    return WordRows(pd.concat([study_rows, rows]).drop(columns=KEY_LIST), [], [])


def _nothing(rows: pd.DataFrame) -> pd.Series:
    """A column with no entries in any row."""
    return pd.Series([[]] * len(rows), rows.index, object)


def _read_key(name: str, reading: Reading) -> pd.DataFrame:
    """The key's rows, with its studied words in the working column."""
    key = read_side_table(reading.key, COLUMNS, name, reading)
    if key.empty:
        raise DataError(f"{name} has a header and no rows. Add the study lists.")
    # The key may use the usual names, or those of the responses.
    renamed: dict[str, str] = {}
    for usual, given in reading.columns.items():
        if usual not in key:
            renamed |= {
                each: usual for each in key.columns if header_name(each) == header_name(given)
            }
    key = key.rename(columns=renamed)
    if "list" not in key:
        likely = likely_columns("list", key.columns)
        if likely:
            raise DataError(f"{name}: if {likely[0]!r} tells its lists apart, rename it 'list'.")
        key["list"] = 1
    if "position" not in key:
        key = key.rename(
            columns=dict.fromkeys(likely_columns("position", key.columns)[:1], "position")
        )

    found = find_columns(reading.study_words or _word_column(key, name), key.columns, name)
    entries = study_entries(key, found, name)
    key = key.drop(columns=[column for each in found for column in each.columns])
    if "position" not in key and _has_whole_lists(key, entries):
        entries = with_lists_split(entries)
    if not isinstance(reading.key, pd.DataFrame):
        for column in key.columns.difference(list(COLUMNS)):
            key[column] = numbers_or_text(map_distinct(key[column], str))
    return key.assign(**{STUDIED: pd.Series(entries, key.index, object)})


def _has_whole_lists(key: pd.DataFrame, entries: Entries) -> bool:
    """Whether each of a key's rows has a whole list, and not one word or phrase."""
    if look_like_whole_lists(entries):
        return True
    all_have_spaces = all(" " in row[0].text for row in entries if row)
    return all_have_spaces and not key.astype(str).duplicated().any()


def _word_column(key: pd.DataFrame, name: str) -> str:
    """The name of the key's words, if only one column or set of numbered ones can be them."""
    others = key.columns.difference([*LIST_KEYS, "position"], sort=False)
    families = {stem: each for stem, each in numbered_families(others).items() if len(each) > 1}
    numbered = {column for family in families.values() for column in family.values()}
    names = [*families, *(column for column in others if column not in numbered)]
    plain_names = [
        each for each in names if header_name(each) in ("word", "words", "item", "items")
    ]
    for candidates in (names, plain_names):
        if len(candidates) == 1:
            return candidates[0]
    raise DataError(
        f"{name} has the columns {abridge(key.columns, 15)}. Name that of the studied words with "
        f"{how_to_give('study_words=COLUMN')}."
    )


def _response_rows(
    table: pd.DataFrame, recall: list[WordColumns], key: pd.DataFrame, source: str, name: str
) -> pd.DataFrame:
    """Rows with a `list` and its responses. Without a list column, each name is of one list."""
    others = table.drop(columns=[column for each in recall for column in each.columns])
    studied = key[STUDIED].tolist()
    if "list" in table:
        entries = pd.Series(recall_entries(table, recall, studied, source), table.index, object)
        rows = others.assign(**{RESPONSES: entries})
        if "position" not in rows:
            return rows
        order = numbers(rows["position"]).to_numpy().argsort(kind="stable")
        return rows.iloc[order].drop(columns="position")

    parts = []
    for columns, list_id in zip(recall, _list_ids(recall, key, source, name), strict=True):
        entries = pd.Series(recall_entries(table, [columns], studied, source), table.index, object)
        parts.append(others.assign(list=list_id, **{RESPONSES: entries}))
    return pd.concat(parts)


def _list_ids(recall: list[WordColumns], key: pd.DataFrame, source: str, name: str) -> list[str]:
    """The key's list for each name of `recall_words`: the one of that name, or else in order."""
    ids = map_distinct(key["list"], label_key).unique().tolist()
    by_header = {header_name(each): each for each in ids}
    if all(header_name(each.name) in by_header for each in recall):
        return [by_header[header_name(each.name)] for each in recall]
    if len(ids) != len(recall):
        raise DataError(
            f"{name} has the lists {abridge(ids, 10)}, and {source} has no column 'list'. Name it "
            f"with {how_to_give('list=COLUMN')}. If each list has a column of its own, give "
            f"{len(ids)} names as recall_words=A,B, in the order of the key's lists."
        )
    return sorted(ids, key=int) if all(each.isdecimal() for each in ids) else ids


def _shared_columns(key: pd.DataFrame, rows: pd.DataFrame) -> tuple[str, ...]:
    """The columns that say which of the key's lists was studied: those that both tables have."""
    return tuple(name for name in key.columns if name in rows and name not in ("position", STUDIED))


def _in_study_order(key: pd.DataFrame, name: str) -> pd.DataFrame:
    """The key with each list's rows together and in order. Any positions must count up by 1."""
    if "position" not in key:
        whole_lists = key[STUDIED].map(len).to_numpy() > 1
        at_fault = whole_lists & (count_in_list(whole_lists, key[KEY_LIST].to_numpy()) > 1)
        key = key.sort_values(KEY_LIST, kind="stable")
    else:
        key = key.assign(position=numbers(key["position"])).sort_values([KEY_LIST, "position"])
        first = min(key["position"].min(), 1)
        at_fault = (key["position"] != key.groupby(KEY_LIST).cumcount() + first).to_numpy()
    at_fault = at_fault | ~key[STUDIED].map(bool).to_numpy(dtype=bool)
    if at_fault.any():
        raise DataError(
            f"{name}, row {key.index[at_fault][0]}: a word or position is missing, or is given "
            "twice. If the key has several versions of a list, give the responses the column that "
            "tells them apart, under the same name."
        )
    return key.drop(columns="position", errors="ignore")


def _as_labels(table: pd.DataFrame, names: tuple[str, ...]) -> pd.MultiIndex:
    """These columns in a spelling that two files share, in which 1 equals "1"."""
    return pd.MultiIndex.from_arrays([map_distinct(table[name], label_key) for name in names])


def _with_key_lists(
    rows: pd.DataFrame, key_lists: pd.DataFrame, shared: tuple[str, ...], source: str, name: str
) -> pd.DataFrame:
    """The rows with the key's list of each. A blank answer to no list of the key is left out."""
    places = _as_labels(key_lists, shared).get_indexer(_as_labels(rows, shared))
    unmatched = (places < 0) & rows[RESPONSES].map(bool).to_numpy(dtype=bool)
    if unmatched.any() or (places < 0).all():
        row = int(unmatched.argmax())
        wanted = ", ".join(f"{column} {label_key(rows[column].iloc[row])!r}" for column in shared)
        raise DataError(
            f"{source}, row {rows.index[row]}: {name} has no study list with {wanted}. Add it, or "
            "correct the row. The two are matched on every column that both have."
        )
    return rows.assign(**{KEY_LIST: key_lists[KEY_LIST].to_numpy()[places]})[places >= 0]


def _absent_lists(
    rows: pd.DataFrame, key_lists: pd.DataFrame, shared: tuple[str, ...], source: str
) -> pd.DataFrame:
    """A row with no responses for each list of the key that a subject has no row for."""
    sessions = group_numbers(rows, ("subject", "session"))
    # What the key is matched on, such as a counterbalancing group, and all else about a session.
    is_constant = rows.drop(columns=[RESPONSES, KEY_LIST, "list"]).groupby(sessions).nunique().max()
    of_sessions = is_constant.index[is_constant <= 1]
    matched_on = tuple(name for name in shared if name in of_sessions)
    varying = [name for name in shared if name not in matched_on]
    # Subjects who each have some of the key's lists, in other ways than that, lack none.
    if varying != ["list"]:
        return rows.iloc[:0]

    people = rows.loc[~pd.Series(sessions).duplicated().to_numpy(), of_sessions]
    groups = group_numbers(pd.concat([people, key_lists]).assign(all=1), (*matched_on, "all"))
    left = pd.DataFrame({"session": np.arange(len(people)), "group": groups[: len(people)]})
    right = key_lists[["list", KEY_LIST]].assign(group=groups[len(people) :])
    require_few_rows(int(left["group"].map(right["group"].value_counts()).sum()), source)
    expected = left.merge(right, on="group")
    present = pd.MultiIndex.from_arrays([sessions, rows[KEY_LIST]])
    absent = expected[~pd.MultiIndex.from_frame(expected[["session", KEY_LIST]]).isin(present)]
    added = people.iloc[absent["session"]].assign(
        **{name: absent[name].to_numpy() for name in ("list", KEY_LIST)}
    )
    return added.assign(**{RESPONSES: _nothing(added)})


def _study_rows(rows: pd.DataFrame, key: pd.DataFrame, source: str) -> pd.DataFrame:
    """The key's rows for each list of the responses, with the columns that describe that list."""
    lists = group_numbers(rows)
    described = rows.drop(columns=RESPONSES)
    is_constant = described.groupby(lists).nunique().max() <= 1
    is_constant[[name for name in LIST_KEYS if name in rows]] = True
    if not is_constant[KEY_LIST]:
        raise DataError(
            f"{source}: the rows of one list match several lists of the key. Check the columns "
            "that both have."
        )
    first_rows = described.loc[~pd.Series(lists).duplicated().to_numpy(), is_constant]

    sizes = np.bincount(key[KEY_LIST])
    starts = sizes.cumsum() - sizes
    wanted = first_rows[KEY_LIST].to_numpy()
    words = np.bincount(key[KEY_LIST], weights=key[STUDIED].map(len))
    require_few_rows(int(words[wanted].sum()), source)
    key_rows = np.concatenate(
        [np.arange(starts[each], starts[each] + sizes[each]) for each in wanted]
    )
    study_rows = first_rows.iloc[np.arange(len(wanted)).repeat(sizes[wanted])]
    from_key = {str(name): column.array.take(key_rows) for name, column in key.items()}
    study_rows = study_rows.assign(**from_key)
    return study_rows.assign(**{RESPONSES: _nothing(study_rows)})
