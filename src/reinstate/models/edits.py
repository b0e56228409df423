"""Noticing that a user's own model has been edited since its fit was saved.

A run's `code` entry can be checked only with the run's data. A fit is opened without them, so it
also keeps the shapes of one list, on which its model can be traced again.
"""

import ast
import hashlib
import inspect
import textwrap
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from reinstate.data import RecallData
from reinstate.data.read import log
from reinstate.data.run_file import Record
from reinstate.models.code import traced_program
from reinstate.models.protocol import Model, StudyList
from reinstate.models.sharing import make_study_lists


def describe_code(model: Model, data: RecallData) -> Record:
    """What a fit stores of its model's code, as `outcome["model_code"]`."""
    record: Record = {"source": _source_digest(model)}
    if not model.has_weights:
        lists = make_study_lists(model, data)
        shapes = {name: _shapes(getattr(lists, name)) for name in ("items", "features", "words")}
        record["list"] = shapes | {"has_repeats": bool(lists.has_repeats)}
        record["program"] = _program_digest(model, record["list"])
    return record


def warn_if_edited(model: Model, outcome: Record, folder: Path) -> None:
    """Log a warning if the model's code is not the code that the fit in this folder was made by."""
    saved = outcome.get("model_code")
    if saved is None:
        return
    source = _source_digest(model)
    edited = None not in (source, saved["source"]) and source != saved["source"]
    # Other versions record another program from the same code.
    comparable = all(outcome["versions"][name] == version(name) for name in ("reinstate", "jax"))
    if "program" in saved and comparable:
        edited = edited or _program_digest(model, saved["list"]) != saved["program"]
    if edited:
        log.warning(
            "The code of %s has changed since the fit in %s was made. Its values were fitted under "
            "the old code, and will be used with the new. Restore the code, or fit again.",
            type(model).__name__,
            folder,
        )


def _shapes(arrays: Any) -> Any:
    """The type and shape of one list's row of an array, or of each array in a collection."""
    if isinstance(arrays, np.ndarray):
        return {"dtype": arrays.dtype.name, "shape": list(arrays.shape[1:])}
    if isinstance(arrays, Mapping):
        return {"arrays": {str(name): _shapes(each) for name, each in arrays.items()}}
    if isinstance(arrays, list | tuple):
        return [_shapes(each) for each in arrays]
    return None


def _ones(shapes: Any) -> Any:
    """Arrays of ones for one list, from what `_shapes` gave."""
    if shapes is None:
        return None
    if isinstance(shapes, list):
        return tuple(_ones(each) for each in shapes)
    if "arrays" in shapes:
        return {name: _ones(each) for name, each in shapes["arrays"].items()}
    return np.ones((1, *shapes["shape"]), shapes["dtype"])


def _program_digest(model: Model, shapes: Record) -> str | None:
    """A hash of the model's computation on a list of these shapes, or None if it fails on one."""
    lists = StudyList(
        _ones(shapes["items"]),
        _ones(shapes["features"]),
        shapes["has_repeats"],
        _ones(shapes["words"]),
    )
    try:
        program = traced_program(model, lists)
    except Exception:
        # Edited code may need features that the fit never had, and the fit must still open.
        return None
    return hashlib.sha256(program.encode()).hexdigest()


def _source_digest(model: Model) -> str | None:
    """A hash of the user's methods that are not traced, or None if Python has no source for one.

    Those are `features`, and all of a network's. Comments and layout make no difference.
    """
    digest = hashlib.sha256()
    for kind in type(model).__mro__:
        if not issubclass(kind, Model) or kind.__module__.startswith("reinstate."):
            continue
        for name in vars(kind):
            method = getattr(kind, name, None)
            wanted = name == "features" or (model.has_weights and not name.startswith("__"))
            if wanted and inspect.isfunction(method):
                try:
                    tree = ast.parse(textwrap.dedent(inspect.getsource(method)))
                except (OSError, SyntaxError):
                    return None
                digest.update(ast.unparse(tree).encode())
    return digest.hexdigest()
