"""What goes on inside a model as it follows observed recalls."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from jax import Array

from reinstate.data.dataset import through_stop
from reinstate.data.read import DataLike
from reinstate.models import Distribution, Model, Response, State
from reinstate.models.batching import map_lists
from reinstate.models.observed import event_table, item_codes, observed_responses
from reinstate.models.sharing import lists_to_run, take_rows
from reinstate.models.stepping import Follow
from reinstate.models.values import ParamsLike, bind_to_data


@dataclass(frozen=True, eq=False)
class Trace:
    """A model's state just before each event, the stop included.

    Attributes:
        table: a row an event: its list, `output` position, `event` code (0 is the stop), `item`,
            `probability`, and `surprise` = −log(probability), infinite for an impossible event.
            A model of errors adds the `outcome`. A model of times adds the `time`, and its
            probabilities are densities per second. One that can only be sampled has neither
            `probability` nor `surprise`.
        arrays: row for row, `probabilities` of all outcomes, and the state's own observables.
            CMR's are `context` and `supports`.
    """

    table: pd.DataFrame
    arrays: dict[str, np.ndarray]

    def __getitem__(self, name: str) -> np.ndarray:
        return self.arrays[name]


def trace(model: Model, data: DataLike, params: ParamsLike = None) -> Trace:
    """The model's state as it follows each list's responses, without those that `score` removes."""
    model, data, values = bind_to_data(model, data, params)
    data.require_order("a trace")
    history = lists_to_run(model, data)
    in_one_order = take_rows(observed_responses(model, history.data), np.s_[:, None])
    padded = map_lists(model, Follow(_read_event), history, values, in_one_order)

    real = through_stop(item_codes(model, data))
    lists, outputs = np.nonzero(real)
    columns, arrays = take_rows(padded, (history.chosen[lists], 0, outputs))
    return Trace(event_table(model, data, real).assign(**columns), arrays)


def _read_event(
    state: State, distribution: Distribution, response: Response
) -> tuple[dict[str, Array], dict[str, Array]]:
    """One event's entries in a trace's table, and in its arrays."""
    columns, arrays = {}, dict(state.observables())
    if distribution.has_likelihood:
        columns["probability"] = distribution.prob(response)
        # Subtracting from 0 gives a certain event the surprise 0, and not −0.
        columns["surprise"] = 0 - distribution.log_prob(response)
    probabilities = distribution.outcome_probabilities()
    if probabilities is not None:
        arrays["probabilities"] = probabilities
    return columns, arrays
