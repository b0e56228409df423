"""When recall ends."""

import math

import jax.numpy as jnp
from jax import Array

from reinstate.models.cmr.choice import EPSILON

# Added to both sums of the support ratio, which would otherwise be 0 / 0 where nothing has support.
SUPPORT_FLOOR = 1e-12


def positional_stop(scale: Array, growth: Array, recalled: Array, available: Array) -> Array:
    """P(stop) = min(θ_s·exp(θ_r·k), 1 − εn), and 1 when n = 0.

    Args:
        scale: θ_s.
        growth: θ_r.
        recalled: k, the number of recalls so far.
        available: n, the number of items that can still be recalled.
    """
    # Far into a long list the exponential would overflow, long after the ceiling has taken over.
    exponent = jnp.minimum(growth * recalled, math.log(jnp.finfo(scale.dtype).max) / 2)
    return capped(scale * jnp.exp(exponent), available)


def support_ratio_stop(
    floor: Array, sensitivity: Array, supports: Array, recalled: Array, available: Array
) -> Array:
    """P(stop) = θ_0 + (1 − θ_0)·exp(−ε_d × available support / recalled support), capped alike.

    Args:
        floor: θ_0, which is P(stop) before the first recall.
        sensitivity: ε_d.
        supports: each item's support.
        recalled: which items have been recalled.
        available: which items can still be recalled.
    """
    left, used = ((supports * which).sum() + SUPPORT_FLOOR for which in (available, recalled))
    exhausted = jnp.exp(-sensitivity * left / used) * recalled.any()
    return capped(floor + (1 - floor) * exhausted, available.sum())


def capped(stop: Array, available: Array) -> Array:
    """At most 1 − εn, so that none of the n available items is impossible, and 1 when n = 0."""
    ceiling = 1 - EPSILON * available.astype(stop.dtype)
    return jnp.where(available > 0, jnp.minimum(stop, ceiling), 1)
