"""One recall sequence, forward and backward."""

from typing import Any

import numpy as np

from reinstate.likelihood.kernel.choice import choose, unchoose
from reinstate.likelihood.kernel.lanes import filled, if_below, log2, maximum, sqrt
from reinstate.likelihood.kernel.layout import (
    CHOICE,
    DRIFT,
    RHO,
    ROOT,
    SENSITIVITY,
    STOP,
    Rules,
    Scratch,
    Tables,
    inlined,
)
from reinstate.likelihood.kernel.stopping import stop, unstop
from reinstate.models.cmr.context import ROOT_FLOOR


@inlined
def forward(
    rules: Rules, unit: Tables, work: Scratch, pool: Any, scored: Any, recalled: int
) -> Any:
    """log₂ of the sequence's probability."""
    supports, overlaps, a, d, events = work.supports, work.overlaps, work.a, work.d, work.events
    beta, tau = unit.rates[DRIFT], unit.rates[SENSITIVITY]
    slack = (1 - beta) * (1 + beta)
    # Unsigned indices spare the check for a negative one.
    start, size = np.uint64(supports.shape[0] - 1), np.uint64(len(pool))
    count, one = np.uint64(recalled), np.uint64(1)
    for j in range(size):
        a[0, j] = supports[start, pool[j]]
    for j in range(count):
        d[0, j] = overlaps[start, pool[j]]

    log_p = filled(beta, 0)
    for k in range(count):
        if scored[k]:
            events[k, STOP] = stop(rules, unit, work, k, size)
            events[k, CHOICE] = choose(rules, work, tau, k, count if rules.repeats else k, size)
            log_p += log2((1 - events[k, STOP]) * events[k, CHOICE] + rules.lb)
        pull = beta * d[k, k]
        root = sqrt(maximum(slack + pull * pull, ROOT_FLOOR))
        rho = slack / (root + pull)
        events[k, RHO], events[k, ROOT] = rho, root
        after, item = k + one, pool[k]
        for j in range(_first_followed(rules, after), size):
            a[after, j] = rho * a[k, j] + beta * supports[item, pool[j]]
        for j in range(after, count):
            d[after, j] = rho * d[k, j] + beta * overlaps[item, pool[j]]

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
    pool: Any,
    scored: Any,
    recalled: int,
    share: Any,
) -> None:
    """Add `share` times the gradient of the sequence that `forward` has just scored."""
    a, d, d_a, d_d, events = work.a, work.d, work.d_a, work.d_d, work.events
    beta, tau = unit.rates[DRIFT], unit.rates[SENSITIVITY]
    zero = filled(beta, 0)
    start, size = np.uint64(work.supports.shape[0] - 1), np.uint64(len(pool))
    count, one = np.uint64(recalled), np.uint64(1)
    for j in range(size):
        d_a[j] = d_d[j] = zero
    d_beta, d_tau = zero, zero
    if scored[count]:
        unstop(
            rules, unit, d_unit, work, count, size, zero - share / (events[count, STOP] + rules.lb)
        )

    for after in range(count, 0, -1):
        k = np.uint64(after - 1)
        item, rho, root = pool[k], events[k, RHO], events[k, ROOT]
        d_rho = zero
        for j in range(_first_followed(rules, k + one), size):
            d_rho += d_a[j] * a[k, j]
            d_beta += d_a[j] * work.supports[item, pool[j]]
            work.d_supports[item, pool[j]] += beta * d_a[j]
            d_a[j] *= rho
        for j in range(k + one, count):
            d_rho += d_d[j] * d[k, j]
            d_beta += d_d[j] * work.overlaps[item, pool[j]]
            work.d_overlaps[item, pool[j]] += beta * d_d[j]
            d_d[j] *= rho
        ratio = rho / root
        d_d[k] -= d_rho * ratio * beta
        d_beta -= d_rho * (ratio * d[k, k] + beta * (2 - ratio) / (root + beta * d[k, k]))

        if scored[k]:
            going = 1 - events[k, STOP]
            p = going * events[k, CHOICE]
            unbounded = share * p / (p + rules.lb)
            unstop(rules, unit, d_unit, work, k, size, unbounded / going)
            d_tau += unchoose(rules, work, tau, k, count if rules.repeats else k, size, unbounded)

    for j in range(size):
        work.d_supports[start, pool[j]] += d_a[j]
    for j in range(count):
        work.d_overlaps[start, pool[j]] += d_d[j]
    d_unit.rates[DRIFT] += d_beta
    d_unit.rates[SENSITIVITY] += d_tau


@inlined
def _first_followed(rules: Rules, recalled: Any) -> Any:
    """Recalled items' supports are dropped, unless the stop rule needs them."""
    return np.uint64(0) if rules.support_ratio else recalled
