"""BIDS behavioural files with the events of the Computational Memory Lab, as in PEERS."""

import re
from collections import Counter
from pathlib import Path

import pandas as pd

from reinstate.data.cells import map_distinct, numbers, text, word_key
from reinstate.data.dataset import counted
from reinstate.data.formats.tables import read_table
from reinstate.data.options import Reading, how
from reinstate.errors import DataError, abridge

COLUMNS = ("item_name", "item_num", "trial", "mstime", "onset")
NAMES = {"item_name": "item", "item_num": "item_id", "trial": "list"}
OTHER_FOLDERS = {"derivatives", "sourcedata"}
MILLISECONDS = {"mstime": 1, "onset": 1000}


def is_events(table: pd.DataFrame) -> bool:
    """Whether a table has that form's columns."""
    return "position" not in table and {"trial_type", "item_name"} <= set(table)


def read_folder(folder: Path, reading: Reading) -> pd.DataFrame:
    """The long table of every `sub-*_beh.tsv` below a folder, which must be of one experiment."""
    files = [
        path
        for path in sorted(folder.rglob("sub-*_beh.tsv"))
        if OTHER_FOLDERS.isdisjoint(path.relative_to(folder).parts)
    ]
    if not files:
        raise DataError(f"{folder} cannot be read: it is a folder with no sub-*_beh.tsv in it.")
    experiments = sorted({_entity(path.name, "task") or "" for path in files})
    chosen = [each for each in experiments if word_key(reading.experiment) in ("", word_key(each))]
    if len(chosen) != 1:
        raise DataError(
            f"{folder} holds the experiments {abridge(experiments, 15)}. Name one with "
            f"{how('experiment=NAME')}."
        )
    files = [path for path in files if (_entity(path.name, "task") or "") == chosen[0]]
    return from_events(dict.fromkeys(files), reading)


def from_events(files: dict[Path, pd.DataFrame | None], reading: Reading) -> pd.DataFrame:
    """The long table of some files, whose tables may have been read already."""
    left_out, parts = Counter[str](), []
    for path, table in files.items():
        table = read_table(path, reading, COLUMNS) if table is None else table
        part = _events(path, table, reading, left_out)
        parts.append(
            part.set_axis(part.index.astype(str) + f" of {path.name}") if len(files) > 1 else part
        )
    if left_out:
        kinds = (f"{count:,} {kind}" for kind, count in left_out.most_common())
        reading.notes.append(
            f"Left out {counted(left_out.total(), 'row')} that are not of study or free recall: "
            f"{abridge(kinds, 40)}."
        )
    table = pd.concat([part for part in parts if len(part)] or parts)
    return table.drop(columns=[n for n in table if table[n].isna().all() and len(table)])


def _events(
    path: Path, table: pd.DataFrame, reading: Reading, left_out: Counter[str]
) -> pd.DataFrame:
    table = table.rename(columns={old: new for old, new in NAMES.items() if new not in table})
    if missing := [name for name in ("trial_type", "item", "list") if name not in table]:
        raise DataError(
            f"{path} has no column for {missing[0]}. Name it with {how(f'{missing[0]}=COLUMN')}."
        )
    for key, entity in (("subject", "sub"), ("session", "ses")):
        if key not in table and (label := _entity(path.name, entity)):
            table[key] = label
    kind, trial = map_distinct(table["trial_type"], word_key), numbers(table["list"])
    phases = dict.fromkeys(reading.study or ["word"], "study")
    phase = kind.map(phases | dict.fromkeys(reading.recall or ["rec_word"], "recall"))
    practice = phase.notna() & (trial <= 0)
    left_out.update(map_distinct(table["trial_type"], text)[phase.isna()])
    left_out.update(["of practice lists"] * int(practice.sum()))
    if len(unplaced := table.index[phase.notna() & trial.isna()]):
        raise DataError(f"{path}, row {unplaced[0]}: this word has no trial number. Fill it in.")

    table = table.assign(trial_type=phase, list=trial)
    if clock := next((name for name in MILLISECONDS if name in table), None):
        time = numbers(table[clock]) * MILLISECONDS[clock]
        # Final free recall starts later, under the last list's number.
        start = time.where(kind == "rec_start").groupby(trial).transform("first")
        table["rt_ms"] = (time - start).where(phase == "recall")
        if time[phase.notna()].notna().all():
            table = table.loc[time.sort_values(kind="stable").index]
    table = table[(phase.notna() & ~practice).reindex(table.index)]
    return table.assign(position=table.groupby(["list", "trial_type"]).cumcount() + 1)


def _entity(name: str, key: str) -> str | None:
    found = re.search(rf"(?:^|_){key}-([^_.]+)", name)
    return found and found[1]
