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
HELD: dict[str, Any] = {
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
        return (*(p for p in super().own_parameters() if "primacy" not in p.name), start)

    def study(self, params: Params, study_list: StudyList) -> CMRState:
        none = jnp.zeros_like(params[START])
        state = super().study({**params, "primacy_scale": none, "primacy_decay": none}, study_list)
        contexts = jnp.vstack([direction(state.targets), state.context])
        return dataclasses.replace(state, context=contexts[params[START].astype(int) - 1])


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
    """Maximise the mean number recalled of `lists` simulated lists, by differential evolution.

    Both drift rates, γ_FC and the starting context are searched.
    """
    from scipy.optimize import differential_evolution

    model = RationalCMR(length=length, **HELD)
    words = np.array([f"item{number}" for number in range(1, length + 1)], dtype=object)

    def recall(values: np.ndarray, repeats: int, seed: int) -> RecallData:
        design = study_lists(np.tile(words, (len(values), 1)), np.arange(len(values)), "lists")
        return simulate_values(model, design, values, repeats, seed, equal_luck=True)

    def shortfall(population: np.ndarray) -> np.ndarray:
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
