"""CMR's fast path: its parts give numbers in JAX, and the Numba kernel scores study and recall."""

import threading
from typing import cast

import jax
import numpy as np
from jax import Array

from reinstate.data import RecallData
from reinstate.errors import ModelError
from reinstate.likelihood import kernel
from reinstate.likelihood.engine import CellEngine, Wanted, repeat_indices
from reinstate.likelihood.events import Events
from reinstate.likelihood.kernel import WIDTH, Options, Results, Rows, Scratch
from reinstate.likelihood.kernel.layout import CUES
from reinstate.likelihood.packing import Packing
from reinstate.likelihood.plans import make_plans, make_sequences
from reinstate.models import CMR, StudyList
from reinstate.models.cmr.model import SIMILARITY, layer_units
from reinstate.models.cmr.numbers import rounding_error
from reinstate.models.faults import refuse_invalid_number
from reinstate.models.sharing import Cells, cells_by, model_features, take_rows

# Enough that study is a small part of the work, and few enough to spread a pooled fit over cores.
SEQUENCES_IN_A_CELL = 256
LEAST_LISTS_IN_A_CELL = 16
# Cells in a run share what does not depend on the list. Longer runs would need more padding.
CELLS_IN_A_RUN = 16
# How many numbers JAX gives the kernel at once, for each lane. Runs of cells need larger batches
# to make up for the cost of calling JAX.
NUMBERS_IN_A_BATCH, NUMBERS_IN_A_BATCH_OF_RUNS = 2**12, 2**14


class KernelEngine(CellEngine):
    """Serves CMR and its variants, on the CPU.

    Lists that study alike make a cell, and a few of a group's cells make a run. Each run is one
    of the `cells` that `CellEngine` divides the work by.
    """

    NAME = "kernel"
    WIDTH = WIDTH

    def __init__(self, model: CMR, data: RecallData, events: Events, groups: np.ndarray) -> None:
        self.model, self.events = model, events
        features = dict(model_features(model, data) or {})
        similarity = features.pop(SIMILARITY) if model.rules.semantic_cue else None
        study_lists = StudyList(cast(Array, model.rules.traces(data.presented)), features)
        most_lists = max(LEAST_LISTS_IN_A_CELL, SEQUENCES_IN_A_CELL // events.recalls.shape[1])
        cells = cells_by(study_lists, groups, most_lists)

        # Not the data's own longest recall, which would compile anew for each data set.
        event_count = max(data.presented.shape[1] + 1, events.recalls.shape[2])
        self.packing = Packing(model, event_count, take_rows(study_lists, 0))
        lists_differ = bool(features) or (data.has_repeats and not model.rules.pool_presentations)
        self._arrange_runs(cells, lists_differ)

        order = cells.order
        if similarity is not None:
            similarity = similarity[order].astype(np.float32)
        self.sequences = make_sequences(
            data.presented[order], events.take(order), model.rules, similarity
        )
        may_continue = np.tile(self.packing.mfc_is_common, (len(cells.group), 1))
        may_continue[self.runs[:, 0]] = False
        further_units = [_one_hot(features, name, data) for name in self.packing.layer_names]
        self.plans = make_plans(
            cells,
            self.sequences,
            model.rules,
            further_units,
            self.packing.has_shared_input,
            may_continue,
        )
        self.options = _options(model, self.packing, events.lb)
        self._scratch = threading.local()

    def _arrange_runs(self, cells: Cells, lists_differ: bool) -> None:
        """Cut each group's cells into runs, and choose how many runs make a batch.

        This depends on no other group, so neither does the rounding of a group's result.
        """
        common_count, own_count = self.packing.common_count, self.packing.own_count
        run_length, in_a_batch = 1, NUMBERS_IN_A_BATCH
        if lists_differ:
            in_a_batch = NUMBERS_IN_A_BATCH_OF_RUNS
            run_length = int(np.clip(in_a_batch // max(1, own_count), 1, CELLS_IN_A_RUN))
        self.batch_size = max(1, in_a_batch // (common_count + run_length * own_count))

        _, within_group = repeat_indices(np.bincount(cells.group))
        first = np.flatnonzero(within_group % run_length == 0)
        end = np.append(first[1:], len(cells.group))
        self.runs = np.column_stack([first, end])
        spans = np.column_stack([cells.spans[first, 0], cells.spans[end - 1, 1]])
        self.cells = Cells(cells.order, spans, cells.group[first], cells.study_lists)
        # A short run is padded with its last cell.
        cells_of_run = np.minimum(first[:, None] + np.arange(run_length), end[:, None] - 1)
        self.studied_in_run = cells.study_lists_of(cells_of_run)

    def score_units(
        self, values: np.ndarray, cells: np.ndarray, count: int, wanted: Wanted
    ) -> tuple[np.ndarray, np.ndarray | None]:
        study_lists = take_rows(self.studied_in_run, cells)
        with jax.default_device(jax.devices("cpu")[0]):
            rows = self.packing.forward(values, study_lists)
            results = Results(
                nll=np.zeros((len(values), WIDTH)),
                valid=np.ones((*rows.own.shape[:2], WIDTH), values.dtype),
                gradient=Rows(np.zeros_like(rows.common), np.zeros_like(rows.own)),
            )
            kernel.compiled_kernel(values.dtype)(
                self._options_for(wanted, values.dtype),
                rows,
                self.packing.places,
                self.plans,
                self.sequences,
                self.runs[cells[:count]],
                self._scratch_for(values.dtype),
                results,
            )
            if not results.valid.all():
                unit, cell, lane = np.argwhere(results.valid == 0)[0]
                study_list = take_rows(study_lists, (unit, cell))
                refuse_invalid_number(self.model, values[unit, :, lane], study_list)
                # What is left has overflowed in float32.
                results.nll[~results.valid.all(axis=1)] = np.inf
            if not wanted.grad:
                return results.nll, None
            return results.nll, self.packing.backward(values, study_lists, results.gradient)

    def _options_for(self, wanted: Wanted, dtype: np.dtype) -> Options:
        options = self.options._replace(
            grad=wanted.grad, tiny=float(np.finfo(dtype).tiny), rounding=rounding_error(dtype)
        )
        if wanted.stops_only and not options.support_ratio:
            return options._replace(stops_only=True, adjusted=False, cue=CUES.index(None))
        return options

    def _scratch_for(self, dtype: np.dtype) -> Scratch:
        """This thread's working memory."""
        if not hasattr(self._scratch, dtype.name):
            scratch = kernel.allocate_scratch(
                self.packing.places, self.plans, self.sequences, dtype, self.options.adjusted
            )
            setattr(self._scratch, dtype.name, scratch)
        return getattr(self._scratch, dtype.name)


def _options(model: CMR, packing: Packing, lb: float) -> Options:
    """The kernel's options, but for those that change from call to call."""
    rules = model.rules
    return Options(
        repeats=rules.allow_repeated_recalls,
        softmax=rules.choice == "softmax",
        support_ratio=rules.stopping == "support-ratio",
        learning_lag=int(rules.learn_after_drift),
        adjusted=bool(
            packing.has_tables or packing.layer_names or rules.semantic_cue or rules.floor
        ),
        tables=packing.has_tables,
        cue=CUES.index(rules.semantic_cue),
        least_support=float(rules.least_support),
        stops_only=False,
        grad=False,
        lb=lb,
        tiny=0.0,
        rounding=0.0,
    )


def _one_hot(features: dict[str, np.ndarray], name: str, data: RecallData) -> np.ndarray:
    """(lists, length, units) the unit of a layer that each study event presents."""
    units = np.asarray(layer_units(features, name, data.presented.shape[1]))
    at_events = units[data.presented > 0]
    if not (np.isin(at_events, (0, 1)).all() and (at_events.sum(axis=1) == 1).all()):
        raise ModelError(f"The feature {name!r} must be 1 on one unit at each study event.")
    return units
