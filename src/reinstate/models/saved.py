"""A model as `run.json` describes it, and the way back from that description."""

import json
from pathlib import Path
from typing import Any, cast

import equinox as eqx
import numpy as np

from reinstate.data.files import PathLike
from reinstate.data.run_file import RUN, Record, damaged, read_run_file, require_whole
from reinstate.data.vectors import RANDOM, VectorsLike
from reinstate.errors import ModelError, StorageError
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
    if model is None or describe_model(model) != saved:
        raise StorageError(
            f"{folder} holds a fit of {saved['name']}, with the options {saved['options']} and "
            f"the bounds {saved['bounds']}. A folder holds no code, so pass that model: "
            "as --model FILE.py:Class to a command, or to load as model=."
        )
    if weights is None:
        return model, ()
    if model.has_weights:
        model = weights.trained(cast(NetworkModel, model))
    return model, weights.roster.words


def fit_beside(params: PathLike) -> Record | None:
    """The description of the model that a file is the saved `fits.csv` of, if it is one."""
    path = Path(params)
    if path.name != FITS or not path.with_name(RUN).exists():
        return None
    record = read_run_file(path.parent, FIT_FORMAT)
    if "model" not in record["run"]:
        raise damaged(path.with_name(RUN), "it has lost the description of a model")
    upgrade_models(record, path.parent)
    # Values may have been edited on purpose, so the checksum is not asked for.
    require_whole(path, None)
    return record["run"]["model"]


def with_saved_settings(model: Model, params: PathLike) -> Model:
    """The model with the options, bounds and weights of the fit that `params` is the table of.

    Values mean something else under other options, so a model that contradicts the fit is refused.
    """
    saved = fit_beside(params)
    if saved is None:
        return model
    remedy = "To use its values in another model all the same, give pandas.read_csv of the file."
    if saved["name"] != model.name:
        raise ModelError(f"{params} is from a fit of {saved['name']}, not {model.name}. {remedy}")
    options = describe_model(model)["options"]
    for name in model.chosen_options.keys() - {"covariates", "vectors"}:
        if options[name] != saved["options"].get(name):
            raise ModelError(
                f"{params} was fitted with {name}={saved['options'].get(name)!r}, and this model "
                f"has {options[name]!r}. {remedy}"
            )
    changes = {
        name: value
        for name, value in saved["options"].items()
        if name != "vectors" and options.get(name) != value
    }
    as_fitted = _with_bounds(model.replace(**changes) if changes else model, saved["bounds"])
    restored, _ = restore_model(Path(params).parent, saved, as_fitted)
    return _with_bounds(restored, model.chosen_bounds)


def _with_bounds(model: Model, bounds: Record) -> Model:
    """The model with these bounds, given by parameter."""
    current = {parameter.name: list(parameter.bounds) for parameter in model.parameters}
    changes = {name: value for name, value in bounds.items() if current.get(name) != value}
    return model.replace(**changes) if changes else model
