"""The numbers that decide how CMR studies and recalls one list.

Parts give them, and both `CMRState` and the kernel work from nothing else. Each is a single number,
or has an entry for each study event, or has one for each number of recalls so far.
"""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from reinstate.models.cmr.parameters import OF_RECALL

Choice = Literal["power", "softmax"]
Stopping = Literal["positional", "support-ratio"]
Cue = Literal["item", "context"]

# Parameters and other numbers by name, as the parts hand them on.
Values = dict[str, Any]


class Rules(NamedTuple):
    """The choices that are not numbers. `CMR` describes most of them.

    Attributes:
        floor: the least support, and the least probability of stopping by position.
        pool_presentations: whether each presentation of a word has a memory trace of its own, and
            they compete together at recall.
    """

    choice: Choice = "power"
    stopping: Stopping = "positional"
    allow_repeated_recalls: bool = False
    learn_after_drift: bool = True
    retrieve_at_study: bool = True
    semantic_cue: Cue | None = None
    floor: float = 0.0
    pool_presentations: bool = False

    @property
    def least_support(self) -> float:
        """What supports are raised to. Powers and ratios of negative ones would mean nothing."""
        if self.floor or self.choice == "power" or self.stopping == "support-ratio":
            return self.floor
        return -float("inf")

    def traces(self, items: Any) -> Any:
        """The memory trace that each study event adds to, given the item that it presents."""
        if not self.pool_presentations:
            return items
        # Study runs as if all the words differed.
        return (items > 0) * np.arange(1, items.shape[-1] + 1, dtype=items.dtype)


class Layer(NamedTuple):
    """A further layer of context, as a part gives it. Items learn it as they do temporal context.

    Its name is that of a feature, such as "C(task)" in a variant's `COLUMNS`. That is (study
    events, units), and is 1 on the unit that each event presents and 0 elsewhere.

    Attributes:
        drift_rate: how far each studied item moves it.
        recall_drift_rate: how far each recalled item moves it.
        support: its learning in Mcf, relative to that of temporal context.
        extra_learning: what is added to an event's primacy weight φ_t, in this layer alone.
        start_drift_rate: how far it returns to its start before recall.
    """

    drift_rate: Any
    recall_drift_rate: Any
    support: Any = 1.0
    extra_learning: Any = 0.0
    start_drift_rate: Any = 0.0


class LayerNumbers(NamedTuple):
    """All the numbers of one layer of context. None means that the step is left out.

    Attributes:
        drift_rate: β at each study event.
        retention: the share of context that outlasts a disruption before each study event.
        mfc_learning, mcf_learning: γ and φ, the strengths of learning at each study event.
        own_input, shared_input: Mfc before learning, on an item's unit and on every item's unit.
        item_support, shared_support: δ and α, which make Mcf before learning.
        delay_retention: as `retention`, between study and recall.
        start_drift_rate: β_start.
        recall_drift_rate: β at each recall.
    """

    drift_rate: Array
    retention: Array | None
    mfc_learning: Array
    mcf_learning: Array
    own_input: Array
    shared_input: Array | None
    item_support: Array
    shared_support: Array
    delay_retention: Array | None
    start_drift_rate: Array
    recall_drift_rate: Array


# The fields of `LayerNumbers` that are checked, with what a user calls them.
RATES = {
    "drift_rate": "encoding_drift_rate",
    "start_drift_rate": "start_drift_rate",
    "recall_drift_rate": "recall_drift_rate",
    "retention": "retention",
    "delay_retention": "delay_retention",
}
STRENGTHS = {
    "mfc_learning": "learning_rate",
    "mcf_learning": "encoding_strength × primacy",
    "own_input": "1 − learning_rate",
    "item_support": "item_support",
    "shared_support": "shared_support",
}


class Numbers(NamedTuple):
    """All the numbers of one list.

    Attributes:
        temporal, layers: temporal context's, and those of any further layers by name.
        recall: the parameters of choice and stopping by name.
        added_support, support_factor: (1 or L + 1, L), by the item just recalled, or 0 for none,
            and then by the item whose support it is.
        valid: whether every rate lies from 0 to 1, and no strength is negative.
    """

    temporal: LayerNumbers
    layers: dict[str, LayerNumbers]
    recall: dict[str, Array]
    added_support: Array | None
    support_factor: Array | None
    valid: Any


def assemble(values: Values, length: int) -> Numbers:
    """The numbers of a list of this padded length, once every part has given its values."""
    zero = jnp.zeros((), values["learning_rate"].dtype)
    temporal = temporal_numbers(values, length)
    layers = {}
    for name, layer in values.get("layers", {}).items():
        learning = primacy(values, length) + layer.extra_learning
        layers[name] = temporal._replace(
            drift_rate=zero + layer.drift_rate,
            recall_drift_rate=zero + layer.recall_drift_rate,
            start_drift_rate=zero + layer.start_drift_rate,
            mcf_learning=values["encoding_strength"] * layer.support * learning,
            item_support=zero,
            shared_support=zero,
            retention=None,
            delay_retention=None,
            shared_input=None,
        )
    # The drift at recall is among the layers' numbers.
    of_recall = OF_RECALL - {"recall_drift_rate", "B_rec"}
    recall = {name: zero + value for name, value in values.items() if name in of_recall}
    added = _by_last_recall(values.get("added_support"), length, neutral=zero)
    factor = _by_last_recall(values.get("support_factor"), length, neutral=zero + 1)
    numbers = Numbers(temporal, layers, recall, added, factor, jnp.array(True))
    return numbers._replace(valid=_valid(numbers))


def primacy(values: Mapping[str, Any], length: int) -> Array:
    """φ_t = 1 + φ_s·exp(−φ_d·t) for the study events t = 0, 1, ... cymr's 1 is a parameter."""
    decay = jnp.exp(-values["primacy_decay"] * jnp.arange(length))
    return values.get("base_learning", 1) + values["primacy_scale"] * decay


def temporal_numbers(values: Mapping[str, Any], length: int) -> LayerNumbers:
    """Temporal context's numbers. By default an item's own input is 1 − γ."""
    return LayerNumbers(
        drift_rate=values["encoding_drift_rate"],
        retention=values.get("retention"),
        mfc_learning=values["learning_rate"],
        mcf_learning=values.get("encoding_strength", 1) * primacy(values, length),
        own_input=values.get("own_input", 1 - values["learning_rate"]),
        shared_input=values.get("shared_input"),
        item_support=values["item_support"],
        shared_support=values["shared_support"],
        delay_retention=values.get("delay_retention"),
        start_drift_rate=values["start_drift_rate"],
        recall_drift_rate=values["recall_drift_rate"],
    )


def after_recalls(value: Array, recalls: Array) -> Array:
    """A number of the recall phase, once this many items have been recalled."""
    return value[jnp.minimum(recalls, len(value) - 1)] if value.ndim else value


def _by_last_recall(value: Array | None, length: int, neutral: Array) -> Array | None:
    """A value for all items, each item or each pair, as a table. No pair counts at first."""
    if value is None:
        return None
    if value.ndim == 2:
        return jnp.vstack([jnp.full(length, neutral), value])
    return jnp.broadcast_to(value, (1, length))


class Range(NamedTuple):
    """Some numbers, what a user calls them, and what they must lie between."""

    name: str
    values: Array
    low: float
    high: float


def ranges(numbers: Numbers) -> list[Range]:
    """The range of every number that has one. Rates lie from 0 to 1, and strengths from 0 up."""
    found = []
    for layer_name, layer in {"": numbers.temporal, **numbers.layers}.items():
        where = f" of the layer {layer_name!r}" if layer_name else ""
        for field, name in RATES.items():
            found.append(Range(name + where, getattr(layer, field), 0, 1))
        for field, name in STRENGTHS.items():
            found.append(Range(name + where, getattr(layer, field), 0, np.inf))
    for name, values in numbers.recall.items():
        found.append(Range(name, values, 0, np.inf))
    if numbers.support_factor is not None:
        found.append(Range("support_factor", numbers.support_factor, 0, np.inf))
    if numbers.added_support is not None:
        found.append(Range("added_support", numbers.added_support, -np.inf, np.inf))
    return [each for each in found if each.values is not None]


def rounding_error(dtype: Any) -> float:
    """How far out of its range a number may be, in this precision."""
    return 4 * float(np.finfo(dtype).eps)


def first_fault(numbers: Numbers) -> str | None:
    """A sentence that says why these numbers are not valid, if they are not."""
    for name, values, low, high in ranges(numbers):
        if _all_within(values, low, high):
            continue
        if not jnp.isfinite(values).all():
            return f"{name} is not a finite number."
        if high == 1:
            return f"{name} must be from 0 to 1, and is from {values.min():g} to {values.max():g}."
        return f"{name} must not be negative, and reaches {values.min():g}."
    return None


def _valid(numbers: Numbers) -> Array:
    # One large check is quicker to compile than many small ones.
    _, arrays, lows, highs = zip(*ranges(numbers), strict=True)
    sizes = [jnp.size(values) for values in arrays]
    values = jnp.concatenate([jnp.ravel(values) for values in arrays])
    return _all_within(values, np.repeat(lows, sizes), np.repeat(highs, sizes))


def _all_within(values: Array, low: Any, high: Any) -> Array:
    """Whether all are finite and, but for rounding, from `low` to `high`."""
    rounding = rounding_error(values.dtype)
    return ((values > low - rounding) & (values < high + rounding)).all()
