"""When recall ends."""

import math

import jax.numpy as jnp
from jax import Array

from reinstate.models.cmr.choice import EPSILON
from reinstate.models.cmr.numbers import Rules, after_recalls

# Added to both sums of the support ratio, which would otherwise be 0 / 0 where nothing has support.
SUPPORT_FLOOR = 1e-12


def least_stop_probability(rules: Rules, recall: dict[str, Array], recalls: Array) -> Array:
    """The part of P(stop) that is known after k recalls, whichever items those were.

    Under the positional rule that is all of it, θ_s·exp(θ_r·k), and under the other it is θ_0.
    """
    if rules.stopping == "support-ratio":
        return after_recalls(recall["stop_probability_floor"], recalls)
    scale = after_recalls(recall["stop_probability_scale"], recalls)
    growth = after_recalls(recall["stop_probability_growth"], recalls)
    # Far into a long list the exponential would overflow, long after the ceiling has taken over.
    exponent = jnp.minimum(growth * recalls, math.log(jnp.finfo(scale.dtype).max) / 2)
    stop = scale * jnp.exp(exponent)
    return jnp.maximum(stop, rules.floor) if rules.floor else stop


def support_ratio_stop(
    floor: Array, sensitivity: Array, supports: Array, recalled: Array, available: Array
) -> Array:
    """P(stop) = θ_0 + (1 − θ_0)·exp(−ε_d × available support / recalled support).

    Args:
        floor: θ_0, which is P(stop) before the first recall.
        sensitivity: ε_d.
        supports: each item's support.
        recalled: which items have been recalled.
        available: which items can still be recalled.
    """
    left = (supports * available).sum() + SUPPORT_FLOOR
    used = (supports * recalled).sum() + SUPPORT_FLOOR
    exhausted = jnp.exp(-sensitivity * left / used) * recalled.any()
    return floor + (1 - floor) * exhausted


def capped(stop: Array, available: Array) -> Array:
    """P(stop) at most 1 − εn, so that no available item is impossible, and 1 when n = 0."""
    ceiling = 1 - EPSILON * available.astype(stop.dtype)
    return jnp.where(available > 0, jnp.minimum(stop, ceiling), 1)
