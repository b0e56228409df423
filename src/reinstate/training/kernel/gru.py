"""A GRU's run over each list of a batch. `models/seq2seq/gru.py` gives the equations."""

import numpy as np

from reinstate.training.kernel.compiling import entry_point
from reinstate.training.kernel.functions import ONE, sigmoid, tanh
from reinstate.training.kernel.products import add_product, transposed, zeros

# The parts of a row of gates, in the order of the weights' columns.
RESET, UPDATE, NEW = range(3)

# W, U, b and c, or the gradients in them.
GRUWeights = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
# What the gradient needs of each step: the state before it, r, z and n, and U_n·h + c.
Record = tuple[np.ndarray, np.ndarray, np.ndarray]


@entry_point
def run(
    weights: GRUWeights, inputs: np.ndarray, starts: np.ndarray, initial: np.ndarray
) -> tuple[np.ndarray, Record]:
    """The state after each row of inputs, and a record of the run.

    Args:
        starts: the row at which each list starts, and then the number of rows.
        initial: each list's state before its first row.
    """
    from_input, from_hidden, input_bias, candidate_bias = weights
    rows = len(inputs)
    lists, size = initial.shape
    projected = np.empty((rows, 3 * size), np.float32)
    for row in range(rows):
        for i in range(3 * size):
            projected[row, i] = input_bias[i]
    add_product(inputs, from_input, projected)

    # The gates take the place of the projected inputs.
    gates = projected.reshape(rows, 3, size)
    states = np.empty((rows, size), np.float32)
    previous = np.empty((rows, size), np.float32)
    to_reset = np.empty((rows, size), np.float32)
    active_rows = np.empty(lists, np.int64)
    active_states = zeros(lists, size)
    for step in range(rows):
        # Only the lists that have this step take part in it.
        count = 0
        for number in range(lists):
            row = starts[number] + step
            if row < starts[number + 1]:
                before = initial[number] if step == 0 else states[row - 1]
                for i in range(size):
                    previous[row, i] = before[i]
                    active_states[count, i] = before[i]
                active_rows[count] = row
                count += 1
        if count == 0:
            break
        product = zeros(count, 3 * size)
        add_product(active_states, from_hidden, product)
        recurrent = product.reshape(count, 3, size)
        for place in range(count):
            row = active_rows[place]
            for gate in (RESET, UPDATE):
                for i in range(size):
                    gates[row, gate, i] = sigmoid(gates[row, gate, i] + recurrent[place, gate, i])
            for i in range(size):
                to_reset[row, i] = recurrent[place, NEW, i] + candidate_bias[i]
            for i in range(size):
                total = gates[row, NEW, i] + gates[row, RESET, i] * to_reset[row, i]
                gates[row, NEW, i] = tanh(total)
            for i in range(size):
                new = gates[row, NEW, i]
                states[row, i] = new + gates[row, UPDATE, i] * (previous[row, i] - new)
    return states, (previous, gates, to_reset)


@entry_point
def unrun(
    weights: GRUWeights,
    inputs: np.ndarray,
    starts: np.ndarray,
    record: Record,
    d_states: np.ndarray,
    d_weights: GRUWeights,
) -> tuple[np.ndarray, np.ndarray]:
    """Add the gradient in the weights to `d_weights`, by backpropagation through time.

    Returns the gradients in each list's initial state, and in each row's W·x + b. The record is
    used up.
    """
    _, from_hidden, _, _ = weights
    d_from_input, d_from_hidden, d_input_bias, d_candidate_bias = d_weights
    previous, gates, to_reset = record
    rows, size = previous.shape
    lists = len(starts) - 1
    longest = 0
    for number in range(lists):
        longest = max(longest, starts[number + 1] - starts[number])

    backwards = transposed(from_hidden)
    from_later = zeros(lists, size)
    active_lists = np.empty(lists, np.int64)
    d_active = np.empty((lists, 3, size), np.float32)
    d_previous = zeros(lists, size)
    d_new = np.empty((rows, size), np.float32)
    for step in range(longest - 1, -1, -1):
        count = 0
        for number in range(lists):
            row = starts[number] + step
            if row >= starts[number + 1]:
                continue
            for i in range(size):
                from_later[number, i] += d_states[row, i]
            for i in range(size):
                d_previous[count, i] = from_later[number, i] * gates[row, UPDATE, i]
            for i in range(size):
                new = gates[row, NEW, i]
                d_new[row, i] = (from_later[number, i] - d_previous[count, i]) * (ONE - new * new)
            for i in range(size):
                slope = (ONE - gates[row, UPDATE, i]) * (previous[row, i] - gates[row, NEW, i])
                d_active[count, UPDATE, i] = d_previous[count, i] * slope
            for i in range(size):
                d_active[count, NEW, i] = d_new[row, i] * gates[row, RESET, i]
            for i in range(size):
                slope = (ONE - gates[row, RESET, i]) * to_reset[row, i]
                d_active[count, RESET, i] = d_active[count, NEW, i] * slope
            # The gradient in U·h takes the place of the gates.
            for gate in range(3):
                for i in range(size):
                    gates[row, gate, i] = d_active[count, gate, i]
            active_lists[count] = number
            count += 1
        add_product(d_active.reshape(lists, 3 * size), backwards, d_previous[:count])
        for place in range(count):
            number = active_lists[place]
            for i in range(size):
                from_later[number, i] = d_previous[place, i]

    d_gates = gates.reshape(rows, 3 * size)
    add_product(previous.T, d_gates, d_from_hidden)
    # The gradient in W·x + b differs from that in U·h only in the candidate's part.
    for row in range(rows):
        for i in range(size):
            d_candidate_bias[i] += gates[row, NEW, i]
        for i in range(size):
            gates[row, NEW, i] = d_new[row, i]
        for i in range(3 * size):
            d_input_bias[i] += d_gates[row, i]
    add_product(inputs.T, d_gates, d_from_input)
    return from_later, d_gates
