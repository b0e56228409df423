"""What the models that are trained, and have weights in place of parameters, share."""

import abc
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import equinox as eqx
import numpy as np
import pandas as pd
from jax import Array

from reinstate.data import RecallData
from reinstate.data.cells import label_key, word_key
from reinstate.data.vectors import RANDOM, WordVectors, read_vectors
from reinstate.errors import ModelError, require_at_least
from reinstate.models.protocol import Model

# Sources differ a hundredfold in scale. This is about the length of a GloVe 50d vector.
VECTOR_LENGTH = 4.0
MOST_HIDDEN = 2048


@dataclass(frozen=True, eq=False)
class Roster:
    """The subjects, words, sessions and encoding tasks that a network was trained on.

    Each is in the order of the rows of the weights that are learned for it.
    """

    subjects: tuple[str, ...]
    words: tuple[str, ...]
    sessions: tuple[str, ...] = ()
    tasks: tuple[str, ...] = ()

    def word_rows(self, words: Sequence[str]) -> np.ndarray:
        """The row of each word, or -1 for one that was not trained on."""
        known = pd.Index([word_key(word) for word in self.words])
        return known.get_indexer(pd.Index([word_key(word) for word in words]))

    def subject_rows(self, data: RecallData) -> np.ndarray:
        """The row of each of the data's subjects, or -1 for one who was not trained on."""
        return pd.Index(self.subjects).get_indexer(data.subjects.map(label_key))


def roster_of(subjects: Sequence[object] | pd.Index, words: Sequence[str]) -> Roster:
    """A roster of these subjects and words, with one spelling of each word."""
    spellings = {word_key(word): word for word in sorted(set(words))}
    return Roster(tuple(map(label_key, subjects)), tuple(spellings.values()))


class Weights(eqx.Module):
    """The result of training: one network, one for each subject, or an ensemble.

    Each has `subjects`, a vector a subject, and the methods `probabilities` and `penalty`.
    """

    networks: tuple[Any, ...]
    inverse: Any
    roster: Roster = eqx.field(static=True)


class NetworkModel(Model):
    """A model with weights in place of parameters. `fit` trains it, and gives the trained model.

    Attributes:
        hidden: the size of its recurrent states.
        subject_dimensions: the size of the vector that is learned for each subject.
        vectors: what `read_vectors` takes. By default, a fixed random vector for each word.
    """

    USES_VECTORS: ClassVar[bool] = True

    hidden: int = 64
    subject_dimensions: int = 8
    vectors: WordVectors = None  # type: ignore[assignment]
    weights: Weights | None = eqx.field(init=False, default=None)

    def __init__(self, **settings: Any) -> None:
        settings["vectors"] = read_vectors(settings.get("vectors"))
        super().__init__(**settings)
        self.weights = None
        require_at_least(0, subject_dimensions=self.subject_dimensions)
        if not 1 <= self.hidden <= MOST_HIDDEN:
            raise ModelError(f"hidden must lie from 1 to {MOST_HIDDEN}, not {self.hidden}.")

    @property
    @abc.abstractmethod
    def wiring(self) -> Hashable:
        """The options that decide how the weights are used."""

    @abc.abstractmethod
    def untrained(self, roster: Roster, key: Array) -> Weights:
        """Weights as they are before training, without any inverse embedding."""

    def roster(self, data: RecallData, more_words: Sequence[str] = ()) -> Roster:
        """The subjects and words that training on these lists would cover."""
        return roster_of(data.subjects, [*data.vocabulary, *more_words])

    def inverse(self, roster: Roster, seed: int) -> Any:
        """The inverse embedding of these words, if it reads out through one."""
        return None

    @property
    def has_weights(self) -> bool:
        return True

    @property
    def usual_training(self) -> dict[str, Any]:
        """The settings of `Training` that suit it, where they differ from the paper's."""
        if self.personal:
            return {}
        return {
            "learning_rate": 8e-3,
            "batch": 128,
            "patience": 3,
            "test": 0,
            "averaging": 1.0,
            "noise": 0.7,
        }

    @property
    def needs_word_pool(self) -> bool:
        """Whether it can recall only words that it was given in training."""
        return False

    @property
    def notes(self) -> list[str]:
        if self.vectors.name != RANDOM:
            return []
        return [
            "No word vectors were given, so each word had a fixed random vector and the network "
            "knew nothing of meaning. Give some with --vectors when it is first trained."
        ]

    @property
    def trained(self) -> Weights:
        """The weights, or an error if the model has not been trained."""
        if self.weights is None:
            raise ModelError(
                f"{self.name} has no weights yet. Fit it, and use the fit or its model; from the "
                "command line, give the fit's own fits.csv as --params."
            )
        return self.weights

    def unknown_subjects(self, data: RecallData) -> np.ndarray:
        if self.personal or self.subject_dimensions == 0:
            return super().unknown_subjects(data)
        return self.trained.roster.subject_rows(data) < 0

    def with_weights(self, weights: Weights) -> Self:
        """A copy of this model with these weights."""
        return eqx.tree_at(lambda model: model.weights, self, weights, is_leaf=lambda x: x is None)

    def scaled_vectors(self, words: Sequence[str]) -> np.ndarray:
        """The words' vectors, all of one length."""
        return at_standard_length(self.vectors.lookup(words))

    def studied_vectors(self, data: RecallData) -> np.ndarray:
        """(lists, length, dimensions) vectors of the studied words, with zeros for padding."""
        codes, words = data.word_codes
        # Padding has the code -1, which picks the row of zeros that is added here.
        vectors = np.pad(self.scaled_vectors(words), ((0, 1), (0, 0)))
        return vectors[codes]

    def inputs(self, data: RecallData) -> Any:
        return self.vectors.lookup(data.vocabulary)


def at_standard_length(vectors: np.ndarray) -> np.ndarray:
    """Rows scaled to VECTOR_LENGTH."""
    return VECTOR_LENGTH * vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
