"""CMR's fast path: its parts give numbers in JAX, and the Numba kernel scores study and recall."""

import threading
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, NamedTuple, cast

import jax
import numpy as np
from jax import Array

from reinstate.data import RecallData
from reinstate.errors import ModelError
from reinstate.likelihood import kernel, packing
from reinstate.likelihood.engine import CellEngine, Wanted, repeat_indices
from reinstate.likelihood.events import Events
from reinstate.likelihood.kernel import WIDTH, Options, Scratch
from reinstate.likelihood.kernel.layout import CUES
from reinstate.likelihood.plans import make_plans, make_sequences
from reinstate.models import CMR, StudyList
from reinstate.models.cmr.model import SIMILARITY, layer_units
from reinstate.models.cmr.numbers import Numbers, first_fault
from reinstate.models.runtime import precision
from reinstate.models.sharing import cells_by, model_features, take_rows

# Enough that study is a small part of the work, and few enough to spread a pooled fit over cores.
SEQUENCES_IN_A_CELL = 256
# A cell of this many lists gains little by sharing its study phase with other cells.
LISTS_IN_A_LARGE_CELL = 16
# The most cells in a row that find their contexts and Mfc once for all of them.
CELLS_IN_A_RUN = 128
# How many numbers JAX gives the kernel at once, for each lane. Lists that differ in their study
# phase are a cell each, and need larger batches to make up for the cost of calling JAX.
NUMBERS_IN_A_BATCH, NUMBERS_IF_UNSHARED = 2**12, 2**15
# The numbers of a layer that have no part in its contexts or in Mfc.
AFTER_MFC = ("mcf_learning", "item_support", "shared_support", "recall_drift_rate")


class Programs(NamedTuple):
    """A model's parts, compiled for (units, parameters, WIDTH) values and a study list a unit.

    Attributes:
        numbers: gives the `Numbers` of one vector of values and one list.
        forward: gives (units, numbers, WIDTH).
        backward: is also given the gradient of those, and gives that of the values.
    """

    numbers: Callable[[Any, StudyList], Numbers]
    forward: Callable[[Any, StudyList], Array]
    backward: Callable[[Any, StudyList, Any], Array]


class KernelEngine(CellEngine):
    """Serves CMR and its variants, on the CPU."""

    NAME = "kernel"
    WIDTH = WIDTH

    def __init__(self, model: CMR, data: RecallData, events: Events, groups: np.ndarray) -> None:
        self.model, self.events, rules = model, events, model.rules
        features, presented = dict(model_features(model, data) or {}), data.presented
        similarity = features.pop(SIMILARITY) if rules.semantic_cue else None
        length, studied = presented.shape[1], presented
        if rules.pool_presentations:
            studied = np.where(presented > 0, np.arange(1, length + 1, dtype=presented.dtype), 0)
        most = max(LISTS_IN_A_LARGE_CELL, SEQUENCES_IN_A_CELL // events.recalls.shape[1])
        self.cells = cells_by(StudyList(cast(Array, studied), features), groups, most)

        order = self.cells.order
        similarity = None if similarity is None else similarity[order].astype(np.float32)
        self.sequences = make_sequences(presented[order], events.take(order), rules, similarity)
        # Not the data's own longest recall, which would compile anew for each data set.
        event_count = max(length + 1, events.recalls.shape[2])
        self.programs = _programs(model, event_count)
        with precision(True):
            one_list = take_rows(self.cells.study_lists, 0)
            numbers = partial(self.programs.numbers, np.zeros(len(model.parameters)))
            shapes = jax.eval_shape(numbers, one_list)
            ignores_features = [
                _mfc_ignores_features(numbers, one_list, name) for name in (None, *shapes.layers)
            ]
        self.places = packing.find_places(shapes, length, event_count)
        shared = not features and (rules.pool_presentations or not data.has_repeats)
        in_a_batch = NUMBERS_IN_A_BATCH if shared else NUMBERS_IF_UNSHARED
        self.batch_size = max(1, in_a_batch // packing.row_length(shapes))

        may_continue = self._may_follow()[:, None] & np.array(ignores_features)
        further_units = [_one_hot(features, name, data) for name in shapes.layers]
        has_shared_input = shapes.temporal.shared_input is not None
        self.plans = make_plans(
            self.cells, self.sequences, rules, further_units, has_shared_input, may_continue
        )
        run_of_cell = np.cumsum(~self.plans.continues[:-1].any(axis=1))
        _, self.cells_before = repeat_indices(np.bincount(run_of_cell))

        tables = shapes.added_support is not None or shapes.support_factor is not None
        self.options = Options(
            repeats=rules.allow_repeated_recalls,
            softmax=rules.choice == "softmax",
            support_ratio=rules.stopping == "support-ratio",
            learning_lag=int(rules.learn_after_drift),
            adjusted=bool(tables or shapes.layers or rules.semantic_cue or rules.floor),
            tables=tables,
            cue=CUES.index(rules.semantic_cue),
            least_support=float(rules.least_support),
            stops_only=False,
            grad=False,
            lb=events.lb,
            tiny=0.0,
        )
        self._scratch = threading.local()

    def score_units(
        self, values: np.ndarray, cells: np.ndarray, count: int, wanted: Wanted
    ) -> tuple[np.ndarray, np.ndarray | None]:
        options = self.options._replace(grad=wanted.grad, tiny=float(np.finfo(values.dtype).tiny))
        if wanted.stops_only and not options.support_ratio:
            options = options._replace(stops_only=True, adjusted=False, cue=CUES.index(None))
        study_lists = self.cells.study_lists_of(cells)
        with jax.default_device(jax.devices("cpu")[0]):
            numbers = np.asarray(self.programs.forward(values, study_lists))
            nll = numbers[:, packing.PLACE_OF_PENALTY].astype(float)
            if nll.any():
                self._refuse_invalid(values, study_lists, nll)
            d_numbers = np.zeros(numbers.shape, numbers.dtype)
            kernel.score_units(
                options,
                numbers,
                self.places,
                self.plans,
                self.sequences,
                cells[:count],
                self._scratch_for(values.dtype),
                nll,
                d_numbers,
            )
            if not wanted.grad:
                return nll, None
            return nll, np.asarray(self.programs.backward(values, study_lists, d_numbers))

    def _refuse_invalid(self, values: np.ndarray, lists: StudyList, penalty: np.ndarray) -> None:
        """Name a number that a variant has put out of its range.

        A search would take that edge for an optimum, and so give a wrong fit without a word.
        """
        unit, lane = np.argwhere(penalty)[0]
        vector = values[unit, :, lane].astype(float)
        if not np.isfinite(vector).all():
            return
        with precision(True):
            fault = first_fault(self.programs.numbers(vector, take_rows(lists, unit)))
        if fault:
            pairs = zip(self.model.parameter_names, vector, strict=True)
            at = ", ".join(f"{name} {value:.3g}" for name, value in pairs)
            raise ModelError(
                f"In {self.model.name}, {fault} Narrow the parameters' bounds, or keep it in range "
                f"with jnp.clip. The values were: {at}."
            )

    def _may_follow(self) -> np.ndarray:
        """Whether each cell may take Mfc from the one before, which puts them in one batch.

        This does not depend on how batches are made, so neither does the rounding of a result.
        """
        _, within_group = repeat_indices(np.bincount(self.cells.group))
        longest_run = max(1, min(CELLS_IN_A_RUN, self.batch_size // 4))
        is_small = np.diff(self.cells.spans).ravel() < LISTS_IN_A_LARGE_CELL
        return is_small & (within_group % longest_run > 0)

    def _scratch_for(self, dtype: np.dtype) -> Scratch:
        """This thread's working memory."""
        if not hasattr(self._scratch, dtype.name):
            scratch = kernel.allocate_scratch(
                self.plans, self.sequences, dtype, self.options.adjusted
            )
            setattr(self._scratch, dtype.name, scratch)
        return getattr(self._scratch, dtype.name)


def _mfc_ignores_features(
    numbers: Callable[[StudyList], Numbers], one_list: StudyList, layer_name: str | None
) -> bool:
    """Whether a layer's contexts and Mfc are computed from no feature. None is temporal context.

    This asks how the numbers are computed, since equal values may still have unequal gradients.
    """
    if not one_list.features:
        return True

    def numbers_of_mfc(features: Any) -> Any:
        found = numbers(replace(one_list, features=features))
        layer = found.temporal if layer_name is None else found.layers[layer_name]
        return [value for name, value in layer._asdict().items() if name not in AFTER_MFC]

    two_lists = jax.tree.map(lambda row: np.stack([row, row]), one_list.features)
    try:
        # JAX refuses to give one result for all the lists if it was computed from their features.
        jax.eval_shape(jax.vmap(numbers_of_mfc, out_axes=None), two_lists)
    except ValueError:
        return False
    return True


def _one_hot(features: dict[str, np.ndarray], name: str, data: RecallData) -> np.ndarray:
    units = np.asarray(layer_units(features, name, data.presented.shape[1]))
    at_events = units[data.presented > 0]
    if not (np.isin(at_events, (0, 1)).all() and (at_events.sum(axis=1) == 1).all()):
        raise ModelError(f"The feature {name!r} must be 1 on one unit at each study event.")
    return units


def _programs(model: CMR, events: int) -> Programs:
    try:
        hash(model)
    except TypeError:
        # A model with an array among its options is compiled for each engine.
        return _compile(model, events)
    return _compile_once(model, events)


def _compile(model: CMR, events: int) -> Programs:
    # Compiled by itself, so that the model's Python code is traced once for all its uses.
    numbers = jax.jit(partial(packing.kernel_numbers, model, events))

    def row(values: Array, study_list: StudyList) -> Array:
        return packing.pack(numbers(values, study_list))

    of_unit = jax.vmap(row, in_axes=(1, None), out_axes=1)

    def forward(values: Array, study_lists: StudyList) -> Array:
        return jax.vmap(of_unit)(values, study_lists)

    def backward(values: Array, study_lists: StudyList, d_numbers: Array) -> Array:
        _, pullback = jax.vjp(lambda values: forward(values, study_lists), values)
        return pullback(d_numbers)[0]

    return Programs(numbers, jax.jit(forward), jax.jit(backward))


_compile_once = lru_cache(maxsize=64)(_compile)
