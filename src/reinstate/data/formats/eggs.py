"""quail's eggs, read as the HDF5 files that they are. Nothing in one is unpickled.

A Python list is stored as a group with the title `list:N`, whose entries `i0`, `i1`, ... are groups
or attributes. `pres` and `rec` are lists of subjects, of lists, of events.
"""

import math
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reinstate.data.columns import UNIDENTIFIED
from reinstate.data.files import unreadable_as
from reinstate.data.long_table import COLUMNS, require_few_rows
from reinstate.data.options import Reading
from reinstate.errors import DataError, abridge

# What PyTables adds to every group.
BOOKKEEPING = {"CLASS", "TITLE", "VERSION"}
# Links let a small file name one list very many times. A stored event takes far more bytes.
LEAST_BYTES_AN_EVENT = 8


def read_egg(path: Path, reading: Reading) -> pd.DataFrame:
    """The long table, with subjects and lists numbered from 1, and the words' simple features."""
    import h5py

    if path.is_file() and not h5py.is_hdf5(path):
        raise DataError(
            f"{path} is no HDF5 file. Eggs from before quail 0.2 are pickles, which can run code, "
            "and are not opened. If you trust it, load it with quail and save it again."
        )
    rows: list[dict[str, Any]] = []
    left_out: set[str] = set()
    with unreadable_as(path, "a quail egg"), h5py.File(path) as file:
        if "pres" not in file or "rec" not in file:
            raise DataError(
                f"{path} holds {abridge(file, 15) or 'nothing'}, and an egg has pres and rec. "
                "Give the egg itself, and not the result of an analysis."
            )
        subject_groups = _entries(_child(file, "subjgroup"))
        list_groups = _entries(_child(file, "listgroup"))
        subjects = zip(_entries(_child(file, "pres")), _entries(_child(file, "rec")), strict=True)
        visited = 0
        for subject, (studied, recalled) in enumerate(subjects):
            # Lists are grouped alike for everyone, or by a list for each subject.
            is_nested = bool(list_groups) and isinstance(list_groups[0], h5py.Group)
            own_groups = _entries(list_groups[subject]) if is_nested else list_groups
            lists = zip(_entries(studied), _entries(recalled), strict=True)
            for number, (study, recall) in enumerate(lists):
                ids = {"subject": subject + 1, "list": number + 1}
                if subject_groups:
                    ids["subjgroup"] = subject_groups[subject]
                if own_groups:
                    ids["listgroup"] = own_groups[number]
                for phase, events in (("study", _entries(study)), ("recall", _entries(recall))):
                    visited += len(events) + 1
                    _require_few_events(visited, path)
                    rows += _event_rows(events, phase, ids, left_out)
    if left_out:
        reading.notes.append(
            f"Left out features that are not one number or text: {abridge(sorted(left_out), 15)}."
        )
    if not rows:
        raise DataError(f"{path} has no lists.")
    return pd.DataFrame(rows, index=pd.RangeIndex(1, len(rows) + 1))


def _require_few_events(count: int, path: Path) -> None:
    """Refuse more events than the limit, or than a file of this size can really hold."""
    require_few_rows(count, str(path))
    if count > path.stat().st_size / LEAST_BYTES_AN_EVENT:
        raise DataError(f"{path} names more events than a file of its size holds. It is damaged.")


def _event_rows(
    events: list[Any], phase: str, ids: dict[str, Any], left_out: set[str]
) -> list[dict[str, Any]]:
    """The rows of one list's study or recall. quail pads both with events whose item is NaN."""
    features = [_features(event, left_out) for event in events]
    while features and features[-1]["item"] is None:
        features.pop()
    rows = []
    for position, of_event in enumerate(features, 1):
        if of_event["item"] is None and phase == "recall":
            of_event["item"] = UNIDENTIFIED
        rows.append(ids | {"trial_type": phase, "position": position} | of_event)
    return rows


def _features(event: Any, left_out: set[str]) -> dict[str, Any]:
    """An event's item and its other simple values. The names of the rest go into `left_out`."""
    import h5py

    if not isinstance(event, h5py.Group):
        return {"item": event}
    features: dict[str, Any] = {"item": None}
    for name in event.attrs:
        if name not in BOOKKEEPING:
            is_taken = name in COLUMNS and name != "item"
            features[f"original_{name}" if is_taken else name] = _value(event.attrs[name])
    if "item" in event and _child(event, "item").attrs.get("TITLE") != b"nonetype:":
        raise ValueError("its items are not words or numbers")
    left_out.update(name for name in event if name != "item")
    return features


def _entries(group: Any) -> list[Any]:
    """The entries of a stored list. A stored None has none."""
    if group is None:
        return []
    kind, _, count = str(_value(group.attrs.get("TITLE", b""))).partition(":")
    if kind not in ("list", "tuple"):
        return []
    entries = []
    for index in range(int(count)):
        name = f"i{index}"
        entries.append(_child(group, name) if name in group else _value(group.attrs[name]))
    return entries


def _child(group: Any, name: str) -> Any:
    """What a group holds under this name, or None. A link to another file is not followed."""
    import h5py

    if isinstance(group.get(name, getlink=True), h5py.ExternalLink):
        raise ValueError("it links to another file")
    return group.get(name)


def _value(stored: Any) -> Any:
    """An attribute as a number or text, or None if it is NaN."""
    value = stored.item() if isinstance(stored, np.generic) else stored
    if isinstance(value, bytes):
        # PyTables pickles what HDF5 cannot hold, in a text form whose last line is a full stop.
        if value.endswith(b"\n."):
            raise ValueError("it has pickled values, which are not opened")
        return value.decode()
    if isinstance(value, float) and math.isnan(value):
        return None
    return value if isinstance(value, str | int | float) else None
