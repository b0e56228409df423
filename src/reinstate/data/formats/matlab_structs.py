"""Finding the recall data among a MATLAB file's variables."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from reinstate.data.advice import NotUnderstoodError, Options
from reinstate.data.files import unreadable_as
from reinstate.data.formats.names import likely_columns
from reinstate.data.options import Reading, how_to_give
from reinstate.errors import abridge

Struct = dict[str, Any]

RECALL_FIELDS = ("recalls", "rec_itemnos", "rec_items")
EVENT_WORD_FIELDS = ("item", "item_name", "word", "itemno")
MAX_DEPTH = 20


def find_structs(path: Path, reading: Reading) -> list[Struct]:
    """The struct that holds the recalls, or each of those in a cell array or struct array."""
    variables = _variables(path)
    found = dict(_holders(variables, reading))
    if reading.variable is not None and reading.variable.endswith("*"):
        chosen = [each for name, each in found.items() if name.startswith(reading.variable[:-1])]
        found = {reading.variable: chosen} if chosen else {}
    elif reading.variable is not None:
        found = {}
        for name, value in _walk(variables):
            if name == reading.variable and _holds_recalls(value, reading):
                found[name] = value
    if not found and reading.variable is None and _holds_recalls(variables, reading):
        return [variables]
    if len(found) == 1:
        return _as_structs(next(iter(found.values())), reading)

    others = list(dict(_holders(variables, reading)))
    if others:
        raise NotUnderstoodError(
            f"{path} holds the structs {abridge(others, 15)}. "
            f"Name one with {how_to_give('variable=NAME')}. A name that ends in * joins all that "
            "start with it.",
            [{"variable": name} for name in (*_all_subjects(others), *others)],
        )
    wanted = reading.recalls or " or ".join(RECALL_FIELDS)
    raise NotUnderstoodError(
        f"{path} holds no struct with a field {wanted}, and no events. It has "
        f"{describe_fields(variables)}. Name the matrix of recalls with "
        f"{how_to_give('recalls=NAME')}.",
        _guesses(variables),
    )


def is_events(struct: Struct, reading: Reading) -> bool:
    """Whether a struct has an element for each event, with its type and its word."""
    has_word = any(name in struct for name in (reading.item, *EVENT_WORD_FIELDS))
    is_matrices = any(name in struct for name in RECALL_FIELDS)
    return (
        has_word and not is_matrices and isinstance(struct.get(reading.trial_type or "type"), list)
    )


def subject_by_place(struct: Struct, number: int, source: str, reading: Reading) -> int:
    """The subject of a struct that names none: its number in the file."""
    likely = likely_columns("subject", struct)
    if likely:
        raise NotUnderstoodError(
            f"{source}: the struct has no field subject, but {describe_fields(struct)}. Name it "
            f"with {how_to_give('subject=NAME')}.",
            [{"subject": name} for name in likely],
        )
    reading.note_once("No field names the subject (subject=), so each struct is one subject.")
    return number


def describe_fields(struct: Struct) -> str:
    """The names and shapes of what a struct holds, such as `data.recalls (4 by 6)`."""
    described = []
    for name, value in _walk(struct):
        if isinstance(value, dict):
            continue
        if isinstance(value, list):
            shape = f"{len(value)} cells"
        elif isinstance(value, str):
            shape = "text"
        else:
            shape = " by ".join(map(str, np.shape(value))) or "one value"
        described.append(f"{name} ({shape})")
    return abridge(described, 30) or "no variables"


def _all_subjects(names: list[str]) -> list[str]:
    """The name `data.s*`, if the structs are `data.s01`, `data.s02`, and so on."""
    stems = {name.rstrip("0123456789") for name in names}
    last_part = min(stems).rpartition(".")[2].rstrip("_")
    is_of_subjects = last_part == "p" or likely_columns("subject", [last_part])
    return [f"{min(stems)}*"] if len(stems) == 1 and is_of_subjects else []


def _walk(struct: Struct, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Everything in a struct, at any depth, with its name as MATLAB writes it: `data.full`."""
    for name, value in struct.items():
        yield prefix + name, value
        if prefix.count(".") < MAX_DEPTH:
            if isinstance(value, dict):
                yield from _walk(value, f"{prefix}{name}.")
            elif _is_cell_of_structs(value):
                for number, each in enumerate(value, 1):
                    yield f"{prefix}{name}{{{number}}}", each
                    yield from _walk(each, f"{prefix}{name}{{{number}}}.")


def _holders(variables: Struct, reading: Reading) -> Iterator[tuple[str, Any]]:
    """The outermost values that hold recalls, with their names."""
    inside: tuple[str, ...] = ()
    for name, value in _walk(variables):
        if not name.startswith(inside) and _holds_recalls(value, reading):
            inside = (f"{name}.", f"{name}{{")
            yield name, value


def _is_cell_of_structs(value: Any) -> bool:
    """Whether a value is a cell array with a struct in each cell."""
    return isinstance(value, list) and bool(value) and all(isinstance(each, dict) for each in value)


def _holds_recalls(value: Any, reading: Reading) -> bool:
    """Whether a value is a struct with recalls or events, or a cell array of such structs."""
    if isinstance(value, list):
        cells = _filled_cells(value)
        return _is_cell_of_structs(cells) and all(_holds_recalls(each, reading) for each in cells)
    if not isinstance(value, dict):
        return False
    fields = [reading.recalls] if reading.recalls else RECALL_FIELDS
    has_recalls = any(name in value and not isinstance(value[name], dict) for name in fields)
    return has_recalls or is_events(value, reading)


def _filled_cells(cells: list[Any]) -> list[Any]:
    """A cell array's cells in one row, without the empty ones, as of subjects who were excluded."""
    filled = []
    for cell in cells:
        if isinstance(cell, list):
            filled += _filled_cells(cell)
        elif not (isinstance(cell, np.ndarray) and cell.size == 0):
            filled.append(cell)
    return filled


def _as_structs(value: Any, reading: Reading) -> list[Struct]:
    """The structs in a value. An array of structs comes as one whose every field is a list."""
    if isinstance(value, list):
        return _filled_cells(value)
    for name in (reading.recalls, *RECALL_FIELDS):
        elements = value.get(name)
        # Where each element is one list, the fields have a row a list as they are.
        if isinstance(elements, list) and any(map(_has_rows, elements)):
            count = len(elements)
            if all(isinstance(each, list) and len(each) == count for each in value.values()):
                return [{key: each[index] for key, each in value.items()} for index in range(count)]
    return [value]


def _has_rows(value: Any) -> bool:
    """Whether a value is a matrix of several rows, or a cell array of them."""
    if isinstance(value, list):
        return bool(value) and isinstance(value[0], list)
    return np.ndim(value) == 2


def _guesses(variables: Struct) -> Iterator[Options]:
    """Options for each matrix whose name suggests that it holds recalls."""
    for name, value in [("", variables), *_walk(variables)]:
        struct: Any = value[0] if isinstance(value, list) and _is_cell_of_structs(value) else value
        if not isinstance(struct, dict) or "{" in name:
            continue
        matrices = [field for field, each in struct.items() if _has_rows(each)]
        for recalls in likely_columns("recalls", matrices) or matrices:
            others = [field for field in matrices if field != recalls]
            guess = {"variable": name} if name else {}
            guess["recalls"] = recalls
            for presented in likely_columns("study_words", others)[:1]:
                yield guess | {"presented": presented}
            yield guess


def _variables(path: Path) -> Struct:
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
    return {name: value for name, value in variables.items() if not name.startswith("__")}


def _restore_rows(values: Struct, group: Any) -> None:
    """Give the cell arrays of a v7.3 file their rows: pymatreader lists them column by column."""
    import h5py

    for name, value in values.items():
        stored = group[name]
        if isinstance(stored, h5py.Group):
            if isinstance(value, dict):
                _restore_rows(value, stored)
        elif stored.dtype == object and stored.ndim == 2 and isinstance(value, list):
            # HDF5 has MATLAB's axes in reverse.
            rows = stored.shape[1]
            if any(isinstance(cell, dict) for cell in value):
                for cell, reference in zip(value, stored[()].ravel(), strict=True):
                    if isinstance(cell, dict):
                        _restore_rows(cell, group.file[reference])
            elif min(stored.shape) > 1:
                values[name] = [value[row::rows] for row in range(rows)]
