"""Temporal context: a unit vector that drifts toward each input."""

import jax.numpy as jnp
from jax import Array, lax

# Keeps ρ and its gradient finite at β = 1 with an orthogonal input. It changes no value: the
# root's argument is otherwise at least 1e-16.
ROOT_GUARD = 1e-30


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
    retention = slack / (jnp.sqrt(slack + pull**2 + ROOT_GUARD) + pull)
    return retention * context + rate * unit_input


def direction(vectors: Array, *, otherwise: Array) -> Array:
    """Vectors along the last axis at unit length, with `otherwise` for those that are zero."""
    vectors = jnp.where((vectors == 0).all(axis=-1, keepdims=True), otherwise, vectors)
    return vectors * lax.rsqrt((vectors**2).sum(axis=-1, keepdims=True))
