"""CMR's numbers as the rows that pass between JAX and the kernel, and the programs that make them.

Most numbers of a variant are the same for every list, such as the primacy gradient. JAX computes
those once for a run of cells, and only the rest for each cell.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.custom_batching import custom_vmap

from reinstate.likelihood.kernel import Places, Rows
from reinstate.likelihood.kernel.layout import PLACE_OF_0, PLACE_OF_1
from reinstate.models import CMR, StudyList
from reinstate.models.cmr.numbers import LayerNumbers, Numbers, ranges
from reinstate.models.cmr.stopping import least_stop_probability
from reinstate.models.runtime import precision

# What every row starts with, at `PLACE_OF_0` and `PLACE_OF_1`.
CONSTANTS = (0, 1)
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
# The numbers of a layer that have no part in its contexts or in Mfc.
AFTER_MFC = ("mcf_learning", "item_support", "shared_support", "recall_drift_rate")

# Gives the numbers of one vector of values and one list.
NumbersOf = Callable[[Any, StudyList], Numbers]


class Packing:
    """A model's parts, compiled for lists of one padded length.

    Attributes:
        layer_names: of the layers of context after the temporal one.
        mfc_is_common: for each layer, whether lists of the same words have the same contexts and
            Mfc, whatever their features.
        has_shared_input, has_tables: whether the model gives `shared_input`, and whether it gives
            `added_support` or `support_factor`.
        common_count, own_count: how many numbers are in each part of `Rows`.
        places: where each number stands.
    """

    def __init__(self, model: CMR, events: int, one_list: StudyList) -> None:
        """`events` is the most in a recall, and `one_list` has the shapes of any list."""
        self._numbers = _compiled_numbers(model, events)
        with precision(True):
            of_list = partial(self._numbers, np.zeros(len(model.parameters)))
            shapes, is_own = _shapes_and_dependence(of_list, one_list)
            self.mfc_is_common = _mfc_is_common(of_list, one_list, shapes)
        self._is_own = tuple(jax.tree.leaves(is_own))
        self.layer_names = list(shapes.layers)
        self.has_shared_input = shapes.temporal.shared_input is not None
        self.has_tables = shapes.added_support is not None or shapes.support_factor is not None

        numbered, self.common_count, self.own_count = _number_places(shapes, self._is_own)
        count = self.common_count + self.own_count
        self.places = _find_places(numbered, count, len(one_list.items), events)

    def forward(self, values: np.ndarray, study_lists: StudyList) -> Rows:
        """The rows of (units, parameters, WIDTH) values and (units, cells in a run) lists."""
        common, own = _forward(self._numbers, self._is_own, values, study_lists)
        return Rows(np.asarray(common), np.asarray(own))

    def backward(self, values: np.ndarray, study_lists: StudyList, gradient: Rows) -> np.ndarray:
        """The gradient of the values, from that of their rows."""
        return np.asarray(_backward(self._numbers, self._is_own, values, study_lists, gradient))


def _rows_of_units(
    numbers: NumbersOf, is_own: tuple[bool, ...], values: Array, study_lists: StudyList
) -> Rows:
    def of_vector(vector: Array, study_list: StudyList) -> Rows:
        common, own = [jnp.array(CONSTANTS, values.dtype)], [jnp.zeros(0, values.dtype)]
        arrays = jax.tree.leaves(numbers(vector, study_list))
        for array, depends_on_list in zip(arrays, is_own, strict=True):
            row = own if depends_on_list else common
            row.append(array.astype(values.dtype).ravel())
        return Rows(jnp.concatenate(common), jnp.concatenate(own))

    of_cell = jax.vmap(of_vector, in_axes=(1, None), out_axes=1)
    of_unit = jax.vmap(of_cell, in_axes=(None, 0), out_axes=Rows(common=None, own=0))
    return jax.vmap(of_unit)(values, study_lists)


_forward = jax.jit(_rows_of_units, static_argnames=("numbers", "is_own"))


@partial(jax.jit, static_argnames=("numbers", "is_own"))
def _backward(
    numbers: NumbersOf,
    is_own: tuple[bool, ...],
    values: Array,
    study_lists: StudyList,
    gradient: Rows,
) -> Array:
    _, pullback = jax.vjp(lambda values: _forward(numbers, is_own, values, study_lists), values)
    return pullback(gradient)[0]


def _compiled_numbers(model: CMR, events: int) -> NumbersOf:
    """`_kernel_numbers` for one model, whose Python code is then traced once for all its uses."""
    try:
        hash(model)
    except TypeError:
        # A model with an array among its options is compiled for each engine.
        return _compile(model, events)
    return _compile_once(model, events)


def _compile(model: CMR, events: int) -> NumbersOf:
    return jax.jit(partial(_kernel_numbers, model, events))


_compile_once = lru_cache(maxsize=64)(_compile)


def _kernel_numbers(model: CMR, events: int, values: Array, study_list: StudyList) -> Numbers:
    """The model's numbers for one vector of values, with P(stop) tabulated for so many events."""
    numbers = model.numbers(dict(zip(model.parameter_names, values, strict=True)), study_list)
    stop = least_stop_probability(model.rules, numbers.recall, jnp.arange(events))
    # The kernel checks the ranges itself, which is quicker.
    return numbers._replace(recall=numbers.recall | {"least_stop_probability": stop}, valid=None)


def _shapes_and_dependence(function: Callable[[Any], Any], argument: Any) -> tuple[Any, Any]:
    """Two trees like the function's result: each array's shape, and whether it uses the argument.

    This asks how the arrays are computed, since equal values may still have unequal gradients.
    """
    found = {}

    @custom_vmap
    def observe(result: Any) -> Any:
        found["shapes"] = jax.tree.map(lambda array: np.empty(array.shape), result)
        found["depends"] = jax.tree.map(lambda _: False, result)
        return result

    # JAX calls this with the arrays that differ from one argument to the next marked as batched.
    @observe.def_vmap
    def observe_batch(_size: int, is_batched: list[Any], result: Any) -> tuple[Any, Any]:
        found["depends"] = is_batched[0]
        return result, is_batched[0]

    arguments = jax.tree.map(lambda array: array[None], argument)
    jax.eval_shape(jax.vmap(lambda each: observe(function(each))), arguments)
    return found["shapes"], found["depends"]


def _mfc_is_common(
    of_list: Callable[[StudyList], Numbers], one_list: StudyList, shapes: Numbers
) -> list[bool]:
    if not one_list.features:
        return [True] * (1 + len(shapes.layers))
    _, uses_features = _shapes_and_dependence(
        lambda features: of_list(replace(one_list, features=features)), one_list.features
    )
    is_common = []
    for layer in (uses_features.temporal, *uses_features.layers.values()):
        of_mfc = [uses for name, uses in layer._asdict().items() if name not in AFTER_MFC]
        is_common.append(not any(of_mfc))
    return is_common


def _number_places(shapes: Numbers, is_own: tuple[bool, ...]) -> tuple[Numbers, int, int]:
    """The numbers with their places for values, and how many are common and how many are not."""
    arrays, structure = jax.tree.flatten(shapes)
    own_count = sum(array.size for array, own in zip(arrays, is_own, strict=True) if own)
    common_count = len(CONSTANTS) + sum(array.size for array in arrays) - own_count
    next_place, numbered = {False: len(CONSTANTS), True: common_count}, []
    for array, own in zip(arrays, is_own, strict=True):
        numbered.append(next_place[own] + np.arange(array.size).reshape(array.shape))
        next_place[own] += array.size
    return jax.tree.unflatten(structure, numbered), common_count, own_count


def _find_places(places: Any, count: int, length: int, events: int) -> Places:
    """The kernel's tables, from `Numbers` that hold their own places in a row of `count`."""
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

    def table(entries: Any) -> np.ndarray:
        return np.array(entries, dtype=np.uint32, order="C")

    low, high = np.full(count, -np.inf), np.full(count, np.inf)
    for each in ranges(places):
        low[each.values], high[each.values] = each.low, each.high
    return Places(
        layers=table([of_layer(layer) for layer in (places.temporal, *places.layers.values())]),
        recall=table([along_events(places.recall.get(name), PLACE_OF_0) for name in OF_RECALL]),
        added=table(by_pair(places.added_support, PLACE_OF_0)),
        factor=table(by_pair(places.support_factor, PLACE_OF_1)),
        low=low,
        high=high,
    )
