"""CMR's optional mechanisms. Each is a part: some parameters, and a few lines that give numbers."""

from dataclasses import dataclass
from typing import ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array

from reinstate.data import RecallData
from reinstate.models.cmr import inputs, parameters
from reinstate.models.cmr.context import retention
from reinstate.models.cmr.numbers import Layer, Values
from reinstate.models.parameters import Parameter

Features = dict[str, np.ndarray]
# One list's row of the features, with `position`, `length` and `recalls`.
Events = dict[str, Array]


class Part:
    """A mechanism of CMR."""

    PARAMETERS: ClassVar[tuple[Parameter, ...]] = ()

    def features(self, data: RecallData) -> Features:
        """What it needs from the data, as arrays with a row a list."""
        return {}

    def modify(self, params: Values, events: Events) -> Values:
        """The values that it sets or changes, for one list."""
        return {}


@dataclass(frozen=True)
class Distraction(Part):
    """An amount x of distraction before an item retains (1 − β_dist²)^(x/2) of context."""

    PARAMETERS = (parameters.DISTRACTOR_DRIFT_RATE,)

    column: str | bool

    def features(self, data: RecallData) -> Features:
        return {"distraction": inputs.amounts(data, self.column)}

    def modify(self, params: Values, events: Events) -> Values:
        kept = retention(params["distractor_drift_rate"], events["distraction"])
        return {"retention": params.get("retention", 1) * kept}


@dataclass(frozen=True)
class Delay(Part):
    """An amount x of distraction before recall retains (1 − β_delay²)^(x/2) of context."""

    PARAMETERS = (parameters.DELAY_DRIFT_RATE,)

    column: str | bool

    def features(self, data: RecallData) -> Features:
        if isinstance(self.column, str):
            # Refuses a column that changes within a list.
            data.list_column(self.column)
        return {"delay": inputs.amounts(data, self.column)[:, 0]}

    def modify(self, params: Values, events: Events) -> Values:
        kept = retention(params["delay_drift_rate"], events["delay"])
        return {"delay_retention": params.get("delay_retention", 1) * kept}


@dataclass(frozen=True)
class Source(Part):
    """A context of tasks or sources, whose changes disrupt temporal context (Polyn et al. 2009)."""

    PARAMETERS = (
        parameters.SOURCE_DRIFT_RATE,
        parameters.SOURCE_SUPPORT,
        parameters.SHIFT_DRIFT_RATE,
    )

    column: str

    def features(self, data: RecallData) -> Features:
        return {"source": inputs.sources(data, self.column)}

    def modify(self, params: Values, events: Events) -> Values:
        source, rate = events["source"], params["source_drift_rate"]
        shifts = jnp.diff(source, axis=0, prepend=source[:1]).any(axis=1)
        kept = jnp.where(shifts, retention(params["shift_drift_rate"], 1), 1)
        layer = Layer(drift_rate=rate, recall_drift_rate=rate, support=params["source_support"])
        return {
            "retention": params.get("retention", 1) * kept,
            "layers": params.get("layers", {}) | {"source": layer},
        }


@dataclass(frozen=True)
class Emotion(Part):
    """A context of emotional and neutral items, which emotional ones learn more strongly.

    This is eCMR (Talmi, Lohnas & Daw 2019). An item learns that context with the strength
    L_sw·(φ_t + φ_emot·m), where m is 1 for an emotional item and 0 for a neutral one.
    """

    PARAMETERS = (parameters.EMOTION_SCALE, parameters.SOURCE_DRIFT_RATE, parameters.SOURCE_SUPPORT)

    column: str

    def features(self, data: RecallData) -> Features:
        emotional = inputs.emotional(data, self.column)
        return {"emotion": np.stack([emotional, ~emotional], axis=-1)}

    def modify(self, params: Values, events: Events) -> Values:
        layer = Layer(
            drift_rate=params["source_drift_rate"],
            recall_drift_rate=params["source_drift_rate"],
            support=params["source_support"],
            extra_learning=params["emotion_scale"] * events["emotion"][:, 0],
            start_drift_rate=params["start_drift_rate"],
        )
        return {"layers": params.get("layers", {}) | {"emotion": layer}}
