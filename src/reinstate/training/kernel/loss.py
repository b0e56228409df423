"""The network's NLL on a batch of lists and its gradient, from the compiled layers."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from reinstate.models.seq2seq.network import LEAST_COSINE, RESPONSES_PER_ITEM, Network, Wiring
from reinstate.training.batches import LEAST_PROBABILITY, Lists
from reinstate.training.kernel import gru, readout, retrieval

# From the gradient in the logits, those in the cosines and in the log of the sharpness.
Pullback = Callable[[np.ndarray], tuple[np.ndarray, float]]


class Inverse(NamedTuple):
    """The arrays of an `InverseEmbedding`, as the compiled layers take them."""

    end_vector: np.ndarray
    first: np.ndarray
    first_transposed: np.ndarray
    second: np.ndarray

    @classmethod
    def of(cls, inverse: Any) -> "Inverse":
        """A copy of this inverse embedding's arrays."""
        first = np.array(inverse.first)
        return cls(np.asarray(inverse.vectors)[0], first, first.T.copy(), np.array(inverse.second))


def total_nll(
    network: Network,
    inverse: Inverse | None,
    batch: Lists,
    wiring: Wiring,
    gradient: Network | None = None,
) -> float:
    """As `batches.total_nll`, for NumPy weights. Its gradient is added to any `gradient`."""
    is_used = batch.scored.any(axis=1)
    if not is_used.any():
        return 0.0
    if not is_used.all():
        batch = batch.take(is_used)
    vectors = np.asarray(batch.study.features["vectors"], np.float32)
    lists, length, _ = vectors.shape
    is_studied = np.asarray(batch.study.items > 0)
    # Events after a list's last scored one have no effect.
    is_needed = np.logical_or.accumulate(batch.scored[:, ::-1], axis=1)[:, ::-1]
    study, recall = _starts(is_studied), _starts(is_needed)
    list_of_event, output = np.nonzero(is_needed)
    words = vectors[is_studied]
    # The decoder is given the word that was recalled last, and at first the start token.
    cues = vectors[list_of_event, batch.events[list_of_event, output - 1] - 1]
    cues[recall[:-1]] = network.start
    last_studied = study[1:] - 1

    encoder, decoder = _arrays(network.encoder), _arrays(network.decoder)
    blank = np.zeros((lists, len(network.end_key)), np.float32)
    keys, encoded = gru.run(encoder, words, study, blank)
    hidden, decoded = gru.run(decoder, cues, recall, keys[last_studied])
    memory = (network.mixing, network.end_key, keys, hidden, study, recall)
    cosines, retrieved = retrieval.retrieve(*memory, length, wiring.attention)
    sharpness = np.exp(network.log_sharpness)
    if inverse is None:
        logits, pullback = _pointer(cosines, sharpness, wiring)
    else:
        logits, pullback = _named(cosines, sharpness, wiring, inverse, batch, recall)
    nll, d_logits = readout.cross_entropy(
        logits,
        _outcomes(np.asarray(batch.study.items), by_presentation=inverse is None),
        np.ascontiguousarray(batch.events, np.int32),
        np.ascontiguousarray(batch.scored),
        recall,
        RESPONSES_PER_ITEM * np.diff(study),
        wiring.allow_repeated_recalls,
        LEAST_PROBABILITY,
    )
    if gradient is None:
        return nll

    d_cosines, d_log_sharpness = pullback(d_logits)
    d_keys, d_hidden = retrieval.unretrieve(
        *memory, wiring.attention, retrieved, d_cosines, gradient.mixing, gradient.end_key
    )
    d_last_keys, d_projected = gru.unrun(
        decoder, cues, recall, decoded, d_hidden, _arrays(gradient.decoder)
    )
    d_keys[last_studied] += d_last_keys
    gru.unrun(encoder, words, study, encoded, d_keys, _arrays(gradient.encoder))
    d_first_projected = d_projected[recall[:-1]].sum(axis=0)
    gradient.start[...] += (network.decoder.from_input * d_first_projected).sum(axis=1)
    gradient.log_sharpness[...] += d_log_sharpness
    return nll


def _starts(is_event: np.ndarray) -> np.ndarray:
    """The row at which each list's events start, and then the number of rows."""
    return np.append(0, is_event.sum(axis=1).cumsum())


def _arrays(cell: Any) -> gru.GRUWeights:
    """A GRU's weights, as the compiled layers take them."""
    return cell.from_input, cell.from_hidden, cell.input_bias, cell.candidate_bias


def _outcomes(items: np.ndarray, *, by_presentation: bool) -> np.ndarray:
    """(lists, L + 1) the outcome that each logit is for, with 0 for the stop and −1 for none.

    Args:
        by_presentation: whether an item that was studied twice has two logits.
    """
    lists, length = items.shape
    has_logit = items > 0 if by_presentation else items == np.arange(1, length + 1)
    outcomes = np.zeros((lists, length + 1), np.int32)
    outcomes[:, 1:] = np.where(has_logit, items, -1)
    return outcomes


def _pointer(cosines: np.ndarray, sharpness: Any, wiring: Wiring) -> tuple[np.ndarray, Pullback]:
    """A pointer's logits, and their pullback."""
    if wiring.retrieval == "cosine":
        weights = np.maximum(cosines, 0) + LEAST_COSINE
        return np.log(weights), lambda d_logits: (d_logits * (cosines > 0) / weights, 0.0)
    logits = sharpness * cosines
    return logits, lambda d_logits: (sharpness * d_logits, (d_logits * logits).sum())


def _named(
    cosines: np.ndarray,
    sharpness: Any,
    wiring: Wiring,
    inverse: Inverse,
    batch: Lists,
    recall: np.ndarray,
) -> tuple[np.ndarray, Pullback]:
    """The inverse embedding's logits for the retrieved vectors, and their pullback."""
    features = batch.study.features
    values = np.insert(np.asarray(features["vectors"], np.float32), 0, inverse.end_vector, axis=1)
    entries = np.insert(features["entries"], 0, 0, axis=1)
    sharpened = sharpness * cosines
    if wiring.retrieval == "cosine":
        weights = cosines
    else:
        present = np.insert(batch.study.items > 0, 0, True, axis=1).repeat(np.diff(recall), axis=0)
        masked = np.where(present, sharpened, -np.inf)
        weights = np.exp(masked - masked.max(axis=1, keepdims=True))
        weights /= weights.sum(axis=1, keepdims=True)
    logits, units = readout.name_words(
        weights, values, entries, recall, inverse.first, inverse.second
    )

    def pullback(d_logits: np.ndarray) -> tuple[np.ndarray, float]:
        d_weights = readout.unname_words(
            values, entries, recall, inverse.first_transposed, inverse.second, units, d_logits
        )
        if wiring.retrieval == "cosine":
            return d_weights, 0.0
        d_sharpened = weights * (d_weights - (weights * d_weights).sum(axis=1, keepdims=True))
        return sharpness * d_sharpened, (d_sharpened * sharpened).sum()

    return logits, pullback
