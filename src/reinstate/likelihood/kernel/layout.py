"""What the kernel is given, and what its functions pass to one another.

A *trace* is what competes at recall: an item, known by the position from 0 at which it was first
presented, or one presentation of it if those are pooled.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import njit

LN2 = math.log(2)

# Without reference counting, which would cost more than a short list does. Only compiled code
# calls these functions, and each wrapper would be a second copy to compile.
INNER = {
    "error_model": "numpy",
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "_nrt": False,
}
inlined = njit(forceinline=True, **INNER)
# For long functions that are called seldom enough. Inlining them would only slow compiling.
called = njit(**INNER)

# Unsigned indices spare the check for a negative one.
ZERO, ONE = np.uint64(0), np.uint64(1)
# What `Options.cue` may be.
CUES = (None, "item", "context")
NO_CUE, ITEM, CONTEXT = range(3)
# Every row of numbers starts with 0 and 1, which stand in for what a model leaves out.
PLACE_OF_0, PLACE_OF_1 = np.uint32(0), np.uint32(1)
# The rows of `Places.layers`, in the order of `LayerNumbers`.
LAYER_ROWS = (
    DRIFT,
    RETENTION,
    MFC_LEARNING,
    MCF_LEARNING,
    OWN_INPUT,
    SHARED_INPUT,
    ITEM_SUPPORT,
    SHARED_SUPPORT,
    DELAY_RETENTION,
    START_DRIFT,
    RECALL_DRIFT,
) = range(11)
# The rows of `Places.recall`.
RECALL_ROWS = SENSITIVITY, LEAST_STOP, STOP_SENSITIVITY, SEMANTIC, MFC_SENSITIVITY = range(5)
# A trace's vector in Mfc or Mcf is a sum of its own unit, of all units, and of a learned context.
MFC, MCF = range(2)
OWN, SHARED, LEARNED = range(3)
# What the forward pass keeps of each drift, and of each event, for the backward pass.
OF_DRIFT = RHO, ROOT, OVERLAP, SCALE = range(4)
OF_EVENT = LEAST_TIED, TIES, TOTAL, MEAN_LOG, CHOSEN, STOP, RATIO, USED = range(8)


class Options(NamedTuple):
    """The model's rules, and what is asked for.

    Attributes:
        learning_lag: 1 if an item learns the context from after its drift, and 0 for before.
        adjusted: whether a support is anything but temporal context's.
        tables: whether supports have something added to them, or a factor.
        stops_only: leave out the choice among items, and so the whole study phase.
        lb: what is added to each probability.
        tiny: the least normal number in the precision used.
        rounding: how far out of its range a number may be.
    """

    repeats: bool
    softmax: bool
    support_ratio: bool
    learning_lag: int
    adjusted: bool
    tables: bool
    cue: int
    least_support: float
    stops_only: bool
    grad: bool
    lb: float
    tiny: float
    rounding: float


class Places(NamedTuple):
    """Where each number stands in a cell's one long row of numbers. A constant has one place.

    The row is the common numbers of `Rows`, followed by the cell's own.

    Attributes:
        layers: (layers, LAYER_ROWS, study events or recalls so far).
        recall: (RECALL_ROWS, recalls so far).
        added, factor: (1 + the trace just recalled or 0 for none, trace).
        low, high: (numbers,) what the number at each place must lie between.
    """

    layers: np.ndarray
    recall: np.ndarray
    added: np.ndarray
    factor: np.ndarray
    low: np.ndarray
    high: np.ndarray


class Rows(NamedTuple):
    """The numbers of some units of work, or their gradients. A unit has a run of cells.

    Attributes:
        common: (units, numbers, WIDTH) those that are the same for all its cells.
        own: (units, cells in a run, numbers, WIDTH) those that depend on the list.
    """

    common: Any
    own: Any


class Results(NamedTuple):
    """What the kernel gives for some units of work.

    Attributes:
        nll: (units, WIDTH), in float64.
        valid: (units, cells in a run, WIDTH) 1 if all of a cell's numbers are in range, else 0.
        gradient: of the NLL, if it is asked for.
    """

    nll: np.ndarray
    valid: np.ndarray
    gradient: Rows


class Plans(NamedTuple):
    """What is studied in each cell. A cell is lists that share a study phase.

    Step t < L is study event t, and step L is the drift to the start, which is unit 0.

    Attributes:
        length: (cells,) L.
        spans: (cells, 2) the first of its lists in `Sequences`, and one past the last.
        trace: (cells, steps) the trace that each event adds to.
        following: (cells, steps) the next event of the same trace, or L if there is none.
        needed: (cells, steps) whether any of its lists recalls that trace. Entry L, for the
            context at the start of recall, is always true.
        continues: (cells + 1, layers) whether the layer has the same contexts and Mfc as in the
            cell before, so that they are found once for both.
        cue_needed: (cells, layers, steps) as `needed`, for all the cells that share those.
        targets: (cells, steps) the events, with those of traces that are recalled first.
        first_target: (cells, steps) how many of those no longer compete once a trace is recalled.
        recalled_targets: (cells,) how many of them are of traces that are recalled.
        prior: (cells, steps) the trace whose prior row of Mfc is the step's input, or L for the
            bare unit.
        learned_until: (cells, steps) the input also holds what that trace learned before this step.
        unit: (cells, layers, steps) the unit presented.
        is_new: (cells, layers, steps) whether the input is a bare unit that context has never had.
        unit_count: (cells, layers) the highest unit.
        trace_count: (cells,) how many traces there are.
    """

    length: np.ndarray
    spans: np.ndarray
    trace: np.ndarray
    following: np.ndarray
    needed: np.ndarray
    continues: np.ndarray
    cue_needed: np.ndarray
    targets: np.ndarray
    first_target: np.ndarray
    recalled_targets: np.ndarray
    prior: np.ndarray
    learned_until: np.ndarray
    unit: np.ndarray
    is_new: np.ndarray
    unit_count: np.ndarray
    trace_count: np.ndarray


class Sequences(NamedTuple):
    """Recall sequences, laid out so that the available traces are always the tail of a row.

    Every shape starts (lists, orders). Only an order-free likelihood has more than one order.

    Attributes:
        pool: the traces in the order recalled, then those still available at the stop.
        starts: where each recall's traces start in the pool. The stop's entry ends the last's.
        recalls: (lists,) the number of recalls.
        size: (lists,) the number of entries in the pool.
        scored: whether each event counts.
        log_weight: the log of each order's weight in its list's probability.
        similarity: (lists, L, L) of the words, or (1, 0, 0).
    """

    pool: np.ndarray
    starts: np.ndarray
    recalls: np.ndarray
    size: np.ndarray
    scored: np.ndarray
    log_weight: np.ndarray
    similarity: np.ndarray


class Sequence(NamedTuple):
    """One order of one list, from `Sequences`, and the length of the list."""

    length: Any
    pool: Any
    starts: Any
    recalls: Any
    scored: Any
    similarity: Any


class Cell(NamedTuple):
    """One cell's numbers, their gradient, and where each stands."""

    numbers: Any
    d_numbers: Any
    places: Places


class Scratch(NamedTuple):
    """Working memory. `allocate_scratch` gives each shape.

    `numbers` is the row of the cell at hand.

    Of study, for each layer:
        by_unit[n, j]: context n's dot product with unit j. The last column is with all units' sum.
        by_context[n, m]: its dot product with context m. Context n is that before step n.
        cue_units[r], cue_contexts[r]: the same products for Mfc[r]. Row L is the context at the
            start of recall.
        weights[MFC or MCF, OWN or SHARED or LEARNED, event]: what makes up those matrices.
        steps[t]: OF_DRIFT.
        supports, overlaps: the tables, whose row L is again the context at the start of recall.
        scales[r]: 1 / ‖Mfc[r]‖.

    Of recall, by the number of recalls so far and then the place in the pool:
        a, d: each layer's supports and overlaps.
        m: similarity to context. `meanings[r]` is similarity to Mfc[r].
        raw, seen: the summed supports before and after the factor and the floor. Unless supports
            are adjusted, `seen` and `d_seen` are the first layer's `a` and `d_a` themselves.
        powers, logs: of the choice rule.
        shares, mix: how much of each recalled trace is retrieved, before and after the input is
            scaled to unit length.
    """

    numbers: Any
    d_numbers: Any

    by_unit: Any
    by_context: Any
    cue_units: Any
    cue_contexts: Any
    weights: Any
    steps: Any
    supports: Any
    overlaps: Any
    scales: Any
    input_units: Any
    input_contexts: Any
    d_by_unit: Any
    d_by_context: Any
    d_cue_units: Any
    d_cue_contexts: Any
    d_weights: Any
    d_supports: Any
    d_overlaps: Any
    d_scales: Any
    d_input_units: Any
    d_input_contexts: Any

    a: Any
    d: Any
    m: Any
    meanings: Any
    raw: Any
    above_floor: Any
    seen: Any
    powers: Any
    logs: Any
    shares: Any
    mix: Any
    drifts: Any
    events: Any
    by_order: Any
    d_a: Any
    d_d: Any
    d_m: Any
    d_meanings: Any
    d_seen: Any
    d_shares: Any
    d_mix: Any
