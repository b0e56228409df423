"""The likelihood of any model, by `lax.scan` over the protocol."""

from dataclasses import dataclass

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from reinstate.data import RecallData
from reinstate.likelihood.engine import CellEngine, Wanted
from reinstate.likelihood.events import Events, events_in_history
from reinstate.models import Distribution, Model, Response, State, StudyList
from reinstate.models.batching import batch_size, studied_in
from reinstate.models.distributions import safe_log
from reinstate.models.faults import refuse_invalid_number
from reinstate.models.sharing import gather_cells, lists_to_run, take_rows
from reinstate.models.stepping import Follow, run_cell

# Far below any log probability, and far enough from overflow to be summed and differentiated.
LOG_OF_ZERO = -1e30
# Batches are padded, so a few short lists would otherwise cost as much as thousands.
MOST_CELLS_IN_A_BATCH = 256


@dataclass(frozen=True)
class LogProbability:
    """Gives log(p + lb), where p is a response's probability, or its density if it is timed."""

    lb: float

    def __call__(self, _state: State, distribution: Distribution, response: Response) -> Array:
        if self.lb == 0:
            return distribution.log_prob(response)
        return safe_log(distribution.prob(response) + self.lb)


@jax.jit
def list_nll(log_probabilities: Array, scored: Array, log_weight: Array) -> Array:
    """−log Σ weight·Π p, over the orders and the scored events on the last two axes."""
    logs = jnp.where(scored, log_probabilities, 0)
    # An impossible order must not spoil the gradient of a list that has possible ones.
    logs = jnp.where(logs == -jnp.inf, LOG_OF_ZERO, logs)
    nll = -jax.nn.logsumexp(logs.sum(axis=-1) + log_weight, axis=-1)
    return jnp.where(nll > -LOG_OF_ZERO / 2, jnp.inf, nll)


class GeneralEngine(CellEngine):
    """Serves every model, on JAX's default device."""

    NAME = "jax"
    WIDTH = 1

    def __init__(self, model: Model, data: RecallData, events: Events, groups: np.ndarray) -> None:
        self.model, self.events = model, events
        history = lists_to_run(model, data)
        followed = events_in_history(model, history, events)
        self._rows = (followed.observed, followed.scored, followed.log_weight)
        self.cells = gather_cells(model, history, groups)
        self.members, self.real = self.cells.members()
        # A GPU needs large batches to be busy; a CPU is fastest with those that fit its cache.
        size = batch_size(model, self.cells, followed.observed)
        self.batch_size = size * 32
        if jax.default_backend() == "cpu":
            self.batch_size = int(np.clip(size // 4, 1, MOST_CELLS_IN_A_BATCH))
        if model.remembers:
            # There are often few sessions, and a batch's padding costs as much as they do.
            self.batch_size = min(self.batch_size, len(self.members))

    def score_units(
        self, values: np.ndarray, cells: np.ndarray, count: int, wanted: Wanted
    ) -> tuple[np.ndarray, np.ndarray | None]:
        lists = self.members[cells]
        study_lists = studied_in(self.model, self.cells, lists)
        rows = (*take_rows(self._rows, lists), self.real[cells])
        scores, gradient = _score(
            self.model, values[:, :, 0], study_lists, rows, self.events.lb, wanted.grad
        )
        nll = np.asarray(scores)
        if np.isnan(nll).any():
            unit = np.isnan(nll).argmax()
            # The lists of a cell are alike, unless it is a session.
            for index in lists[unit] if self.model.remembers else lists[unit, :1]:
                study_list = take_rows(self.cells.study_lists, index)
                refuse_invalid_number(self.model, values[unit, :, 0], study_list)
        if gradient is None:
            return nll[:, None], None
        return nll[:, None], np.asarray(gradient)[:, :, None]


@eqx.filter_jit
def _score(
    model: Model, values: ArrayLike, study_lists: StudyList, rows: tuple, lb: float, grad: bool
) -> tuple[Array, Array | None]:
    """Each cell's NLL at its row of values, and the gradient if it is asked for."""

    def cell_nll(values: Array, study_lists: StudyList, rows: tuple) -> Array:
        observed, scored, log_weight, real = rows
        logs = run_cell(model, Follow(LogProbability(lb)), values, study_lists, observed)
        return jnp.where(real, list_nll(logs, scored, log_weight), 0).sum()

    values = jnp.asarray(values)
    if grad:
        return jax.vmap(jax.value_and_grad(cell_nll))(values, study_lists, rows)
    return jax.vmap(cell_nll)(values, study_lists, rows), None
