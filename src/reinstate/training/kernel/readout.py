"""From retrieval to the loss: the inverse embedding, and the cross-entropy of each event."""

import numpy as np

from reinstate.training.kernel.compiling import entry_point, inner
from reinstate.training.kernel.products import add_product, set_dots, zeros


@entry_point
def cross_entropy(
    logits: np.ndarray,
    outcomes: np.ndarray,
    events: np.ndarray,
    scored: np.ndarray,
    recall: np.ndarray,
    most_responses: np.ndarray,
    allow_repeats: bool,
    least_probability: float,
) -> tuple[float, np.ndarray]:
    """−Σ log P over the scored events, and its gradient in the logits.

    P is the share of the event's logits, in a softmax over the stop and the available items.

    Args:
        outcomes: for each list, the outcome that each logit is for: first the stop, which is 0,
            and then items. Padding is −1.
        events, scored: each list's outcomes, and whether each counts.
        most_responses: for each list, the number of responses after which it must stop.
    """
    columns = logits.shape[1]
    d_logits = zeros(len(logits), columns)
    allowed = np.empty(columns, np.bool_)
    weights = np.empty(columns)
    nll = 0.0
    for number in range(len(events)):
        for i in range(columns):
            allowed[i] = outcomes[number, i] >= 0
        for output in range(recall[number + 1] - recall[number]):
            row = recall[number] + output
            event = events[number, output]
            largest = logits[row, 0]
            for i in range(1, columns):
                if output >= most_responses[number]:
                    allowed[i] = False
                if allowed[i]:
                    largest = max(largest, logits[row, i])
            total = 0.0
            of_event = 0.0
            for i in range(columns):
                weights[i] = np.exp(logits[row, i] - largest) if allowed[i] else 0.0
                total += weights[i]
                if outcomes[number, i] == event:
                    of_event += weights[i]
                    allowed[i] &= allow_repeats
            if not scored[number, output]:
                continue
            probability = of_event / total
            nll -= np.log(probability + least_probability)
            scale = 1 / (total * (probability + least_probability))
            for i in range(columns):
                is_event = outcomes[number, i] == event
                d_logits[row, i] = scale * weights[i] * (probability - is_event)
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
