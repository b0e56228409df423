"""Plain descriptions of a fit, for `run.json` and the report."""

import dataclasses
import hashlib
import json
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import PurePath
from typing import Any

import jax
import numpy as np

from reinstate.data import RecallData
from reinstate.likelihood.events import Events, removed_responses
from reinstate.likelihood.masks import MASKS, MaskLike, mask_name, resolve_masks
from reinstate.models import Model
from reinstate.models.registry import MODELS

Record = dict[str, Any]


def describe_model(model: Model) -> Record:
    """Enough to rebuild a built-in model, or to recognise a user's own."""
    return _plain(
        {
            "name": model.name,
            "built_in": MODELS.get(model.name) is type(model),
            "options": model.options,
            "bounds": {parameter.name: parameter.bounds for parameter in model.parameters},
        }
    )


def describe_method(method: Any) -> Record:
    """Its name and settings. A word pool is too long to list, and the weights' file has it."""
    settings = {k: len(v) if k == "words" else v for k, v in dataclasses.asdict(method).items()}
    return _plain({"name": method.NAME, **settings})


def describe_inputs(models: Iterable[Model], data: RecallData) -> Record:
    """A hash of what the models take from the data besides lists and recalls, if anything."""
    arrays = jax.tree.leaves([each.inputs(data) for each in models])
    return {"inputs": digest(arrays)} if arrays else {}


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
    return _plain(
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


def _plain(record: Record) -> Record:
    """The record as JSON would give it back. What JSON cannot hold is known by its type alone."""

    def stand_in(value: object) -> object:
        return value.item() if isinstance(value, np.generic) else f"<{type(value).__name__}>"

    return json.loads(json.dumps(record, default=stand_in))
