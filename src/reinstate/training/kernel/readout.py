"""From retrieval to the loss: the inverse embedding, and the cross-entropy of each event."""

import numpy as np

from reinstate.training.kernel.compiling import entry_point, inner
from reinstate.training.kernel.products import add_product, set_dots, zeros


@entry_point
def cross_entropy(
    logits: np.ndarray,
    allowed: np.ndarray,
    chosen: np.ndarray,
    scored: np.ndarray,
    least_probability: float,
) -> tuple[float, np.ndarray]:
    """−Σ log P over the scored rows, and its gradient in the logits.

    P is the share that the `chosen` columns have in a softmax over the `allowed` columns.
    """
    rows, columns = logits.shape
    d_logits = zeros(rows, columns)
    shares = np.empty(columns)
    nll = 0.0
    for row in range(rows):
        if not scored[row]:
            continue
        largest = logits[row, 0]
        for i in range(columns):
            if allowed[row, i]:
                largest = max(largest, logits[row, i])
        total = 0.0
        of_chosen = 0.0
        for i in range(columns):
            shares[i] = np.exp(logits[row, i] - largest) if allowed[row, i] else 0.0
            total += shares[i]
            of_chosen += shares[i] * chosen[row, i]
        probability = of_chosen / total
        nll -= np.log(probability + least_probability)
        scale = 1 / (total * (probability + least_probability))
        for i in range(columns):
            d_logits[row, i] = scale * shares[i] * (probability - chosen[row, i])
    return nll, d_logits


@inner
def _rows(matrix: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """A copy of these rows of the matrix."""
    result = zeros(len(rows), matrix.shape[1])
    for place in range(len(rows)):
        row = rows[place]
        for i in range(matrix.shape[1]):
            result[place, i] = matrix[row, i]
    return result


@entry_point
def name_words(
    weights: np.ndarray,
    values: np.ndarray,
    entries: np.ndarray,
    recall: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The inverse embedding's logits for each event's Σ weight·value, and its hidden units.

    Args:
        values, entries: for each list, the vectors of the end token and the studied words, and
            their rows of `second`.
    """
    logits = zeros(len(weights), weights.shape[1])
    retrieved = zeros(len(weights), len(first))
    units = zeros(len(weights), first.shape[1])
    for number in range(len(values)):
        own = slice(recall[number], recall[number + 1])
        add_product(weights[own], values[number], retrieved[own])
    add_product(retrieved, first, units)
    for row in range(len(units)):
        for i in range(units.shape[1]):
            units[row, i] = max(units[row, i], np.float32(0))
    for number in range(len(values)):
        own = slice(recall[number], recall[number + 1])
        set_dots(units[own], _rows(second, entries[number]), logits[own])
    return logits, units


@entry_point
def unname_words(
    values: np.ndarray,
    entries: np.ndarray,
    recall: np.ndarray,
    first_transposed: np.ndarray,
    second: np.ndarray,
    units: np.ndarray,
    d_logits: np.ndarray,
) -> np.ndarray:
    """The gradient in the weights of `name_words`. The inverse embedding itself does not learn."""
    d_units = zeros(len(units), units.shape[1])
    d_retrieved = zeros(len(units), first_transposed.shape[1])
    d_weights = zeros(len(units), d_logits.shape[1])
    for number in range(len(values)):
        own = slice(recall[number], recall[number + 1])
        add_product(d_logits[own], _rows(second, entries[number]), d_units[own])
    for row in range(len(units)):
        for i in range(units.shape[1]):
            d_units[row, i] *= np.float32(units[row, i] > 0)
    add_product(d_units, first_transposed, d_retrieved)
    for number in range(len(values)):
        own = slice(recall[number], recall[number + 1])
        set_dots(d_retrieved[own], values[number], d_weights[own])
    return d_weights
