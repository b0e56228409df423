"""What tells one run from another, and what its numbers came from."""

import hashlib
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import PurePath
from typing import Any

import jax
import numpy as np

from reinstate.data import RecallData
from reinstate.data.run_file import Record
from reinstate.models import Model
from reinstate.models.code import code_digest
from reinstate.models.registry import is_built_in


def describe_inputs(models: Sequence[Model], data: RecallData) -> Record:
    """Hashes of the columns and vectors that the models use, and of the code of users' own."""
    record: Record = {}
    if arrays := jax.tree.leaves([each.inputs(data) for each in models]):
        record["inputs"] = digest(arrays)
    if own := [each for each in models if not is_built_in(each)]:
        record["code"] = [code_digest(each, data) for each in own]
    return record


def digest(tree: Any) -> str:
    """A hash of the arrays in a JAX tree."""
    found = hashlib.sha256()
    for array in jax.tree.leaves(tree):
        found.update(np.ascontiguousarray(array).tobytes())
    return found.hexdigest()


def provenance(data: RecallData) -> Record:
    """What any run's numbers came from. Runs get shared, so the data's folder is left out."""
    return {
        "source": PurePath(data.source).name,
        "summary": data.summary(),
        "versions": versions(),
    }


def versions() -> dict[str, str]:
    """Of the packages that compute the numbers."""
    return {name: version(name) for name in ("reinstate", "jax", "numba", "numpy")}
