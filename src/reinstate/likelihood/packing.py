"""CMR's numbers for one list as one long row, which is what passes between JAX and the kernel."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from reinstate.likelihood.kernel import Places
from reinstate.likelihood.kernel.layout import PLACE_OF_0, PLACE_OF_1
from reinstate.models import CMR, StudyList
from reinstate.models.cmr.numbers import LayerNumbers, Numbers
from reinstate.models.cmr.stopping import least_stop_probability

# After the kernel's 0 and 1 comes what is added to the NLL: infinity if any number is invalid.
PLACE_OF_PENALTY = 2
# In the order of the kernel's RECALL_ROWS.
OF_RECALL = (
    "choice_sensitivity",
    "least_stop_probability",
    "stop_sensitivity",
    "semantic_support",
    "mfc_sensitivity",
)
# What has no effect at 1. Everything else that a model may leave out has none at 0.
NEUTRAL_AT_1 = ("retention", "delay_retention")


def kernel_numbers(model: CMR, events: int, values: Array, study_list: StudyList) -> Numbers:
    """The model's numbers for one vector of values, with P(stop) tabulated for so many events."""
    numbers = model.numbers(dict(zip(model.parameter_names, values, strict=True)), study_list)
    stop = least_stop_probability(model.rules, numbers.recall, jnp.arange(events))
    recall = numbers.recall | {"least_stop_probability": stop}
    return numbers._replace(recall={name: recall[name] for name in OF_RECALL if name in recall})


def pack(numbers: Numbers) -> Array:
    """The row: 0, 1, the penalty, and then every array of the numbers in turn."""
    dtype = numbers.temporal.mcf_learning.dtype
    start = jnp.array([0, 1, jnp.where(numbers.valid, 0, jnp.inf)], dtype)
    arrays = jax.tree.leaves(numbers._replace(valid=None))  # type: ignore[arg-type]
    return jnp.concatenate([start, *(array.astype(dtype).ravel() for array in arrays)])


def row_length(shapes: Numbers) -> int:
    """How many numbers `pack` gives for numbers of these shapes."""
    # `valid` is the one leaf that has no place, and the penalty stands for it.
    return PLACE_OF_PENALTY + sum(leaf.size for leaf in jax.tree.leaves(shapes))


def find_places(shapes: Numbers, length: int, events: int) -> Places:
    """Where `pack` puts each number, for numbers of these shapes."""
    leaves, structure = jax.tree.flatten(shapes._replace(valid=None))  # type: ignore[arg-type]
    start, numbered = PLACE_OF_PENALTY + 1, []
    for leaf in leaves:
        numbered.append(start + np.arange(leaf.size).reshape(leaf.shape))
        start += leaf.size
    places: Any = jax.tree.unflatten(structure, numbered)
    width = max(length, events)

    def along_events(own: np.ndarray | None, neutral: Any) -> np.ndarray:
        """A number that has fewer entries keeps its last."""
        row = np.atleast_1d(neutral if own is None else own)
        return row[np.arange(width).clip(max=len(row) - 1)]

    def of_layer(layer: LayerNumbers) -> list[np.ndarray]:
        return [
            along_events(own, PLACE_OF_1 if name in NEUTRAL_AT_1 else PLACE_OF_0)
            for name, own in layer._asdict().items()
        ]

    def by_pair(own: np.ndarray | None, neutral: Any) -> np.ndarray:
        return np.broadcast_to(neutral if own is None else own, (length + 1, length))

    tables = (
        [of_layer(layer) for layer in (places.temporal, *places.layers.values())],
        [along_events(places.recall.get(name), PLACE_OF_0) for name in OF_RECALL],
        by_pair(places.added_support, PLACE_OF_0),
        by_pair(places.support_factor, PLACE_OF_1),
    )
    return Places(*(np.array(table, dtype=np.uint32, order="C") for table in tables))
