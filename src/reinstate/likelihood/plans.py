"""Lists and recalls, laid out as the kernel takes them. `kernel/layout.py` describes the arrays."""

import numpy as np

from reinstate.likelihood.events import Events
from reinstate.likelihood.kernel import Plans, Sequences
from reinstate.models.cmr.numbers import Rules
from reinstate.models.sharing import Cells

# Lists have at most 500 items and 2,000 recalls.
INDEX = np.uint16


def make_sequences(
    presented: np.ndarray, events: Events, rules: Rules, similarity: np.ndarray | None
) -> Sequences:
    """The recalls of these lists, as the traces that they use up."""
    recalls = events.recalls
    lists, orders, _ = recalls.shape
    rows = np.arange(lists)[:, None]
    # Each trace's item, and 0 where there is no trace.
    is_first = presented == np.arange(1, presented.shape[1] + 1)
    items = presented if rules.pool_presentations else presented * is_first
    traces_by_item = np.argsort(items, axis=1, kind="stable")
    trace_counts = np.zeros((lists, presented.shape[1] + 1), dtype=np.int16)
    np.add.at(trace_counts, (rows, items), 1)
    first_of_item = np.cumsum(trace_counts, axis=1, dtype=np.int16) - trace_counts
    trace_counts[:, 0] = 0

    counts = trace_counts[rows[:, :, None], recalls]
    starts = np.cumsum(counts, axis=2, dtype=np.int32) - counts
    unrecalled = trace_counts > 0
    if not rules.allow_repeated_recalls:
        unrecalled[rows, recalls[:, 0]] = False
    left = unrecalled[rows, items]
    recalled_entries = counts[:, 0].sum(axis=1)
    size = recalled_entries + left.sum(axis=1)

    places = np.arange(size.max())
    tail = np.zeros((lists, len(places)), dtype=INDEX)
    tail[(places >= recalled_entries[:, None]) & (places < size[:, None])] = np.nonzero(left)[1]
    pool = np.repeat(tail[:, None], orders, axis=1)
    for output in range(recalls.shape[2]):
        for presentation in range(counts[:, :, output].max()):
            row, order = np.nonzero(counts[:, :, output] > presentation)
            place = first_of_item[row, recalls[row, order, output]] + presentation
            pool[row, order, starts[row, order, output] + presentation] = traces_by_item[row, place]
    return Sequences(
        pool=pool,
        starts=starts.astype(np.uint32),
        recalls=np.count_nonzero(recalls[:, 0], axis=1),
        size=size,
        scored=np.array(events.scored, order="C"),
        log_weight=np.array(events.log_weight, order="C"),
        similarity=np.zeros((1, 0, 0), np.float32) if similarity is None else similarity,
    )


def make_plans(
    cells: Cells,
    sequences: Sequences,
    rules: Rules,
    further_units: list[np.ndarray],
    has_shared_input: bool,
    may_continue: np.ndarray,
) -> Plans:
    """Each cell's study phase.

    Args:
        sequences: of the lists in the cells' order.
        further_units: for each layer after the temporal one, (lists, length, units) one-hot.
        may_continue: (cells, layers) whether a layer would have the same contexts and Mfc as in
            the cell before, if the same words and units were presented.
    """
    first_lists = cells.order[cells.spans[:, 0]]
    # With one step more, for the drift to the start.
    presented = np.pad(np.asarray(cells.study_lists.items)[first_lists], ((0, 0), (0, 1)))
    is_event, steps = presented > 0, np.arange(presented.shape[1])
    length = is_event.sum(axis=1)
    trace = np.where(is_event, presented - 1, steps)
    retrieves = (trace != steps) & rules.retrieve_at_study
    has_prior = retrieves | (is_event & has_shared_input)

    units = [presented]
    for one_hot in further_units:
        numbered = one_hot[first_lists].argmax(axis=2) + 1
        units.append(np.pad(numbered, ((0, 0), (0, 1))) * is_event)
    is_new = [is_event & ~has_prior & ~_seen_before(layer) for layer in units]
    unit = np.stack(units, axis=1).astype(INDEX)
    continues = np.zeros((len(unit) + 1, len(units)), dtype=bool)
    is_same = (unit[1:] == unit[:-1]).all(axis=2)
    continues[1:-1] = may_continue[1:] & is_same & is_same[:, :1]
    needed = _needed(cells, sequences, len(steps))
    needed[np.arange(len(needed)), length] = True
    targets, first_target = _targets(cells, sequences, rules, trace, needed, is_event)
    return Plans(
        length=length,
        spans=np.array(cells.spans, order="C"),
        trace=trace.astype(INDEX),
        following=_following(trace, length).astype(INDEX),
        needed=needed,
        continues=continues,
        cue_needed=np.stack([_in_any_cell(needed, ~own) for own in continues[:-1].T], axis=1),
        targets=targets.astype(INDEX),
        first_target=first_target.astype(INDEX),
        recalled_targets=(np.take_along_axis(needed, trace, axis=1) & is_event).sum(axis=1),
        prior=np.where(has_prior, trace, length[:, None]).astype(INDEX),
        learned_until=np.where(retrieves, steps, 0).astype(INDEX),
        unit=unit,
        is_new=np.stack(is_new, axis=1),
        unit_count=np.stack([layer.max(axis=1) for layer in units], axis=1).astype(INDEX),
        trace_count=(is_event & (trace == steps)).sum(axis=1),
    )


def _in_any_cell(needed: np.ndarray, starts_run: np.ndarray) -> np.ndarray:
    """(cells, steps) whether any cell of the same run needs each trace."""
    by_run = np.logical_or.reduceat(needed, np.flatnonzero(starts_run))
    return by_run[np.cumsum(starts_run) - 1]


def _targets(
    cells: Cells,
    sequences: Sequences,
    rules: Rules,
    trace: np.ndarray,
    needed: np.ndarray,
    is_event: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """`Plans.targets` and `Plans.first_target`.

    If a cell has one recall sequence, its events are put in the order of their recall. Then the
    traces that still matter after a recall are those that come later.
    """
    steps = trace.shape[1]
    is_in_order = np.diff(cells.spans).ravel() == 1
    recalled_traces_matter = rules.allow_repeated_recalls or rules.stopping == "support-ratio"
    if recalled_traces_matter or rules.pool_presentations or sequences.pool.shape[1] > 1:
        is_in_order[:] = False

    # Traces that are recalled come first, the other traces next, and padding last.
    rank = np.where(needed, 0, steps)
    lists = cells.spans[:, 0]
    entries = np.arange(sequences.pool.shape[2])
    cell, entry = np.nonzero(is_in_order[:, None] & (entries < sequences.recalls[lists, None]))
    recalled = sequences.pool[lists[cell], 0, entry]
    rank[cell, recalled] = entry
    rank_of_event = np.where(is_event, np.take_along_axis(rank, trace, axis=1), steps + 1)

    events_of_rank = np.zeros((len(trace), steps + 2), dtype=int)
    np.add.at(events_of_rank, (np.arange(len(trace))[:, None], rank_of_event), 1)
    first_target = np.zeros_like(trace)
    first_target[cell, recalled] = events_of_rank.cumsum(axis=1)[cell, entry]
    return np.argsort(rank_of_event, axis=1, kind="stable"), first_target


def _seen_before(units: np.ndarray) -> np.ndarray:
    """(cells, steps) whether an earlier step presented the same unit."""
    rows = np.arange(len(units))
    seen = np.zeros((len(units), units.max() + 1), dtype=bool)
    before = np.empty(units.shape, dtype=bool)
    for step, unit in enumerate(units.T):
        before[:, step] = seen[rows, unit]
        seen[rows, unit] = True
    return before


def _following(trace: np.ndarray, length: np.ndarray) -> np.ndarray:
    """(cells, steps) the next event of the same trace, or the list's length if there is none."""
    rows = np.arange(len(trace))
    upcoming = np.repeat(length[:, None], trace.shape[1], axis=1)
    following = np.empty_like(trace)
    for step in reversed(range(trace.shape[1])):
        following[:, step] = upcoming[rows, trace[:, step]]
        upcoming[rows, trace[:, step]] = step
    return following


def _needed(cells: Cells, sequences: Sequences, steps: int) -> np.ndarray:
    """(cells, steps) whether any of a cell's lists recalls each trace."""
    lists = np.arange(len(sequences.pool))
    recalled_entries = sequences.starts[lists, 0, sequences.recalls]
    row, entry = np.nonzero(np.arange(sequences.pool.shape[2]) < recalled_entries[:, None])
    cell_of_list = np.repeat(np.arange(len(cells.spans)), np.diff(cells.spans).ravel())
    needed = np.zeros((len(cells.spans), steps), dtype=bool)
    needed[cell_of_list[row], sequences.pool[row, 0, entry]] = True
    return needed
