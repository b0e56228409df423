"""The labs' MATLAB structs, with a row a list in each field."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reinstate.data.advice import NotUnderstoodError
from reinstate.data.cells import label_key, map_distinct, numbers
from reinstate.data.formats import matlab_events
from reinstate.data.formats.codes import study_words
from reinstate.data.formats.matlab_structs import (
    RECALL_FIELDS,
    Struct,
    describe_fields,
    find_structs,
    is_events,
    subject_by_place,
)
from reinstate.data.formats.matrices import Matrices, anonymous_words, response_names
from reinstate.data.formats.names import likely_columns
from reinstate.data.formats.plain import list_lengths
from reinstate.data.long_table import MAX_LIST_LENGTH
from reinstate.data.options import CODE_OPTIONS, TABLE_OPTIONS, Reading, how_to_give
from reinstate.errors import DataError, suggest

LENGTH_FIELDS = ("listLength", "list_length")
FIELD_OPTIONS = ("recalls", "presented", "subject", "session", "list")
# The column that numbers the structs of a cell array.
STRUCT = "struct"


def read_matlab(paths: list[Path], name: str, reading: Reading) -> pd.DataFrame:
    """The long table of a file's struct, or of all those in a cell array or in many files."""
    structs = []
    for path in paths:
        for struct in find_structs(path, reading):
            names_subject = reading.subject or likely_columns("subject", struct)
            if len(paths) > 1 and not names_subject:
                reading.note_once("No field names the subject (subject=), so each file is one.")
                struct["subject"] = path.stem
            structs.append(struct)
    if is_events(structs[0], reading):
        reading.allow_only(name, "a struct of events", *TABLE_OPTIONS, "variable", "files")
        return matlab_events.from_events(structs, Path(name), reading)
    options = (*CODE_OPTIONS, *FIELD_OPTIONS, "variable", "length", "codes", "files")
    reading.allow_only(name, "a MATLAB struct", *options)

    if not reading.repeats:
        usual_repeat_codes = frozenset(["-2"]) - reading.intrusions
        reading = dataclasses.replace(reading, repeats=usual_repeat_codes)
    parts = []
    for number, struct in enumerate(structs, 1):
        source = name if len(structs) == 1 else f"{name}, struct {number}"
        matrices = _matrices(_fields(struct, number, source, reading), source, reading)
        if len(structs) > 1:
            matrices.lists[STRUCT] = np.full(len(matrices.words), number)
        parts.append(matrices)
    _number_lists(parts)
    tables = [matrices.long_table(reading) for matrices in parts]
    reading.notes[:] = dict.fromkeys(reading.notes)
    if len(tables) == 1:
        return tables[0]
    for number, table in enumerate(tables, 1):
        table.index = table.index.astype(str) + f" of struct {number}"
    return pd.concat(tables)


def _matrices(fields: dict[str, np.ndarray], source: str, reading: Reading) -> Matrices:
    """A struct's matrices. `recalls` says what was correct, and other fields name the words."""
    list_count = len(fields["subject"])
    lengths = [fields.pop(name) for name in LENGTH_FIELDS if name in fields]
    if "pres_items" in fields:
        study_field, recall_field = "pres_items", "rec_items"
    else:
        study_field, recall_field = "pres_itemnos", "rec_itemnos"
    has_study_lists = study_field in fields
    if has_study_lists:
        if reading.length is not None:
            raise DataError(f"{source} has its study lists in {study_field}. Leave out length.")
        words = study_words(fields.pop(study_field), source, reading)
    elif reading.length is not None:
        words = anonymous_words(list_lengths(reading, list_count, source))
    else:
        words = _anonymous_lists(lengths, fields, source)
    recalled_words = fields.pop(recall_field, None)
    by_position = "recalls" in fields
    recalls = fields.pop("recalls", recalled_words)
    if recalls is None:
        raise DataError(f"{source}: the struct has neither recalls nor {recall_field}. Add one.")
    if not by_position and not has_study_lists:
        raise DataError(
            f"{source} has the recalled words or their ids, and not the studied ones. Name those "
            f"with {how_to_give('presented=NAME')}, or a matrix of positions with recalls=NAME."
        )

    matrices = Matrices(source, words, recalls, by_position)
    _add_other_fields(matrices, fields, reading)
    if by_position and recalled_words is not None:
        lines_up = matrices.name_responses(recalled_words, reading)
        if not lines_up and recalled_words.shape == matrices.recalls.shape:
            # The errors can still be named, and the responses that disagree are noted.
            matrices.named = response_names(recalled_words, reading)
        elif not lines_up:
            reading.notes.append(f"Left out {recall_field}, which does not line up with recalls.")
    return matrices


def _fields(struct: Struct, number: int, source: str, reading: Reading) -> dict[str, np.ndarray]:
    """The struct's fields as arrays, under the usual names, with a row a list in those needed."""
    struct = _with_usual_names(_flattened(struct), source, reading)
    if "subject" not in struct:
        struct["subject"] = subject_by_place(struct, number, source, reading)
    count = _list_count(struct)
    fields = {name: _field(value, count) for name, value in struct.items()}
    # One value, such as a subject's id or group, holds for all of the struct's lists.
    for name, value in struct.items():
        is_id = name in ("subject", "session")
        is_of_subject = np.isscalar(struct["subject"]) and name not in LENGTH_FIELDS
        if np.isscalar(value) and (is_id or is_of_subject):
            fields[name] = np.full((count, 1), value)
    for name in ("subject", "session", "list", *RECALL_FIELDS, "pres_items", "pres_itemnos"):
        is_needed = name != "list" or reading.list is not None
        if name in fields and is_needed and (fields[name].ndim != 2 or len(fields[name]) != count):
            raise DataError(
                f"{source}: {name} does not have a row for each of the {count:,} lists. The struct "
                f"has {describe_fields(struct)}."
            )
    return fields


def _list_count(struct: Struct) -> int:
    """The number of lists: one for each subject id, or if there is one id, each row of recalls."""
    if not np.isscalar(struct["subject"]):
        return len(struct["subject"])
    recalls = next(struct[name] for name in RECALL_FIELDS if name in struct)
    if isinstance(recalls, list):
        has_rows = any(isinstance(row, list) or np.size(row) > 1 for row in recalls)
    else:
        has_rows = np.ndim(recalls) > 1
    return len(recalls) if has_rows else 1


def _flattened(struct: Struct) -> Struct:
    """The struct's fields, with an inner one like `pres.task` as `pres_task`."""
    inner_fields = {}
    outer_fields = {}
    for name, value in struct.items():
        if isinstance(value, dict):
            for inner_name, inner_value in value.items():
                inner_fields[f"{name}_{inner_name}"] = inner_value
        else:
            outer_fields[name] = value
    return inner_fields | outer_fields


def _with_usual_names(struct: Struct, source: str, reading: Reading) -> Struct:
    """The struct, with the fields that the user has named under their usual names."""
    named = {}
    for option in FIELD_OPTIONS:
        name = getattr(reading, option)
        if name is None:
            continue
        if not isinstance(name, str) or name.replace(".", "_") not in struct:
            raise DataError(f"{source} has no field {name!r:.60}. {suggest(name, struct)}")
        named[option] = struct.pop(name.replace(".", "_"))
    if "presented" in named:
        struct.pop("pres_items", None)
        presented = named.pop("presented")
        named["pres_items" if isinstance(presented, list) else "pres_itemnos"] = presented
    recalls = named.get("recalls", struct.get("recalls"))
    if reading.codes == "words" or (reading.codes is None and _has_text(recalls)):
        has_words = "pres_items" in named or "pres_items" in struct
        named.pop("recalls", None)
        struct.pop("recalls", None)
        named["rec_items" if has_words else "rec_itemnos"] = recalls
    return struct | {name: value for name, value in named.items() if value is not None}


def _has_text(value: Any) -> bool:
    """Whether a cell array has a word in it, at any depth."""
    if isinstance(value, list):
        return any(map(_has_text, value))
    return isinstance(value, str) and any(character.isalpha() for character in value)


def _add_other_fields(matrices: Matrices, fields: dict[str, np.ndarray], reading: Reading) -> None:
    """Add the remaining fields as columns, with the usual names for times and word ids."""
    if "times" in fields:
        fields["rt_ms"] = fields.pop("times")
    if "pres_itemnos" in fields and fields["pres_itemnos"].shape == matrices.words.shape:
        matrices.study["item_id"] = fields.pop("pres_itemnos")
    if "rec_itemnos" in fields and fields["rec_itemnos"].shape == matrices.recalls.shape:
        matrices.recall["item_id"] = fields.pop("rec_itemnos")
    matrices.add_columns(fields, reading)


def _number_lists(parts: list[Matrices]) -> None:
    """Give every list an id that no other list of its subject and session has, in any struct.

    The ids are those of the field `list` or `trial` if they tell the lists apart, and else count.
    """
    lists = pd.concat([pd.DataFrame(each.lists) for each in parts], ignore_index=True)
    keys = [map_distinct(lists[key], label_key) for key in ("subject", "session") if key in lists]
    if len(parts) == 1 and "list" in lists:
        return
    for name in ("list", "trial"):
        is_everywhere = name in lists and lists[name].notna().all()
        if is_everywhere and not pd.concat([*keys, lists[name]], axis=1).duplicated().any():
            for each in parts:
                if name != "list" and "list" in each.lists:
                    each.lists["original_list"] = each.lists["list"]
                each.lists["list"] = each.lists.pop(name)
            return
    counted_on = lists.groupby(keys).cumcount().to_numpy() + 1
    ends = np.cumsum([len(each.words) for each in parts])
    for each, list_numbers in zip(parts, np.split(counted_on, ends[:-1]), strict=True):
        if "list" in each.lists:
            each.lists["original_list"] = each.lists["list"]
        each.lists["list"] = list_numbers


def _field(value: Any, count: int) -> np.ndarray:
    """A field as an array, with a row for each of the `count` lists if it has that many."""
    if isinstance(value, list):
        value = _cell_array(value, count)
    array = np.asarray(value)
    if array.dtype.kind in "iub":
        array = array.astype("int64")
    if array.size == 0 and count == 1:
        return np.full((1, 1), np.nan)
    # The file's reader squeezes out axes of length 1.
    if count == 1 or array.shape == (count,):
        return array.reshape(count, -1)
    return array


def _cell_array(entries: list[Any], count: int) -> np.ndarray:
    """A MATLAB cell array as a matrix, with blanks for cells that are not one value."""
    rows = []
    for entry in entries:
        is_row = isinstance(entry, list | np.ndarray) and count > 1
        rows.append(entry if is_row else [entry])
    width = max([1, *map(len, rows)])
    cells = np.full((len(rows), width), "", dtype=object)
    for target, row in zip(cells, rows, strict=True):
        target[: len(row)] = [cell if np.isscalar(cell) else "" for cell in row]
    return cells


def _anonymous_lists(
    lengths: list[np.ndarray], fields: dict[str, np.ndarray], source: str
) -> np.ndarray:
    """Study lists of the struct's stated lengths, whose words are their serial positions."""
    count = len(fields["subject"])
    given = numbers(pd.Series(lengths[0].ravel() if lengths else [], dtype=object))
    if len(given) not in (1, count) or not given.between(1, MAX_LIST_LENGTH).all():
        recalls = fields.get("recalls", np.zeros(1))
        highest = numbers(pd.Series(recalls.ravel())).max()
        raise NotUnderstoodError(
            f"{source}: the struct needs pres_items, pres_itemnos, or a listLength from 1 to "
            f"{MAX_LIST_LENGTH}, and has {describe_fields(fields)}. Name the study lists with "
            f"{how_to_give('presented=NAME')}, or give their length as length=N. The highest code "
            f"among the recalls is {highest:g}, and the lists may be longer than that.",
            [{"length": int(highest)}] if 1 <= highest <= MAX_LIST_LENGTH else [],
        )
    return anonymous_words(np.resize(given.to_numpy(dtype=int), count))
