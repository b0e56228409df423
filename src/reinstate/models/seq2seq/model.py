"""The network as a model of memory search."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import equinox as eqx
import numpy as np
import pandas as pd

from reinstate.data import RecallData
from reinstate.data.cells import label_key, word_key
from reinstate.data.vectors import RANDOM, WordVectors, read_vectors
from reinstate.errors import ModelError, abridge, require_at_least
from reinstate.models.protocol import Model, Params, StudyList
from reinstate.models.seq2seq.inverse import InverseEmbedding
from reinstate.models.seq2seq.network import RESPONSES_PER_ITEM, Decoding, Network, Wiring

# Sources differ a hundredfold in scale. This is about the length of a GloVe 50d vector.
VECTOR_LENGTH = 4.0
MOST_HIDDEN = 2048


@dataclass(frozen=True, eq=False)
class Roster:
    """The subjects and the words that a network was trained on, in the order of its weights."""

    subjects: tuple[str, ...]
    words: tuple[str, ...]


class Weights(eqx.Module):
    """The result of training: one network for everyone, or one for each subject."""

    networks: tuple[Network, ...]
    inverse: InverseEmbedding | None
    roster: Roster = eqx.field(static=True)


class Seq2Seq(Model):
    """A GRU encoder and decoder with attention, which recalls from an episodic memory table.

    It has weights in place of parameters. `fit` trains it, and gives the trained model.

    Attributes:
        hidden: the size of both GRUs.
        attention: whether the decoder attends to the encoder's states.
        retrieval: memory is weighted by a "softmax" of cosines, or by the paper's raw "cosine".
        readout: a "pointer" at list items, or the paper's pre-trained "inverse" embedding.
        allow_repeated_recalls: whether a recalled item stays available. If so, repeats are scored.
        allow_intrusions: whether the inverse embedding may name a word that is not in the list.
        individual: train a network for each subject, as the paper does.
        subject_dimensions: otherwise, the size of the vector that is learned for each subject.
        vectors: what `read_vectors` takes. By default, a fixed random vector for each word.
    """

    hidden: int = 64
    attention: bool = True
    retrieval: Literal["softmax", "cosine"] = "softmax"
    readout: Literal["pointer", "inverse"] = "pointer"
    allow_intrusions: bool = False
    individual: bool = False
    subject_dimensions: int = 8
    vectors: WordVectors = None  # type: ignore[assignment]
    weights: Weights | None = eqx.field(init=False, default=None)

    AS_IN_PAPER: ClassVar[dict[str, Any]] = {
        "hidden": 128,
        "retrieval": "cosine",
        "readout": "inverse",
        "allow_repeated_recalls": True,
        "individual": True,
    }

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings | {"vectors": read_vectors(settings.get("vectors"))})
        self.weights = None
        require_at_least(0, subject_dimensions=self.subject_dimensions)
        if not 1 <= self.hidden <= MOST_HIDDEN:
            raise ModelError(f"hidden must lie from 1 to {MOST_HIDDEN}, not {self.hidden}.")
        if self.allow_intrusions and self.readout == "pointer":
            raise ModelError(
                "A pointer names only list items. For intrusions, set readout=inverse."
            )

    @property
    def notes(self) -> list[str]:
        note = (
            "No word vectors were given, so each word had a fixed random vector and the network "
            "knew nothing of meaning. Give some with --vectors."
        )
        return [note] * (self.vectors.name == RANDOM)

    @property
    def wiring(self) -> Wiring:
        """The options that the state needs."""
        return Wiring(*(getattr(self, name) for name in Wiring._fields))

    @property
    def trained(self) -> Weights:
        """The weights."""
        if self.weights is None:
            raise ModelError(
                f"{self.name} has no weights yet. Fit it, and use the fit or its model; from the "
                "command line, give the fit's own fits.csv as --params."
            )
        return self.weights

    def with_weights(self, weights: Weights) -> Self:
        """This model, trained."""
        return eqx.tree_at(lambda model: model.weights, self, weights, is_leaf=lambda x: x is None)

    def subject_shape(self, subjects: int) -> tuple[int, int]:
        """The shape of a network's table of subject vectors."""
        return (1, 0) if self.individual else (subjects, self.subject_dimensions)

    def scaled_vectors(self, words: Sequence[str]) -> np.ndarray:
        """The words' vectors, all of one length."""
        return at_standard_length(self.vectors.lookup(words))

    def study(self, params: Params, study_list: StudyList) -> Decoding:
        return self.trained.networks[0].encode(self.wiring, self.trained.inverse, study_list)

    def features(self, data: RecallData) -> dict[str, np.ndarray]:
        studied, roster = data.presented > 0, self.trained.roster
        codes, words = pd.factorize(data.words[studied])
        vectors = np.zeros((*studied.shape, self.vectors.dimensions), dtype=np.float32)
        vectors[studied] = self.scaled_vectors(list(words))[codes]
        rows = np.zeros(len(data), int) if self.individual else self._rows(data)[data.subject_index]
        features = {"vectors": vectors, "subject": rows.astype(np.int32)}
        if self.readout == "inverse":
            found = pd.Index(map(word_key, roster.words)).get_indexer(
                pd.Index(map(word_key, words))
            )
            if (found < 0).any():
                raise ModelError(
                    f"The inverse embedding cannot name {abridge(words[found < 0], 20)}, which it "
                    "was not trained on. Train with them in the word pool, or use readout=pointer."
                )
            # Entry 0 is the end token, which also serves as padding.
            features["entries"] = np.zeros(studied.shape, dtype=np.int32)
            features["entries"][studied] = found[codes] + 1
        return features

    def inputs(self, data: RecallData) -> Any:
        return self.vectors.lookup(data.vocabulary)

    def by_subject(self, data: RecallData) -> Sequence[Model] | None:
        if not self.individual:
            return None
        weights, rows = self.trained, self._rows(data)
        if (rows < 0).any():
            raise ModelError(
                f"No network was trained for subject {abridge(data.subjects[rows < 0])}. "
                "Select the subjects that were fitted, or fit without individual=true."
            )
        own = (Weights((weights.networks[row],), weights.inverse, weights.roster) for row in rows)
        return [self.with_weights(each) for each in own]

    @property
    def intrusions(self) -> tuple[str, ...]:
        return self.trained.roster.words if self.allow_intrusions else ()

    @property
    def can_intrude(self) -> bool:
        return self.allow_intrusions

    def most_recalls(self, length: int) -> int:
        errs = self.allow_repeated_recalls or self.allow_intrusions
        return RESPONSES_PER_ITEM * length if errs else length

    def _rows(self, data: RecallData) -> np.ndarray:
        return pd.Index(self.trained.roster.subjects).get_indexer(data.subjects.map(label_key))


def at_standard_length(vectors: np.ndarray) -> np.ndarray:
    """Rows scaled to VECTOR_LENGTH."""
    return VECTOR_LENGTH * vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
