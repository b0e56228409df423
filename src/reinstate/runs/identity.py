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
from reinstate.data.sessions import History
from reinstate.models import Model
from reinstate.models.code import code_digest
from reinstate.models.observed import observed_responses
from reinstate.models.registry import is_built_in
from reinstate.models.sharing import lists_to_run


def describe_inputs(models: Sequence[Model], data: RecallData) -> Record:
    """Hashes of what the models use besides the lists' words and recalls.

    Each entry is there only if some model needs it: `inputs` for columns and vectors, `responses`
    for intruded words and times, `history` for earlier lists, and `code` for a user's own model.
    """
    inputs, responses, histories, code = [], [], [], []
    for model in models:
        history = lists_to_run(model, data)
        inputs += jax.tree.leaves(model.inputs(history.data))
        if model.predicted.errors or model.predicted.times:
            responses.append(observed_responses(model, history.data))
        if model.remembers:
            histories.append(_history_digest(history))
        if not is_built_in(model):
            code.append(code_digest(model, history.data))

    record: Record = {}
    if inputs:
        record["inputs"] = digest(inputs)
    if responses:
        record["responses"] = digest(responses)
    if histories:
        # Every model that remembers goes through the same lists.
        record["history"] = histories[0]
    if code:
        record["code"] = code
    return record


def _history_digest(history: History) -> str:
    """A hash of the lists that are gone through, of their order, and of which share a session."""
    # Sessions' codes depend on who else was read, so they are numbered afresh.
    _, session = np.unique(history.session, return_inverse=True)
    lists = np.frombuffer(history.data.fingerprint().encode(), np.uint8)
    return digest([lists, session.astype("<i8"), history.number.astype("<i8")])


def digest(tree: Any) -> str:
    """A hash of the arrays in a JAX tree."""
    found = hashlib.sha256()
    for array in jax.tree.leaves(tree):
        found.update(np.ascontiguousarray(array).tobytes())
    return found.hexdigest()


def provenance(data: RecallData) -> Record:
    """The data's name and size, and the versions used. Runs get shared, so no path is given."""
    return {
        "source": PurePath(data.source).name,
        "summary": data.summary(),
        "versions": versions(),
    }


def versions() -> dict[str, str]:
    """The version of each package that computes the numbers."""
    return {name: version(name) for name in ("reinstate", "jax", "numba", "numpy")}
