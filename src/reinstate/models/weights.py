"""A model's word vectors and weights as safetensors, with its subjects and words in the header."""

import dataclasses
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from reinstate.data.cells import word_key
from reinstate.data.run_file import damaged
from reinstate.data.vectors import RANDOM, VectorsLike, WordVectors, read_vectors, table_of_vectors
from reinstate.errors import DataError, StorageError, abridge
from reinstate.models.networks import NetworkModel, Roster, Weights
from reinstate.models.seq2seq.inverse import WIDTH, InverseEmbedding

WEIGHTS = "weights.safetensors"
WORD_VECTORS = "word_vectors"


def serialise(model: Any, words: Sequence[str] = ()) -> bytes:
    """The bytes of `weights.safetensors`: a network's weights, if any, and the words' vectors.

    The vectors are included so that a saved fit opens without the file that they came from.
    """
    tensors = {}
    if model.has_weights:
        roster = model.trained.roster
        for name, array in _arrays_by_name(model.trained).items():
            tensors[name] = np.asarray(array)
    else:
        roster = Roster(subjects=(), words=tuple(words))
    tensors[WORD_VECTORS] = model.vectors.lookup(roster.words)
    return save(tensors, {"roster": json.dumps(vars(roster))})


class SavedVectors(WordVectors):
    """The vectors that a fit has kept, which are those of its own words alone."""

    def lookup(self, words: Sequence[str]) -> np.ndarray:
        missing = [word for word in words if self.find(word_key(word)) is None]
        if missing:
            raise DataError(
                f"The saved fit has no vector for further words: {abridge(missing, 10)}. It holds "
                f"only those of the words that it was fitted to. Give {self.name} again, with "
                "--vectors (in Python, vectors= of load)."
            )
        return super().lookup(words)


class WeightsFile(NamedTuple):
    """The contents of `weights.safetensors`."""

    path: Path
    roster: Roster
    tensors: dict[str, np.ndarray]

    def vectors(self, name: str, source: VectorsLike) -> WordVectors:
        """The vectors of `source`, which must agree with the saved ones, or else the saved ones."""
        words = self.roster.words
        saved = self.tensors[WORD_VECTORS]
        if source is None and name != RANDOM:
            return SavedVectors(**vars(table_of_vectors(name, words, saved)))
        given = read_vectors(source)
        if not np.array_equal(given.lookup(words), saved):
            raise StorageError(
                f"{self.path} was fitted with the vectors {name}, and {given.name} differs from "
                "them. Give the same vectors, or none."
            )
        return dataclasses.replace(given, name=name)

    def trained(self, model: NetworkModel) -> NetworkModel:
        """The network, with the saved weights."""
        shapes = jax.eval_shape(lambda: first_weights(model, self.roster))
        arrays = []
        for name, expected in _arrays_by_name(shapes).items():
            if name not in self.tensors or self.tensors[name].shape != expected.shape:
                raise StorageError(f"{self.path} does not have the weights of {model!r}.")
            arrays.append(jnp.asarray(self.tensors[name]))
        return model.with_weights(jax.tree.unflatten(jax.tree.structure(shapes), arrays))


def read_weights(path: Path) -> WeightsFile:
    """The contents of a file that `serialise` wrote."""
    try:
        with safe_open(path, framework="numpy") as file:
            listed = json.loads(file.metadata()["roster"])
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        roster = Roster(**{name: tuple(each) for name, each in listed.items()})
    except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
        raise damaged(path, f"it cannot be read ({error})") from None
    return WeightsFile(path, roster, tensors)


def first_weights(model: NetworkModel, roster: Roster) -> Weights:
    """Untrained weights of the shapes that the trained model has."""
    inverse = None
    if model.needs_word_pool:
        dimensions = model.vectors.dimensions
        # The end token has an entry too.
        entries = len(roster.words) + 1
        inverse = InverseEmbedding(
            vectors=jnp.zeros((entries, dimensions)),
            first=jnp.zeros((dimensions, WIDTH)),
            second=jnp.zeros((entries, WIDTH)),
        )
    return Weights(model.untrained(roster, jax.random.key(0)).networks, inverse, roster)


def _arrays_by_name(weights: Weights) -> dict[str, Any]:
    """Each array under its name in the file, such as `networks.0.encoder.from_input`."""
    leaves = jax.tree.leaves_with_path(weights)
    return {jax.tree_util.keystr(path, simple=True, separator="."): leaf for path, leaf in leaves}
