"""BIDS behavioural files with the events of the Computational Memory Lab, as in PEERS."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from reinstate.data.advice import NotUnderstoodError
from reinstate.data.cells import label_key, map_distinct, numbers, text, word_key
from reinstate.data.columns import UNIDENTIFIED
from reinstate.data.description import counted
from reinstate.data.formats import bids_lists
from reinstate.data.formats.bids_lists import ENTITIES, FAULT, SESSION_STARTS, TESTED, UNSTATED
from reinstate.data.formats.tables import read_table
from reinstate.data.options import Reading, how_to_give
from reinstate.errors import DataError, abridge

COLUMNS = ("item_name", "item_num", "trial", "run", "mstime", "onset")
USUAL_NAMES = {"item_name": "item", "item_num": "item_id"}
OTHER_FOLDERS = {"derivatives", "sourcedata"}
MILLISECONDS_PER_UNIT = {"mstime": 1, "onset": 1000}
NO_VALUE = ("", "n/a")
# What annotators write for a sound that is no word.
VOCALISATIONS = {"<>", "vv", "v", "!"}


def is_events(table: pd.DataFrame) -> bool:
    """Whether a table has the columns of these BIDS events."""
    return "position" not in table and {"trial_type", "item_name"} <= set(table)


def event_files(folder: Path, reading: Reading) -> list[Path]:
    """Every `sub-*_beh.tsv` below a folder, or if the experiment has none, `sub-*_events.tsv`."""
    behaviour = _files(folder, "sub-*_beh.tsv")
    wanted = word_key(reading.experiment)
    if any(wanted in ("", word_key(_entity(path.name, "task"))) for path in behaviour):
        return behaviour
    # Each kind of recording, such as eeg and meg, may have a copy of the same events.
    recordings: dict[tuple[str, ...], Path] = {}
    for path in _files(folder, "sub-*_events.tsv"):
        ids = tuple(_entity(path.name, entity) for entity in ("task", *ENTITIES.values()))
        first = recordings.setdefault(ids, path)
        if first != path:
            reading.note_once(
                "Where several recordings have the events of one run, the first was read."
            )
    return [*behaviour, *recordings.values()]


def _files(folder: Path, pattern: str) -> list[Path]:
    """The raw data's files below a folder whose names match, in order."""
    paths = sorted(folder.rglob(pattern))
    return [path for path in paths if OTHER_FOLDERS.isdisjoint(path.relative_to(folder).parts)]


def read_folder(folder: Path, reading: Reading) -> pd.DataFrame:
    """The long table of the events below a folder, which must be of one experiment."""
    files = event_files(folder, reading)
    experiments = sorted({_entity(path.name, "task") for path in files})
    chosen = experiments
    wanted = word_key(reading.experiment)
    if wanted:
        chosen = [each for each in experiments if word_key(each) == wanted]
    if len(chosen) != 1:
        raise NotUnderstoodError(
            f"{folder} holds the experiments {abridge(experiments, 15)}. Name one with "
            f"{how_to_give('experiment=NAME')}.",
            [{"experiment": name} for name in experiments],
        )
    files = [path for path in files if _entity(path.name, "task") == chosen[0]]
    return from_events(dict.fromkeys(files), str(folder), reading)


def from_events(
    files: dict[Path, pd.DataFrame | None], source: str, reading: Reading
) -> pd.DataFrame:
    """The long table of some files, whose tables may have been read already."""
    left_out: Counter[str] = Counter()
    parts = []
    for path, table in files.items():
        if table is None:
            table = read_table(path, reading, COLUMNS)
        words = _word_events(path, table, reading, left_out)
        if len(files) > 1:
            words.index = words.index.astype(str) + f" of {path.name}"
        if len(words):
            parts.append(words)
    if left_out:
        counts = (f"{count:,} {event_type}" for event_type, count in left_out.most_common())
        reading.notes.append(
            f"Left out {counted(left_out.total(), 'row')} that are not of study or free recall: "
            f"{abridge(counts, 40)}."
        )
    if not parts:
        raise DataError(
            f"{source} has no WORD or REC_WORD rows outside practice lists. Say which types mean "
            f"these with {how_to_give('study=VALUE')} and recall=VALUE. {' '.join(reading.notes)}"
        )
    table = _without_vocalisations(pd.concat(parts), reading)
    table = bids_lists.to_long_table(table, source, reading)
    return table.drop(columns=[name for name in table if table[name].isna().all()])


def _word_events(
    path: Path, table: pd.DataFrame, reading: Reading, left_out: Counter[str]
) -> pd.DataFrame:
    """One file's study and recall rows, in order. The other rows are counted in `left_out`."""
    row_names = table.index
    table = table.rename(columns={old: new for old, new in USUAL_NAMES.items() if new not in table})
    table = table.reset_index(drop=True)
    for name in ("trial_type", "item", "list"):
        trial_stands_in = name == "list" and "trial" in table
        if name not in table and not trial_stands_in:
            option = how_to_give(f"{name}=COLUMN")
            raise DataError(f"{path} has no column for {name}. Name it with {option}.")

    event_type = map_distinct(table["trial_type"], word_key)
    phases = dict.fromkeys(reading.study or ["word"], "study")
    phases |= dict.fromkeys(reading.recall or ["rec_word"], "recall")
    phase = event_type.map(phases)
    left_out.update(map_distinct(table["trial_type"], text)[phase.isna()])
    table = _with_ids(table.assign(trial_type=phase), path, reading)
    table = _with_list_numbers(table, path, reading)

    is_word = phase.notna()
    unplaced = row_names[is_word & table["list"].isna()]
    if len(unplaced):
        raise DataError(f"{path}, row {unplaced[0]}: this word has no trial number. Fill it in.")
    practice = is_word & (table["list"] <= 0)
    if practice.any():
        left_out["of practice lists"] += int(practice.sum())

    table = _with_times(table, event_type)
    keep = is_word & ~practice
    # `_with_times` may have reordered the rows.
    table = table[keep[table.index]]
    item = map_distinct(table["item"], text)
    unnamed = np.where(table["trial_type"] == "recall", UNIDENTIFIED, "")
    table["item"] = item.where(item != "n/a", unnamed)
    return table.set_axis(row_names[table.index])


def _with_ids(table: pd.DataFrame, path: Path, reading: Reading) -> pd.DataFrame:
    """The table with the subject, session and run of the file's name where its cells have none."""
    table = table.assign(**{FAULT: ""})
    for key, entity in ENTITIES.items():
        label = _entity(path.name, entity)
        if key not in table and not label:
            continue
        cells = table[key] if key in table else pd.Series("", index=table.index)
        cells = map_distinct(cells, label_key)
        unstated = map_distinct(cells, lambda cell: cell.lower() in NO_VALUE, bool)
        stated = cells[~unstated & table["trial_type"].notna()].unique()
        fill = stated[0] if label and len(stated) else label
        table[key] = cells.mask(unstated, fill)
        table[UNSTATED[key]] = len(stated) == 0
        # A user who names the column has chosen it over the file's name.
        if key == "run" or key in reading.columns:
            continue
        others = [each for each in stated if _contradicts(each, label)]
        if others:
            option = how_to_give(f"{key}={key}")
            table[FAULT] = (
                f"the name of {path.name} says {entity}-{label}, and its column says {key} "
                f"{others[0]}. Correct one of them, or use the column with {option}."
            )
    return table


def _contradicts(stated: str, label: str) -> bool:
    """Whether an id is not the one in a file's name. `63` and `LTP063` may be the same."""
    in_cell = {int(digits) for digits in re.findall(r"\d{1,18}", stated)}
    in_name = {int(digits) for digits in re.findall(r"\d{1,18}", label)}
    if in_cell and in_name:
        return in_cell.isdisjoint(in_name)
    if in_cell or in_name:
        return False
    return word_key(label) not in re.sub(r"[\W_]", "", word_key(stated))


def _with_list_numbers(table: pd.DataFrame, path: Path, reading: Reading) -> pd.DataFrame:
    """The table with the numbers of its word lists in `list`."""
    if "list" not in table:
        table = table.rename(columns={"trial": "list"})
    elif "trial" in table and reading.list is None and _trial_counts_lists(table, path):
        table = table.drop(columns="list").rename(columns={"trial": "list"})
    return table.assign(list=numbers(table["list"]))


def _trial_counts_lists(table: pd.DataFrame, path: Path) -> bool:
    """Whether it is `trial` that numbers the word lists, in a file that has `list` too.

    In some data sets `list` counts blocks of arithmetic, and in others `trial` counts words.
    """
    words = table[table["trial_type"].notna()]
    trial = numbers(words["trial"])
    listed = numbers(words["list"])
    if not (trial > 0).any():
        return False
    if not (listed > 0).any():
        return True
    by_trial = bids_lists.study_comes_before_recall(words.assign(list=trial))
    by_list = bids_lists.study_comes_before_recall(words.assign(list=listed))
    if by_trial != by_list:
        return by_trial
    if np.array_equal(pd.factorize(trial)[0], pd.factorize(listed)[0]):
        return True
    raise DataError(
        f"{path}: the columns trial and list divide the words into different lists. Say which "
        f"is right with {how_to_give('list=trial')} or list=list."
    )


def _with_times(table: pd.DataFrame, event_type: pd.Series) -> pd.DataFrame:
    """The rows in the order in which they happened, with the times of recalls as `rt_ms`."""
    lists = bids_lists.list_codes(table)
    is_start = event_type == "sess_start"
    if (event_type == "rec_start").any():
        table[TESTED] = (event_type == "rec_start").groupby(lists).transform("any")
    clocks = [name for name in MILLISECONDS_PER_UNIT if name in table]
    if clocks:
        time = numbers(table[clocks[0]]) * MILLISECONDS_PER_UNIT[clocks[0]]
        # Final free recall starts later, under the last list's number.
        start = time.where(event_type == "rec_start").groupby(lists).transform("first")
        table["rt_ms"] = (time - start).where(table["trial_type"] == "recall")
        # A program that is started again may set its clock back, and then the rows are in order.
        out_of_order = (time.dropna().diff() < 0) & ~is_start
        if out_of_order.any() and time[table["trial_type"].notna()].notna().all():
            table = table.loc[time.sort_values(kind="stable").index]
    if "rectime" in table and ("rt_ms" not in table or table["rt_ms"].isna().all()):
        table["rt_ms"] = numbers(table["rectime"]).where(table["trial_type"] == "recall")
    sessions = bids_lists.list_codes(table.drop(columns="list"))
    table[SESSION_STARTS] = is_start[table.index].groupby(sessions).cumsum()
    return table


def _without_vocalisations(table: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """The table without the recall rows whose word is a mark for a sound, and was never studied."""
    word = map_distinct(table["item"], word_key)
    is_recall = (table["trial_type"] == "recall").to_numpy()
    marks = VOCALISATIONS.difference(word[~is_recall].unique())
    sounds = is_recall & word.isin(marks).to_numpy()
    if sounds.any():
        reading.notes.append(
            f"Left out {counted(int(sounds.sum()), 'vocalisation')} from the recalled words: "
            f"{abridge(table['item'][sounds].unique())}."
        )
    return table[~sounds]


def _entity(name: str, key: str) -> str:
    """A label in a file's name, such as `2` for `ses`. It is empty if the name has none."""
    found = re.search(rf"(?:^|_){key}-([^_.]+)", name)
    return found[1] if found else ""
