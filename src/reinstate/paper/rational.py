"""Rational-CMR (Zhang, Griffiths & Norman 2023): the values with which CMR recalls the most."""

import dataclasses
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np

from reinstate.data import RecallData
from reinstate.data.synthetic import study_lists
from reinstate.models import PaperCMR, Parameter, StudyList
from reinstate.models.cmr import CMRState
from reinstate.models.cmr.context import direction
from reinstate.models.protocol import Params
from reinstate.simulation.sampling import simulate_values

LENGTH = 10
# What a rememberer cannot choose, as inferred from their fit to Kahana et al. (2002).
FIXED_VALUES: dict[str, Any] = {
    "choice_sensitivity": 5.38,
    "stop_sensitivity": 2.724,
    "stop_probability_floor": 1e-6,
}
START = "start_position"


class RationalCMR(PaperCMR):
    """`cmr-paper` without primacy, free to start recall from the context of any item."""

    length: int = LENGTH

    def own_parameters(self) -> tuple[Parameter, ...]:
        start = Parameter(START, (1, self.length + 1), meaning="Past the last item: the list's end")
        kept = [each for each in super().own_parameters() if "primacy" not in each.name]
        return (*kept, start)

    def study(self, params: Params, study_list: StudyList) -> CMRState:
        zero = jnp.zeros_like(params[START])
        state = super().study({**params, "primacy_scale": zero, "primacy_decay": zero}, study_list)
        # The context of each serial position, and then that of the end of the list.
        contexts = jnp.vstack([direction(state.targets), state.context])
        start_position = params[START].astype(int)
        return dataclasses.replace(state, context=contexts[start_position - 1])


class Rational(NamedTuple):
    """The best values found, and fresh recalls made with them."""

    params: dict[str, float]
    recalls: RecallData

    @property
    def recalled(self) -> float:
        """The mean number recalled."""
        return float(self.recalls.correct.sum() / len(self.recalls))


def rational_cmr(
    length: int = LENGTH, *, lists: int = 1000, generations: int = 60, seed: int = 0
) -> Rational:
    """The values that maximise the mean number recalled over `lists` simulated lists.

    Differential evolution searches both drift rates, γ_FC and the starting context.
    """
    from scipy.optimize import differential_evolution

    model = RationalCMR(length=length, **FIXED_VALUES)
    words = np.array([f"item{number}" for number in range(1, length + 1)], dtype=object)

    def recall(values: np.ndarray, repeats: int, seed: int) -> RecallData:
        """Simulated recalls, with each row of `values` as a subject."""
        design = study_lists(np.tile(words, (len(values), 1)), np.arange(len(values)), "lists")
        return simulate_values(model, design, values, repeats, seed, equal_luck=True)

    def shortfall(population: np.ndarray) -> np.ndarray:
        """For each candidate, a column of `population`, the mean number of items missed."""
        recalled = np.count_nonzero(recall(population.T, lists, seed).recalls, axis=1)
        return length - recalled.reshape(-1, lists).mean(axis=1)

    best = differential_evolution(
        shortfall,
        [parameter.bounds for parameter in model.parameters],
        integrality=[name == START for name in model.parameter_names],
        maxiter=generations,
        popsize=10,
        tol=0,
        rng=seed,
        polish=False,
        updating="deferred",
        vectorized=True,
    ).x
    params = dict(zip(model.parameter_names, best.tolist(), strict=True))
    return Rational(params, recall(best[None], 10 * lists, seed + 1))
