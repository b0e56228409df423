"""Plain descriptions of a fit, for `run.json` and the report."""

import dataclasses
import hashlib
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import PurePath
from typing import Any

import jax
import numpy as np

from reinstate.data import RecallData
from reinstate.data.run_file import Record
from reinstate.likelihood.events import Events, removed_responses
from reinstate.likelihood.masks import MASKS, MaskLike, mask_name, resolve_masks
from reinstate.models import Model
from reinstate.models.code import code_digest
from reinstate.models.registry import is_built_in
from reinstate.models.saved import as_json, describe_model


def describe_method(method: Any) -> Record:
    """Its name and settings. A word pool is too long to list, and the weights' file has it."""
    settings = {k: len(v) if k == "words" else v for k, v in dataclasses.asdict(method).items()}
    return as_json({"name": method.NAME, **settings})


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


def describe_run(
    model: Model,
    data: RecallData,
    events: Events,
    pooled: bool,
    mask: MaskLike,
    lb: float,
    unordered: bool | int,
    method: Any,
    seed: int,
) -> Record:
    """All that was asked for. Two runs are the same if this is."""
    masks = [mask_name(each) for each in resolve_masks(mask)]
    return as_json(
        {
            "model": describe_model(model),
            "data": data.fingerprint(),
            **describe_inputs([model], data),
            "pooled": bool(pooled),
            "masks": masks,
            # A function's name says nothing of what it does.
            **({"scored": digest(events.scored[:, 0])} if set(masks) - set(MASKS) else {}),
            "lb": lb,
            "unordered": unordered,
            "method": describe_method(method),
            "seed": seed,
        }
    )


def describe_outcome(model: Model, data: RecallData, engine: str, seconds: float) -> Record:
    """The circumstances of a fit."""
    removed = removed_responses(model, data)
    return provenance(data) | {"removed": removed, "engine": engine, "seconds": round(seconds, 2)}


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
