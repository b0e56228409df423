"""The choice rules of `models/cmr/choice.py`, with their adjoints.

At event k the pool's entries `low` to `high` are the traces of the item that is recalled, and the
entries `first` to `size` are available.
"""

from typing import Any, NamedTuple

from reinstate.likelihood.kernel.lanes import exp2, filled, if_below, log2, maximum
from reinstate.likelihood.kernel.layout import (
    CHOSEN,
    LEAST_TIED,
    LN2,
    MEAN_LOG,
    TIES,
    TOTAL,
    Options,
    Scratch,
    inlined,
)
from reinstate.models.cmr.choice import EPSILON, SOFTMAX_EPSILON, TIED_WITHIN


class Event(NamedTuple):
    """A recall, as the module describes it."""

    k: Any
    low: Any
    high: Any
    first: Any
    size: Any


@inlined
def choose(options: Options, work: Scratch, tau: Any, event: Event) -> Any:
    """The recalled item's share of the weights."""
    k, low, high, first, size = event
    a, powers, logs, kept = work.seen[k], work.powers[k], work.logs[k], work.events[k]
    zero = filled(tau, 0)
    top = a[first] if options.softmax else zero + options.tiny
    for j in range(first, size):
        top = maximum(top, a[j])
    # Several short loops overlap in the processor far better than one long one.
    if options.softmax:
        for j in range(low, size):
            logs[j] = (a[j] - top) * (1 / LN2)
        for j in range(low, size):
            powers[j] = exp2(tau * logs[j])
    else:
        scale = 1 / top
        for j in range(low, size):
            logs[j] = log2(a[j] * scale)
        for j in range(low, size):
            powers[j] = if_below(a[j], options.tiny, 0, exp2(tau * logs[j]))
    unsupported, epsilon = _floors(options, tau)
    least_tied = top - TIED_WITHIN * maximum(top, 0 - top)
    total, mean_log, ties = zero + epsilon * (size - first), zero, zero
    for j in range(first, size):
        total += maximum(powers[j], unsupported)
        mean_log += powers[j] * logs[j]
        ties += if_below(a[j], least_tied, 0, 1)
    chosen = zero
    for j in range(low, high):
        chosen += weight(options, tau, powers[j])
    kept[LEAST_TIED], kept[TIES] = least_tied, ties
    kept[TOTAL], kept[MEAN_LOG], kept[CHOSEN] = total, mean_log, chosen
    return chosen / total


@inlined
def unchoose(options: Options, work: Scratch, tau: Any, event: Event, share: Any) -> Any:
    """Add `share` times the gradient of −log(`choose`) to `d_seen`. Returns the same for τ.

    If the item has several traces, the gradients of their weights in `d_shares` are passed on too.
    """
    k, low, high, first, size = event
    a, powers, logs, kept = work.seen[k], work.powers[k], work.logs[k], work.events[k]
    d_a = work.d_seen
    _, epsilon = _floors(options, tau)
    d_total, d_chosen = share / kept[TOTAL], 0 - share / kept[CHOSEN]
    # The sums over all traces of the gradients of log(power), alone and times log(support).
    d_logs, d_tau = d_total * (kept[TOTAL] - epsilon * (size - first)), d_total * kept[MEAN_LOG]
    for j in range(low, high):
        d_log = powers[j] * (d_chosen + work.d_shares[j] if high - low > 1 else d_chosen)
        d_a[j] += _through_log(options, tau * d_log, a[j])
        d_logs += d_log
        d_tau += d_log * logs[j]
    # But for ε, the largest support would cancel. Ties share its gradient, as in JAX.
    least_tied, slope = kept[LEAST_TIED], tau * d_total
    d_top = 0 - tau * d_logs / maximum(kept[TIES], 1)
    for j in range(first, size):
        d_log = slope * powers[j] + if_below(a[j], least_tied, 0, d_top)
        d_a[j] += _through_log(options, d_log, a[j])
    return LN2 * d_tau


@inlined
def weight(options: Options, tau: Any, power: Any) -> Any:
    """A trace's weight w, from the power or exponential of its support."""
    unsupported, epsilon = _floors(options, tau)
    return maximum(power, unsupported) + epsilon


@inlined
def _floors(options: Options, tau: Any) -> Any:
    """The power of a support of zero, and the ε that is added to every weight."""
    return if_below(filled(tau, 0), tau, 0, 1), SOFTMAX_EPSILON if options.softmax else EPSILON


@inlined
def _through_log(options: Options, gradient: Any, support: Any) -> Any:
    """The power rule is a softmax of the supports' logs."""
    return gradient if options.softmax else gradient / maximum(support, options.tiny)
