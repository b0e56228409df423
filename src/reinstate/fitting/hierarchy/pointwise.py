"""Each list's likelihood under each draw, which ArviZ needs for leave-one-out cross-validation."""

import numpy as np

from reinstate.estimation import Task
from reinstate.likelihood.objective import explain_infinite, make_engine, uses_kernel
from reinstate.likelihood.scoring import score_lists

# A call scores about this many pairs of a draw and a list, which bounds its memory.
PAIRS_IN_A_CALL = 2**16


def nll_by_list(task: Task, values: np.ndarray) -> np.ndarray:
    """(draws, lists) NLLs in float32, for (draws, subjects, parameters) values."""
    if uses_kernel(task.model, task.engine):
        return _on_kernel(task, values)
    nll = np.empty((len(values), len(task.data)), np.float32)
    for draw, draw_values in enumerate(values):
        _, nll[draw] = score_lists(task.model, task.data, task.events, draw_values)
    return nll


def _on_kernel(task: Task, values: np.ndarray) -> np.ndarray:
    """The same NLLs, from an engine in which each list is a group of its own."""
    # Imported here so that other models do not wait for Numba.
    from reinstate.likelihood.kernel import WIDTH

    data = task.data
    lists = np.arange(len(data))
    engine = make_engine(task.model, data, task.events, lists, task.engine)
    # The kernel scores WIDTH draws of a list for the price of one.
    draws_in_a_call = WIDTH * max(1, PAIRS_IN_A_CALL // (WIDTH * len(data)))
    nll = np.empty((len(values), len(data)), np.float32)
    for first in range(0, len(values), draws_in_a_call):
        draws = values[first : first + draws_in_a_call]
        rows = draws[:, data.subject_index].reshape(-1, values.shape[-1])
        found, _ = engine(rows, np.tile(lists, len(draws)))
        if np.isinf(found).any():
            explain_infinite(engine, data, draws[found.argmax() // len(data)])
        nll[first : first + len(draws)] = found.reshape(len(draws), len(data))
    return nll
