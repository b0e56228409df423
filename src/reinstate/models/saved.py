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
DESCRIPTION_TYPES = {"name": str, "built_in": bool, "options": dict, "bounds": dict}


def describe_model(model: Model) -> Record:
    """The model's name, options and bounds, which rebuild a built-in one or recognise a user's."""
    return as_json(
        {
            "name": model.name,
            "built_in": is_built_in(model),
            "options": model.options,
            "bounds": {parameter.name: parameter.bounds for parameter in model.parameters},
        }
    )


def as_json(record: Record) -> Record:
    """The record as it would be read back from JSON, with lists for tuples."""
    return json.loads(json.dumps(record, default=_json_stand_in))


def _json_stand_in(value: object) -> object:
    """What is stored for a value that JSON lacks: a NumPy number's value, or else the type."""
    if isinstance(value, np.generic):
        return value.item()
    return f"<{type(value).__name__}>"


def upgrade_models(record: Record, folder: Path) -> None:
    """Check the descriptions of a run's models, and bring those of version 1 up to date."""
    error = damaged(folder / RUN, "it has lost the description of a model")
    run = record["run"]
    try:
        # A fit has one model. A comparison or a recovery has several, by label.
        descriptions = [run["model"]] if "model" in run else run.get("models", {}).values()
        for saved in descriptions:
            for entry, entry_type in DESCRIPTION_TYPES.items():
                if not isinstance(saved[entry], entry_type):
                    raise error
            if record["format_version"] == 1 and "covariates" in saved["options"]:
                saved["options"]["covariates"] = _covariates_of_version_1(saved["options"])
    except (AttributeError, KeyError, TypeError, ValueError):
        raise error from None


def _covariates_of_version_1(options: Record) -> list[list[Any]]:
    """The fields of each `Covariate`, from the options of a model that version 1 saved.

    That had one entry for each name, whichever formulas used it, and every centre at 0.
    """
    by_name = {name: (levels, spread) for name, levels, spread in options["covariates"]}
    covariates = []
    for parameter, terms in parse(options["formulas"]).items():
        for name in names_in(terms):
            levels, spread = by_name[name]
            covariates.append([parameter, name, levels, 0.0, spread])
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
    if model is None and saved["built_in"]:
        model = built_in_class(saved["name"])
    is_other_class = isinstance(model, type) and name_of(model) != saved["name"]
    if model is None or is_other_class:
        raise StorageError(
            f"{folder} holds a fit of {saved['name']}. A folder holds no code, so pass that model: "
            "as --model FILE.py:Class to a command, or to load as model=."
        )

    options = dict(saved["options"])
    weights = None
    if "vectors" in options and model.USES_VECTORS:
        if vectors is None:
            vectors = _chosen_vectors(model)
        weights = read_weights(folder / WEIGHTS)
        options["vectors"] = weights.vectors(options["vectors"], vectors)

    if isinstance(model, type):
        model = model(**options, **saved["bounds"])
    else:
        model = _with_options_from_data(model, options)
    differences = _differences(saved, describe_model(model))
    if differences:
        raise StorageError(
            f"{folder} was fitted with {abridge(differences, 3)}. To open it, pass that model as "
            "it was fitted, or its class, which then takes the fit's settings."
        )

    if weights is None:
        return model, ()
    if model.has_weights:
        model = weights.trained(cast(NetworkModel, model))
    return model, weights.roster.words


def _chosen_vectors(model: Model | type[Model]) -> VectorsLike:
    """The word vectors that the user gave this model, or None if they gave it none."""
    vectors = getattr(model, "vectors", None)
    if vectors is None or vectors.name == RANDOM:
        return None
    return vectors


def _with_options_from_data(model: Model, options: Record) -> Model:
    """The user's model, with the fit's word vectors, covariates and word pool."""
    if "vectors" in options and model.USES_VECTORS:
        model = cast(Model, eqx.tree_at(lambda each: each.vectors, model, options["vectors"]))
    if "covariates" in options and model.options.get("formulas") == options["formulas"]:
        model = model.replace(covariates=options["covariates"])
    if "pool" in options and "pool" not in model.options:
        model = model.replace(pool=options["pool"])
    return model


def _differences(saved: Record, given: Record) -> list[str]:
    """A phrase for each way in which a fit's model differs from a given one."""
    if saved["name"] != given["name"]:
        return [f"the model {saved['name']} (not {given['name']})"]
    phrases = []
    if saved["built_in"] != given["built_in"]:
        phrases.append(f"another class of the name {saved['name']}")
    for name in saved["options"] | given["options"]:
        fitted = saved["options"].get(name)
        other = given["options"].get(name)
        if fitted == other:
            continue
        if name == "covariates":
            phrases.append("other covariates")
        else:
            phrases.append(f"{name}={fitted!r:.60} (not {other!r:.60})")
    for name in saved["bounds"] | given["bounds"]:
        fitted = saved["bounds"].get(name)
        other = given["bounds"].get(name)
        if fitted != other:
            phrases.append(f"{name} {_bounds_in_words(fitted)} (not {_bounds_in_words(other)})")
    return phrases


def _bounds_in_words(bounds: list[float] | None) -> str:
    """Such as "fixed at 0.5" or "from 0 to 1". None is for a parameter that the model lacks."""
    if bounds is None:
        return "left out"
    low, high = bounds
    return f"fixed at {low:g}" if low == high else f"from {low:g} to {high:g}"
