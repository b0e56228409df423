"""When recall ends."""

import math

import jax.numpy as jnp
from jax import Array

from reinstate.models.cmr.choice import EPSILON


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
    ceiling = 1 - EPSILON * available.astype(scale.dtype)
    return jnp.where(available > 0, jnp.minimum(scale * jnp.exp(exponent), ceiling), 1)
