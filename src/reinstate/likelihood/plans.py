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
) -> Plans:
    """Each cell's study phase.

    Args:
        sequences: of the lists in the cells' order.
        further_units: for each layer after the temporal one, (lists, length, units) one-hot.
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
    return Plans(
        length=length,
        spans=np.array(cells.spans, order="C"),
        trace=trace.astype(INDEX),
        following=_following(trace, length).astype(INDEX),
        needed=_needed(cells, sequences, len(steps)),
        prior=np.where(has_prior, trace, length[:, None]).astype(INDEX),
        learned_until=np.where(retrieves, steps, 0).astype(INDEX),
        unit=np.stack(units, axis=1).astype(INDEX),
        is_new=np.stack(is_new, axis=1),
        unit_count=np.stack([layer.max(axis=1) for layer in units], axis=1).astype(INDEX),
        trace_count=(is_event & (trace == steps)).sum(axis=1),
    )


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
