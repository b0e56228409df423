"""One recall sequence, forward and backward."""

from typing import Any

import numpy as np

from reinstate.likelihood.kernel.choice import choose, unchoose
from reinstate.likelihood.kernel.lanes import filled, if_below, log2, maximum, sqrt
from reinstate.likelihood.kernel.layout import (
    CHOICE,
    CONTEXT,
    ONE,
    RHO,
    ROOT,
    STOP,
    ZERO,
    Rules,
    Scratch,
    Tables,
    at,
    inlined,
)
from reinstate.likelihood.kernel.meaning import adjust, cue, unadjust, uncue
from reinstate.likelihood.kernel.stopping import stop, unstop
from reinstate.models.cmr.context import ROOT_FLOOR


@inlined
def forward(
    rules: Rules,
    unit: Tables,
    work: Scratch,
    similarity: Any,
    pool: Any,
    scored: Any,
    recalled: int,
) -> Any:
    """log₂ of the sequence's probability."""
    supports, overlaps, a, d, events = work.supports, work.overlaps, work.a, work.d, work.events
    log_p = filled(unit.stop[0], 0)
    start, size = np.uint64(supports.shape[0] - 1), np.uint64(len(pool))
    count = np.uint64(recalled)
    for j in range(size):
        a[0, j] = supports[start, pool[j]]
    for j in range(count):
        d[0, j] = overlaps[start, pool[j]]
    if rules.adjusted:
        cue(rules, unit, work, similarity, pool, ZERO, ZERO, log_p, log_p)
        adjust(rules, unit, work, ZERO, ZERO, size)

    for k in range(count):
        after, item = k + ONE, pool[k]
        beta, tau = unit.drift[at(unit.drift, after)], unit.sensitivity[at(unit.sensitivity, k)]
        if scored[k]:
            events[k, STOP] = stop(rules, unit, work, k, size)
            events[k, CHOICE] = choose(rules, work, tau, k, count if rules.repeats else k, size)
            log_p += log2((1 - events[k, STOP]) * events[k, CHOICE] + rules.lb)
        pull, slack = beta * d[k, k], (1 - beta) * (1 + beta)
        root = sqrt(maximum(slack + pull * pull, ROOT_FLOOR))
        rho = slack / (root + pull)
        events[k, RHO], events[k, ROOT] = rho, root
        first = _first_followed(rules, after)
        for j in range(first, size):
            a[after, j] = rho * a[k, j] + beta * supports[item, pool[j]]
        for j in range(after, count):
            d[after, j] = rho * d[k, j] + beta * overlaps[item, pool[j]]
        if rules.adjusted:
            cue(rules, unit, work, similarity, pool, after, first, rho, beta)
            adjust(rules, unit, work, after, first, size)

    if scored[count]:
        events[count, STOP] = stop(rules, unit, work, count, size)
        p = events[count, STOP] + rules.lb
        log_p += if_below(p, rules.tiny, -np.inf, log2(p))
    return log_p


@inlined
def backward(
    rules: Rules,
    unit: Tables,
    d_unit: Tables,
    work: Scratch,
    similarity: Any,
    pool: Any,
    scored: Any,
    recalled: int,
    share: Any,
) -> None:
    """Add `share` times the gradient of the sequence that `forward` has just scored."""
    a, d, d_a, d_d, events = work.a, work.d, work.d_a, work.d_d, work.events
    zero = filled(share, 0)
    start, size = np.uint64(work.supports.shape[0] - 1), np.uint64(len(pool))
    count = np.uint64(recalled)
    for j in range(size):
        d_a[j] = d_d[j] = work.d_m[j] = work.d_seen[j] = zero
    if scored[count]:
        unstop(
            rules, unit, d_unit, work, count, size, zero - share / (events[count, STOP] + rules.lb)
        )

    for number in range(count, 0, -1):
        k, after = np.uint64(number - 1), np.uint64(number)
        beta, tau = unit.drift[at(unit.drift, after)], unit.sensitivity[at(unit.sensitivity, k)]
        item, rho, root = pool[k], events[k, RHO], events[k, ROOT]
        first, d_rho, d_beta = _first_followed(rules, after), zero, zero
        if rules.adjusted:
            unadjust(rules, unit, d_unit, work, after, first, size)
        if rules.cue == CONTEXT:
            d_rho, d_beta = uncue(unit, d_unit, work, similarity, pool, after, first, rho, beta)
        for j in range(first, size):
            d_rho += d_a[j] * a[k, j]
            d_beta += d_a[j] * work.supports[item, pool[j]]
            work.d_supports[item, pool[j]] += beta * d_a[j]
            d_a[j] *= rho
        for j in range(after, count):
            d_rho += d_d[j] * d[k, j]
            d_beta += d_d[j] * work.overlaps[item, pool[j]]
            work.d_overlaps[item, pool[j]] += beta * d_d[j]
            d_d[j] *= rho
        ratio = rho / root
        d_d[k] -= d_rho * ratio * beta
        d_beta -= d_rho * (ratio * d[k, k] + beta * (2 - ratio) / (root + beta * d[k, k]))
        d_unit.drift[at(unit.drift, after)] += d_beta

        if scored[k]:
            going = 1 - events[k, STOP]
            p = going * events[k, CHOICE]
            unbounded = share * p / (p + rules.lb)
            unstop(rules, unit, d_unit, work, k, size, unbounded / going)
            d_tau = unchoose(rules, work, tau, k, count if rules.repeats else k, size, unbounded)
            d_unit.sensitivity[at(unit.sensitivity, k)] += d_tau

    if rules.adjusted:
        unadjust(rules, unit, d_unit, work, ZERO, ZERO, size)
    if rules.cue == CONTEXT:
        uncue(unit, d_unit, work, similarity, pool, ZERO, ZERO, zero, zero + 1)
    for j in range(size):
        work.d_supports[start, pool[j]] += d_a[j]
    for j in range(count):
        work.d_overlaps[start, pool[j]] += d_d[j]


@inlined
def _first_followed(rules: Rules, recalled: Any) -> Any:
    """Recalled items' supports are dropped, unless the stop rule needs them."""
    return ZERO if rules.support_ratio else recalled
