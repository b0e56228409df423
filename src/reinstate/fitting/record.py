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
from reinstate.likelihood.events import removed_responses
from reinstate.likelihood.masks import MaskLike, mask_name, resolve_masks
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


def describe_inputs(models: Iterable[Model], data: RecallData) -> Record:
    """A hash of what the models take from the data besides lists and recalls, if anything."""
    digest, arrays = hashlib.sha256(), jax.tree.leaves([each.inputs(data) for each in models])
    for array in arrays:
        digest.update(np.ascontiguousarray(array))
    return {"inputs": digest.hexdigest()} if arrays else {}


def describe_run(
    model: Model,
    data: RecallData,
    pooled: bool,
    mask: MaskLike,
    lb: float,
    unordered: bool | int,
    method: Any,
    seed: int,
) -> Record:
    """All that was asked for. Two runs are the same if this is."""
    # A word pool is too long to list, and the weights' file has it.
    settings = {k: len(v) if k == "words" else v for k, v in dataclasses.asdict(method).items()}
    return _plain(
        {
            "model": describe_model(model),
            "data": data.fingerprint(),
            **describe_inputs([model], data),
            "pooled": bool(pooled),
            "masks": [mask_name(each) for each in resolve_masks(mask)],
            "lb": lb,
            "unordered": unordered,
            "method": {"name": method.NAME, **settings},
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
