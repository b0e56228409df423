"""The labs' MATLAB struct, with a row a list in each field."""

import dataclasses
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reinstate.data.cells import numbers
from reinstate.data.files import unreadable_as
from reinstate.data.formats.codes import study_words
from reinstate.data.formats.matrices import Matrices, anonymous_words, response_names
from reinstate.data.long_table import MAX_LIST_LENGTH
from reinstate.data.options import Reading, how_to_give
from reinstate.errors import DataError, abridge

RECALL_FIELDS = ("recalls", "rec_itemnos", "rec_items")
LENGTH_FIELDS = ("listLength", "list_length")


def read_matlab(path: Path, reading: Reading) -> pd.DataFrame:
    """A struct's long table. `recalls` says what was correct, and other fields name the words."""
    source = str(path)
    fields = _fields(_struct(path, reading), source)
    list_count = len(fields["subject"])
    if not reading.repeats:
        usual_repeat_codes = frozenset(["-2"]) - reading.intrusions
        reading = dataclasses.replace(reading, repeats=usual_repeat_codes)

    lengths = [fields.pop(name) for name in LENGTH_FIELDS if name in fields]
    if "pres_items" in fields:
        study_field, recall_field = "pres_items", "rec_items"
    else:
        study_field, recall_field = "pres_itemnos", "rec_itemnos"
    if study_field in fields:
        words = study_words(fields.pop(study_field), source, reading)
    else:
        words = _anonymous_lists(lengths, list_count, source)
    recalled_words = fields.pop(recall_field, None)
    by_position = "recalls" in fields
    recalls = fields.pop("recalls", recalled_words)
    if recalls is None:
        raise DataError(f"{source}: the struct has neither recalls nor {recall_field}. Add one.")

    matrices = Matrices(source, words, recalls, by_position)
    _add_other_fields(matrices, fields, reading)
    if by_position and recalled_words is not None:
        lines_up = matrices.name_responses(recalled_words, reading)
        if not lines_up and recalled_words.shape == matrices.recalls.shape:
            # The errors can still be named, and the responses that disagree are noted.
            matrices.named = response_names(recalled_words, reading)
        elif not lines_up:
            reading.notes.append(f"Left out {recall_field}, which does not line up with recalls.")
    if "list" not in matrices.lists and _trial_identifies_lists(matrices.lists):
        matrices.lists["list"] = matrices.lists.pop("trial")
    return matrices.long_table(reading)


def _fields(struct: dict[str, Any], source: str) -> dict[str, np.ndarray]:
    """The struct's fields as arrays. Those that reading needs must have a row for each list."""
    if "subject" not in struct:
        raise DataError(f"{source}: the struct has no field subject. Add one, with a row a list.")
    count = np.size(struct["subject"])
    fields = {name: _field(value, count) for name, value in struct.items()}
    for name in ("subject", "session", *RECALL_FIELDS, "pres_items", "pres_itemnos"):
        if name in fields and fields[name].shape[:1] != (count,):
            raise DataError(
                f"{source}: {name} does not have a row for each of the {count:,} lists."
            )
    return fields


def _add_other_fields(matrices: Matrices, fields: dict[str, np.ndarray], reading: Reading) -> None:
    """Add the remaining fields as columns, with the usual names for times and word ids."""
    if "times" in fields:
        fields["rt_ms"] = fields.pop("times")
    if "pres_itemnos" in fields and fields["pres_itemnos"].shape == matrices.words.shape:
        matrices.study["item_id"] = fields.pop("pres_itemnos")
    if "rec_itemnos" in fields and fields["rec_itemnos"].shape == matrices.recalls.shape:
        matrices.recall["item_id"] = fields.pop("rec_itemnos")
    matrices.add_columns(fields, reading)


def _trial_identifies_lists(lists: dict[str, np.ndarray]) -> bool:
    """Whether there is a field `trial` that tells apart the lists of each subject and session."""
    if "trial" not in lists:
        return False
    keys = {name: lists[name] for name in ("subject", "session", "trial") if name in lists}
    return not pd.DataFrame(keys).duplicated().any()


def _struct(path: Path, reading: Reading) -> dict[str, Any]:
    """The fields of the file's recall struct. An inner one like `pres.task` is `pres_task`."""
    structs = {}
    for name, value in _variables(path).items():
        if isinstance(value, dict) and any(field in value for field in RECALL_FIELDS):
            structs[name] = value
    if not structs:
        raise DataError(f"{path} holds no struct with a field {' or '.join(RECALL_FIELDS)}.")
    chosen = [name for name in structs if reading.variable in (None, name)]
    if len(chosen) != 1:
        raise DataError(
            f"{path} holds the structs {abridge(structs)}. "
            f"Name one with {how_to_give('variable=NAME')}."
        )

    inner_fields = {}
    outer_fields = {}
    for name, value in structs[chosen[0]].items():
        if isinstance(value, dict):
            for inner_name, inner_value in value.items():
                inner_fields[f"{name}_{inner_name}"] = inner_value
        else:
            outer_fields[name] = value
    return inner_fields | outer_fields


def _variables(path: Path) -> dict[str, Any]:
    """A file's variables, with a cell array of rows and columns as a list of rows."""
    import h5py
    from pymatreader import read_mat

    with unreadable_as(path, "a MATLAB file"), warnings.catch_warnings():
        # It warns of each empty cell in a v7.3 file, which it reads correctly.
        warnings.filterwarnings("ignore", "Complex objects", UserWarning)
        variables = read_mat(path)
        if h5py.is_hdf5(path):
            with h5py.File(path) as file:
                _restore_rows(variables, file)
    return variables


def _restore_rows(values: dict[str, Any], group: Any) -> None:
    """Give the cell arrays of a v7.3 file their rows: pymatreader lists them column by column."""
    import h5py

    for name, value in values.items():
        stored = group[name]
        if isinstance(stored, h5py.Group):
            if isinstance(value, dict):
                _restore_rows(value, stored)
        elif stored.dtype == object and stored.ndim == 2 and min(stored.shape) > 1:
            # HDF5 has MATLAB's axes in reverse.
            rows = stored.shape[1]
            values[name] = [value[row::rows] for row in range(rows)]


def _field(value: Any, count: int) -> np.ndarray:
    """A field as an array, with a row for each of the `count` lists if it has that many."""
    if isinstance(value, list):
        value = _cell_array(value, count)
    array = np.asarray(value)
    if array.dtype.kind in "iub":
        array = array.astype("int64")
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
    width = max(map(len, rows), default=0)
    cells = np.full((len(rows), width), "", dtype=object)
    for target, row in zip(cells, rows, strict=True):
        target[: len(row)] = [cell if np.isscalar(cell) else "" for cell in row]
    return cells


def _anonymous_lists(lengths: list[np.ndarray], count: int, source: str) -> np.ndarray:
    """Study lists of the struct's stated lengths, whose words are their serial positions."""
    given = numbers(pd.Series(lengths[0].ravel() if lengths else [], dtype=object))
    if len(given) not in (1, count) or not given.between(1, MAX_LIST_LENGTH).all():
        raise DataError(
            f"{source}: the struct needs pres_items, pres_itemnos, or a listLength from 1 to "
            f"{MAX_LIST_LENGTH}."
        )
    return anonymous_words(np.resize(given.to_numpy(dtype=int), count))
