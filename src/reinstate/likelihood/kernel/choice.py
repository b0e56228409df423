"""The choice rules of `models/cmr/choice.py`, with their adjoints.

At event k the recalled item is entry k of the pool, and entries `first` to `size` are available.
"""

from typing import Any

from reinstate.likelihood.kernel.lanes import exp2, filled, if_below, log2, maximum
from reinstate.likelihood.kernel.layout import (
    LN2,
    MEAN_LOG,
    TARGET_LOG,
    TIES,
    TOP,
    TOTAL,
    Rules,
    Scratch,
    inlined,
)
from reinstate.models.cmr.choice import EPSILON, SOFTMAX_EPSILON


@inlined
def choose(rules: Rules, work: Scratch, tau: Any, k: int, first: int, size: int) -> Any:
    """The recalled item's share of the weights."""
    a, weights, logs, kept = work.seen[k], work.weight[k], work.logs, work.events[k]
    zero = filled(tau, 0)
    top = zero if rules.softmax else zero + rules.tiny
    for j in range(first, size):
        top = maximum(top, a[j])
    # Several short loops overlap in the processor far better than one long one.
    if rules.softmax:
        for j in range(k, size):
            logs[j] = (a[j] - top) * (1 / LN2)
        for j in range(k, size):
            weights[j] = exp2(tau * logs[j])
    else:
        scale = 1 / top
        for j in range(k, size):
            logs[j] = log2(a[j] * scale)
        for j in range(k, size):
            weights[j] = if_below(a[j], rules.tiny, 0, exp2(tau * logs[j]))
    unsupported, epsilon = _floors(rules, tau)
    total, mean_log, ties = zero + epsilon * (size - first), zero, zero
    for j in range(first, size):
        total += maximum(weights[j], unsupported)
        mean_log += weights[j] * logs[j]
        ties += if_below(a[j], top, 0, 1)
    kept[TOP], kept[TIES], kept[TOTAL] = top, ties, total
    kept[MEAN_LOG], kept[TARGET_LOG] = mean_log, logs[k]
    return (maximum(weights[k], unsupported) + epsilon) / total


@inlined
def unchoose(
    rules: Rules, work: Scratch, tau: Any, k: int, first: int, size: int, share: Any
) -> Any:
    """Add `share` times the gradient of −log(`choose`) to `d_seen`, and give the same for τ."""
    a, weights, d_a, kept = work.seen[k], work.weight[k], work.d_seen, work.events[k]
    unsupported, epsilon = _floors(rules, tau)
    d_total = share / kept[TOTAL]
    d_log_target = share * weights[k] / (maximum(weights[k], unsupported) + epsilon)
    # But for ε, the largest support would cancel. Ties share its gradient, as in JAX.
    powers, top, slope = kept[TOTAL] - epsilon * (size - first), kept[TOP], tau * d_total
    d_top = tau * (d_log_target - d_total * powers) / maximum(kept[TIES], 1)
    for j in range(first, size):
        d_a[j] += _through_log(rules, slope * weights[j] + if_below(a[j], top, 0, d_top), a[j])
    d_a[k] -= _through_log(rules, tau * d_log_target, a[k])
    return LN2 * (d_total * kept[MEAN_LOG] - d_log_target * kept[TARGET_LOG])


@inlined
def _floors(rules: Rules, tau: Any) -> Any:
    """The weight of a support of zero, and the ε that is added to every weight."""
    return if_below(filled(tau, 0), tau, 0, 1), SOFTMAX_EPSILON if rules.softmax else EPSILON


@inlined
def _through_log(rules: Rules, gradient: Any, support: Any) -> Any:
    """The power rule is a softmax of the supports' logs."""
    return gradient if rules.softmax else gradient / maximum(support, rules.tiny)
