"""Temporal context: a unit vector that drifts toward each input."""

import jax.numpy as jnp
from jax import Array, lax

# At β = 1 with an orthogonal input, ρ has an infinite slope. This floor under the root's argument
# makes it finite, and changes no value: below β = 1 the argument is larger, and at 1, ρ is 0.
ROOT_FLOOR = 1e-16


def drift(context: Array, unit_input: Array, rate: Array) -> Array:
    """c ← ρc + βu, with ρ = √(1 + β²(d² − 1)) − βd and d = c·u, so that c keeps unit length.

    Args:
        context: c.
        unit_input: u, of unit length, with d ≥ 0.
        rate: β.
    """
    pull = rate * (context * unit_input).sum()
    slack = (1 - rate) * (1 + rate)
    # The same ρ without the subtraction, which cancels to rounding noise as β nears 1.
    retention = slack / (jnp.sqrt(jnp.maximum(slack + pull**2, ROOT_FLOOR)) + pull)
    return retention * context + rate * unit_input


def direction(vectors: Array) -> Array:
    """Vectors along the last axis, at unit length."""
    return vectors * lax.rsqrt((vectors**2).sum(axis=-1, keepdims=True))


def retention(rate: Array, amount: Array | float) -> Array:
    """(1 − β²)^(x/2): the share of context that outlasts x drifts toward units it has never had."""
    # Short of 1, so that no distraction at all retains everything, whatever the rate.
    squared = jnp.minimum(rate**2, 1 - jnp.finfo(rate.dtype).eps)
    return jnp.exp(amount * jnp.log1p(-squared) / 2)


def disrupt(context: Array, fresh_unit: Array, retained: Array) -> Array:
    """c ← ρc + √(1 − ρ²)·f, for a share ρ retained and a unit f that context has never had."""
    lost = (1 - retained) * (1 + retained)
    # The inner `where` keeps the root's infinite slope at 0 out of the gradient.
    rate = jnp.where(lost > 0, jnp.sqrt(jnp.where(lost > 0, lost, 1)), 0)
    return retained * context + rate * fresh_unit
