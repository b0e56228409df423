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
from reinstate.data.options import Reading, how
from reinstate.errors import DataError, abridge

RECALL_FIELDS = ("recalls", "rec_itemnos", "rec_items")
LENGTH_FIELDS = ("listLength", "list_length")


def read_matlab(path: Path, reading: Reading) -> pd.DataFrame:
    """The long table. `recalls` says what was correct, and the other fields name the words."""
    source, struct = str(path), _struct(path, reading)
    usual = frozenset(["-2"]) - reading.intrusions
    reading = dataclasses.replace(reading, repeats=reading.repeats or usual)
    if "subject" not in struct:
        raise DataError(f"{source}: the struct has no field subject. Add one, with a row a list.")
    count = np.size(struct["subject"])
    fields = {name: _field(value, count) for name, value in struct.items()}
    for name in ("subject", "session", *RECALL_FIELDS, "pres_items", "pres_itemnos"):
        if name in fields and fields[name].shape[:1] != (count,):
            raise DataError(
                f"{source}: {name} does not have a row for each of the {count:,} lists."
            )
    lengths = [fields.pop(name) for name in LENGTH_FIELDS if name in fields]
    kind = "items" if "pres_items" in fields else "itemnos"
    if f"pres_{kind}" in fields:
        words = study_words(fields.pop(f"pres_{kind}"), source, reading)
    else:
        words = _anonymous(lengths, count, source)
    named, by_position = fields.pop(f"rec_{kind}", None), "recalls" in fields
    if (recalls := fields.pop("recalls", named)) is None:
        raise DataError(f"{source}: the struct has neither recalls nor rec_{kind}. Add one.")

    study = Matrices(source, words, recalls, by_position)
    if "times" in fields:
        fields["rt_ms"] = fields.pop("times")
    for name, shape, target in (
        ("pres_itemnos", words.shape, study.study),
        ("rec_itemnos", study.recalls.shape, study.recall),
    ):
        if name in fields and fields[name].shape == shape:
            target["item_id"] = fields.pop(name)
    study.add_columns(fields, reading)
    if by_position and named is not None and not study.name_responses(named, reading):
        if named.shape == study.recalls.shape:
            # The errors can still be named, and the responses that disagree are noted.
            study.named = response_names(named, reading)
        else:
            reading.notes.append(f"Left out rec_{kind}, which does not line up with recalls.")
    keys = pd.DataFrame(
        {k: study.lists[k] for k in ("subject", "session", "trial") if k in study.lists}
    )
    if "list" not in study.lists and "trial" in keys and not keys.duplicated().any():
        study.lists["list"] = study.lists.pop("trial")
    return study.long_table(reading)


def _struct(path: Path, reading: Reading) -> dict[str, Any]:
    """Its fields, with those of inner structs such as `pres.task` under names like `pres_task`."""
    structs = {
        name: value
        for name, value in _variables(path).items()
        if isinstance(value, dict) and any(field in value for field in RECALL_FIELDS)
    }
    if not structs:
        raise DataError(f"{path} holds no struct with a field {' or '.join(RECALL_FIELDS)}.")
    chosen = [name for name in structs if reading.variable in (None, name)]
    if len(chosen) != 1:
        raise DataError(
            f"{path} holds the structs {abridge(structs)}. Name one with {how('variable=NAME')}."
        )
    outer = structs[chosen[0]]
    inner = {
        f"{name}_{key}": value
        for name, struct in outer.items()
        if isinstance(struct, dict)
        for key, value in struct.items()
    }
    return inner | {name: value for name, value in outer.items() if not isinstance(value, dict)}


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
    """A field with a row a list if it has one. The file's reader squeezes out axes of length 1."""
    if isinstance(value, list):
        rows = [row if isinstance(row, list | np.ndarray) and count > 1 else [row] for row in value]
        cells = np.full((len(rows), max(map(len, rows), default=0)), "", dtype=object)
        for target, row in zip(cells, rows, strict=True):
            target[: len(row)] = [cell if np.isscalar(cell) else "" for cell in row]
        value = cells
    array = np.asarray(value)
    if array.dtype.kind in "iub":
        array = array.astype("int64")
    return array.reshape(count, -1) if count == 1 or array.shape == (count,) else array


def _anonymous(lengths: list[np.ndarray], count: int, source: str) -> np.ndarray:
    given = numbers(pd.Series(lengths[0].ravel() if lengths else [], dtype=object))
    if len(given) not in (1, count) or not given.between(1, MAX_LIST_LENGTH).all():
        raise DataError(
            f"{source}: the struct needs pres_items, pres_itemnos, or a listLength from 1 to "
            f"{MAX_LIST_LENGTH}."
        )
    return anonymous_words(np.resize(given.to_numpy(dtype=int), count))
