"""A model's word vectors and weights as safetensors, with its subjects and words in the header."""

import dataclasses
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from reinstate.data.vectors import RANDOM, VectorsLike, read_vectors, table_of_vectors
from reinstate.errors import StorageError
from reinstate.fitting.record import Record
from reinstate.models import make_model
from reinstate.models.networks import NetworkModel, Roster, Weights
from reinstate.models.seq2seq.inverse import WIDTH, InverseEmbedding

WORD_VECTORS = "word_vectors"


def serialise(model: Any, words: Sequence[str] = ()) -> bytes:
    """Any weights, and the vectors of the words fitted, so that the file stands alone."""
    roster, tensors = Roster((), tuple(words)), {}
    if isinstance(model, NetworkModel):
        roster = model.trained.roster
        tensors = {name: np.asarray(array) for name, array in _named(model.trained).items()}
    tensors[WORD_VECTORS] = model.vectors.lookup(roster.words)
    return save(tensors, {"roster": json.dumps(vars(roster))})


def restore(path: Path, saved_model: Record, vectors: VectorsLike) -> tuple[Any, Roster]:
    """The model that a run describes. `vectors` is needed only for words that were not fitted."""
    options = saved_model["options"]
    try:
        with safe_open(path, framework="numpy") as file:
            listed = json.loads(file.metadata()["roster"])
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        roster = Roster(**{name: tuple(each) for name, each in listed.items()})
        saved = table_of_vectors(options["vectors"], roster.words, tensors[WORD_VECTORS])
    except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
        raise StorageError(f"{path} cannot be read ({error}). Restore it, or fit again.") from None
    if vectors is not None or saved.name == RANDOM:
        given = read_vectors(vectors)
        if not np.array_equal(given.lookup(roster.words), tensors[WORD_VECTORS]):
            raise StorageError(
                f"{path} was fitted with the vectors {saved.name}, and {given.name} differs from "
                "them. Give the same vectors, or none."
            )
        saved = dataclasses.replace(given, name=saved.name)
    model = make_model(saved_model["name"], **options | {"vectors": saved}, **saved_model["bounds"])
    if not isinstance(model, NetworkModel):
        return model, roster
    outline = jax.eval_shape(lambda: _outline(model, roster))
    expected = _named(outline)
    if any(name not in tensors or tensors[name].shape != expected[name].shape for name in expected):
        raise StorageError(f"{path} does not match the model in run.json. Restore both.")
    arrays = [jnp.asarray(tensors[name]) for name in expected]
    return model.with_weights(jax.tree.unflatten(jax.tree.structure(outline), arrays)), roster


def _outline(model: NetworkModel, roster: Roster) -> Weights:
    dimensions, entries = model.vectors.dimensions, len(roster.words) + 1
    shapes = (entries, dimensions), (dimensions, WIDTH), (entries, WIDTH)
    reads_out = model.options.get("readout") == "inverse"
    inverse = InverseEmbedding(*map(jnp.zeros, shapes)) if reads_out else None
    return Weights(model.untrained(roster, jax.random.key(0)).networks, inverse, roster)


def _named(weights: Weights) -> dict[str, Any]:
    leaves = jax.tree.leaves_with_path(weights)
    return {jax.tree_util.keystr(path, simple=True, separator="."): leaf for path, leaf in leaves}
