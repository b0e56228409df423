"""A model as `run.json` describes it, and the way back from that description."""

import json
from pathlib import Path
from typing import Any, cast

import equinox as eqx
import numpy as np

from reinstate.data.run_file import RUN, Record, damaged
from reinstate.data.vectors import RANDOM, VectorsLike
from reinstate.errors import StorageError, abridge
from reinstate.models.formulas import names_in, parse
from reinstate.models.networks import NetworkModel
from reinstate.models.protocol import Model, name_of
from reinstate.models.registry import built_in_class, is_built_in
from reinstate.models.weights import WEIGHTS, read_weights

FIT_FORMAT = "reinstate-fit"
FITS = "fits.csv"


def describe_model(model: Model) -> Record:
    """Enough to rebuild a built-in model, or to recognise a user's own."""
    return as_json(
        {
            "name": model.name,
            "built_in": is_built_in(model),
            "options": model.options,
            "bounds": {parameter.name: parameter.bounds for parameter in model.parameters},
        }
    )


def as_json(record: Record) -> Record:
    """The record as JSON would give it back. What JSON cannot hold is known by its type alone."""

    def stand_in(value: object) -> object:
        return value.item() if isinstance(value, np.generic) else f"<{type(value).__name__}>"

    return json.loads(json.dumps(record, default=stand_in))


def upgrade_models(record: Record, folder: Path) -> None:
    """Check the descriptions of a run's models, and bring those of version 1 up to date."""
    run = record["run"]
    try:
        for saved in [run["model"]] if "model" in run else run.get("models", {}).values():
            kinds = {"name": str, "built_in": bool, "options": dict, "bounds": dict}
            if not all(isinstance(saved[key], kind) for key, kind in kinds.items()):
                raise TypeError
            if record["format_version"] == 1 and "covariates" in saved["options"]:
                saved["options"]["covariates"] = _covariates_of_version_1(saved["options"])
    except (AttributeError, KeyError, TypeError, ValueError):
        raise damaged(folder / RUN, "it has lost the description of a model") from None


def _covariates_of_version_1(options: Record) -> list[list[Any]]:
    """Version 1 had one entry for each name, whichever formulas used it, and every centre at 0."""
    by_name = {name: (levels, scale) for name, levels, scale in options["covariates"]}
    covariates = []
    for parameter, terms in parse(options["formulas"]).items():
        for name in names_in(terms):
            levels, scale = by_name[name]
            covariates.append([parameter, name, levels, 0.0, scale])
    return covariates


def restore_model(
    folder: Path,
    saved: Record,
    model: Model | type[Model] | None = None,
    vectors: VectorsLike = None,
) -> tuple[Model, tuple[str, ...]]:
    """The model that was saved, with any weights, and the words whose vectors were saved with it.

    Args:
        model: the same model or its class, if the user has given it. One of their own must be.
        vectors: the word vectors again, for words that the fit has not met.
    """
    options, weights = dict(saved["options"]), None
    if model is None and saved["built_in"]:
        model = built_in_class(saved["name"])
    if "vectors" in options and model is not None and model.USES_VECTORS:
        given = getattr(model, "vectors", None)
        if vectors is None and given is not None and given.name != RANDOM:
            vectors = given
        weights = read_weights(folder / WEIGHTS)
        options["vectors"] = weights.vectors(options["vectors"], vectors)

    if isinstance(model, type):
        model = model(**options, **saved["bounds"]) if name_of(model) == saved["name"] else None
    elif model is not None:
        if weights is not None:
            model = cast(Model, eqx.tree_at(lambda each: each.vectors, model, options["vectors"]))
        if "covariates" in options and model.options.get("formulas") == options["formulas"]:
            model = model.replace(covariates=options["covariates"])
        if "pool" in options and "pool" not in model.options:
            model = model.replace(pool=options["pool"])
    if model is None:
        raise StorageError(
            f"{folder} holds a fit of {saved['name']}. A folder holds no code, so pass that model: "
            "as --model FILE.py:Class to a command, or to load as model=."
        )
    if differences := _differences(saved, describe_model(model)):
        raise StorageError(
            f"{folder} was fitted with {abridge(differences, 3)}. To open it, pass that model as "
            "it was fitted, or its class, which then takes the fit's settings."
        )
    if weights is None:
        return model, ()
    if model.has_weights:
        model = weights.trained(cast(NetworkModel, model))
    return model, weights.roster.words


def _differences(saved: Record, given: Record) -> list[str]:
    """How the description of a fit's model differs from that of a given one, in phrases."""
    if saved["name"] != given["name"]:
        return [f"the model {saved['name']} (not {given['name']})"]
    phrases = []
    if saved["built_in"] != given["built_in"]:
        phrases.append(f"another class of the name {saved['name']}")
    for name in saved["options"] | given["options"]:
        fitted, other = saved["options"].get(name), given["options"].get(name)
        if fitted != other and name == "covariates":
            phrases.append("other covariates")
        elif fitted != other:
            phrases.append(f"{name}={fitted!r:.60} (not {other!r:.60})")
    for name in saved["bounds"] | given["bounds"]:
        fitted, other = saved["bounds"].get(name), given["bounds"].get(name)
        if fitted != other:
            phrases.append(f"{name} {_bounds_in_words(fitted)} (not {_bounds_in_words(other)})")
    return phrases


def _bounds_in_words(bounds: list[float] | None) -> str:
    if bounds is None:
        return "left out"
    low, high = bounds
    return f"fixed at {low:g}" if low == high else f"from {low:g} to {high:g}"
