"""What goes on inside a model as it follows observed recalls."""

from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array

from reinstate.data.dataset import through_stop
from reinstate.data.read import DataLike
from reinstate.models import Model, State
from reinstate.models.sharing import map_lists, outcome_count, probabilities_of, replay
from reinstate.models.values import ParamsLike, bind_to_data


@dataclass(frozen=True, eq=False)
class Trace:
    """A model's state just before each event, the stop included.

    Attributes:
        table: a row an event: its list, `output` position, `event` code (0 is the stop), `item`,
            `probability`, and `surprise` = −log(probability), infinite for an impossible event.
        arrays: row for row, `probabilities` of all outcomes, and the state's own observables.
            CMR's are `context` and `supports`.
    """

    table: pd.DataFrame
    arrays: dict[str, np.ndarray]

    def __getitem__(self, name: str) -> np.ndarray:
        return self.arrays[name]


@dataclass(frozen=True)
class _Observe:
    outcomes: int

    def __call__(self, state: State, events: Array) -> dict[str, Array]:
        def observe(state: State, _event: Array) -> dict[str, Array]:
            return state.observables() | {"probabilities": probabilities_of(state, self.outcomes)}

        return replay(state, events.astype(jnp.int32), observe)


def trace(model: Model, data: DataLike, params: ParamsLike = None) -> Trace:
    """Follow each list's recalls, without the repeats and intrusions that `score` removes."""
    model, data, values = bind_to_data(model, data, params)
    events = data.cleaned_recalls(keep_repeats=model.allow_repeated_recalls)
    real = through_stop(events)
    padded = map_lists(
        model, _Observe(outcome_count(model, data.presented.shape[1])), data, values, events
    )
    arrays = {name: rows[real] for name, rows in padded.items()}
    table = data.event_keys(events, real)
    probability = arrays["probabilities"][table.index, table["event"]]
    with np.errstate(divide="ignore"):
        return Trace(
            table.assign(probability=probability, surprise=0 - np.log(probability)), arrays
        )
