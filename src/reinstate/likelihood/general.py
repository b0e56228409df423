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
from reinstate.likelihood.events import Events
from reinstate.models import Model, State, StudyList
from reinstate.models.sharing import (
    batch_size,
    gather_cells,
    outcome_count,
    probabilities_of,
    replay,
    study,
)

# Far below any log probability, and far enough from overflow to be summed and differentiated.
LOG_OF_ZERO = -1e30


@dataclass(frozen=True)
class EventProbabilities:
    """The probability of each event of (orders, events) sequences, among this many outcomes."""

    outcomes: int

    def __call__(self, state: State, recalls: Array) -> Array:
        def observe(state: State, event: Array) -> Array:
            return probabilities_of(state, self.outcomes)[event]

        return jax.vmap(lambda events: replay(state, events, observe))(recalls.astype(jnp.int32))


@jax.jit
def list_nll(probabilities: Array, scored: Array, log_weight: Array, lb: float) -> Array:
    """−log Σ weight·Π(p + lb), over the orders and scored events on the last two axes."""
    bounded = jnp.where(scored, probabilities + lb, 1)
    # An impossible order must not spoil the gradient of a list that has possible ones.
    logs = jnp.where(bounded == 0, LOG_OF_ZERO, jnp.log(jnp.where(bounded == 0, 1, bounded)))
    nll = -jax.nn.logsumexp(logs.sum(axis=-1) + log_weight, axis=-1)
    return jnp.where(nll > -LOG_OF_ZERO / 2, jnp.inf, nll)


class GeneralEngine(CellEngine):
    """Serves every model, on JAX's default device."""

    NAME = "jax"
    WIDTH = 1

    def __init__(self, model: Model, data: RecallData, events: Events, groups: np.ndarray) -> None:
        self.model, self.events = model, events
        self.cells = gather_cells(model, data, groups)
        self.members, self.real = self.cells.members()
        # A GPU needs large batches to be busy; a CPU is fastest with those that fit its cache.
        size = batch_size(self.cells, events.recalls)
        self.batch_size = max(1, size // 4) if jax.default_backend() == "cpu" else size * 32

    def score_units(
        self, values: np.ndarray, cells: np.ndarray, count: int, wanted: Wanted
    ) -> tuple[np.ndarray, np.ndarray | None]:
        lists, events = self.members[cells], self.events
        rows = (
            events.recalls[lists],
            events.scored[lists],
            events.log_weight[lists],
            self.real[cells],
        )
        study_lists = self.cells.study_lists_of(cells)
        nll, gradient = _score(
            self.model, values[:, :, 0], study_lists, rows, events.lb, wanted.grad
        )
        return np.asarray(nll)[:, None], np.asarray(gradient)[:, :, None] if wanted.grad else None


@eqx.filter_jit
def _score(
    model: Model, values: ArrayLike, study_lists: StudyList, rows: tuple, lb: float, grad: bool
) -> tuple[Array, Array | None]:
    def cell_nll(values: Array, study_list: StudyList, rows: tuple) -> Array:
        recalls, scored, log_weight, real = rows
        of_list = EventProbabilities(outcome_count(model, len(study_list.items)))
        probabilities = jax.vmap(of_list, (None, 0))(study(model, values, study_list), recalls)
        return jnp.where(real, list_nll(probabilities, scored, log_weight, lb), 0).sum()

    values = jnp.asarray(values)
    if grad:
        return jax.vmap(jax.value_and_grad(cell_nll))(values, study_lists, rows)
    return jax.vmap(cell_nll)(values, study_lists, rows), None
