"""From the decoder's states to their cosines with the memory table (equations 3 to 6)."""

import numpy as np

from reinstate.training.kernel.compiling import entry_point, inner
from reinstate.training.kernel.functions import ONE, softmax, tanh, unit, unsoftmax, ununit
from reinstate.training.kernel.products import add_product, set_dots, transposed, zeros

# What the gradient needs of each recall event: the attention weights, the context α, and ĥ.
Record = tuple[np.ndarray, np.ndarray, np.ndarray]


@inner
def _table(end_key: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """One list's keys in the memory table, with the end token's first."""
    table = zeros(len(keys) + 1, len(end_key))
    for i in range(len(end_key)):
        table[0, i] = end_key[i]
    for row in range(len(keys)):
        for i in range(len(end_key)):
            table[row + 1, i] = keys[row, i]
    return table


@entry_point
def retrieve(
    mixing: np.ndarray,
    end_key: np.ndarray,
    keys: np.ndarray,
    hidden: np.ndarray,
    study: np.ndarray,
    recall: np.ndarray,
    length: int,
    attention: bool,
) -> tuple[np.ndarray, Record]:
    """Each event's cosines with the end token and `length` study events, and a record of them."""
    events, size = hidden.shape
    weights = zeros(events, length)
    context = zeros(events, size)
    mixed = zeros(events, size)
    add_product(hidden, mixing[:size], mixed)
    if attention:
        for number in range(len(study) - 1):
            own_keys = keys[study[number] : study[number + 1]]
            own = slice(recall[number], recall[number + 1])
            set_dots(hidden[own], own_keys, weights[own])
            softmax(weights[own], len(own_keys))
            add_product(weights[own], own_keys, context[own])
        add_product(context, mixing[size:], mixed)
    for row in range(events):
        for i in range(size):
            mixed[row, i] = tanh(mixed[row, i])

    cosines = zeros(events, length + 1)
    for number in range(len(study) - 1):
        table = _table(end_key, keys[study[number] : study[number + 1]])
        own = slice(recall[number], recall[number + 1])
        set_dots(unit(mixed[own]), unit(table), cosines[own])
    return cosines, (weights, context, mixed)


@entry_point
def unretrieve(
    mixing: np.ndarray,
    end_key: np.ndarray,
    keys: np.ndarray,
    hidden: np.ndarray,
    study: np.ndarray,
    recall: np.ndarray,
    attention: bool,
    record: Record,
    d_cosines: np.ndarray,
    d_mixing: np.ndarray,
    d_end_key: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Add to `d_mixing` and `d_end_key`, and return the gradients in `keys` and `hidden`."""
    weights, context, mixed = record
    events, size = hidden.shape
    d_keys = zeros(len(keys), size)
    d_mixed = zeros(events, size)
    for number in range(len(study) - 1):
        table = _table(end_key, keys[study[number] : study[number + 1]])
        own = slice(recall[number], recall[number + 1])
        add_product(d_cosines[own], unit(table), d_mixed[own])
        d_table = zeros(len(table), size)
        add_product(d_cosines[own].T, unit(mixed[own]), d_table)
        ununit(table, d_table)
        for i in range(size):
            d_end_key[i] += d_table[0, i]
        d_own_keys = d_keys[study[number] : study[number + 1]]
        for row in range(len(d_own_keys)):
            for i in range(size):
                d_own_keys[row, i] = d_table[row + 1, i]
    ununit(mixed, d_mixed)
    for row in range(events):
        for i in range(size):
            d_mixed[row, i] *= ONE - mixed[row, i] * mixed[row, i]

    d_hidden = zeros(events, size)
    add_product(hidden.T, d_mixed, d_mixing[:size])
    add_product(d_mixed, transposed(mixing[:size]), d_hidden)
    if attention:
        d_context = zeros(events, size)
        add_product(context.T, d_mixed, d_mixing[size:])
        add_product(d_mixed, transposed(mixing[size:]), d_context)
        d_scores = zeros(events, weights.shape[1])
        for number in range(len(study) - 1):
            studied = slice(study[number], study[number + 1])
            own = slice(recall[number], recall[number + 1])
            add_product(weights[own].T, d_context[own], d_keys[studied])
            set_dots(d_context[own], keys[studied], d_scores[own])
            unsoftmax(weights[own], d_scores[own])
            add_product(d_scores[own], keys[studied], d_hidden[own])
            add_product(d_scores[own].T, hidden[own], d_keys[studied])
    return d_keys, d_hidden
