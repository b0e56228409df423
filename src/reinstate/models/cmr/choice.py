"""From the items' supports to their shares of the next recall."""

import jax.numpy as jnp
from jax import Array

EPSILON = 2.0**-23


def power_weights(supports: Array, available: Array, sensitivity: Array) -> Array:
    """(a / largest available a)^τ + ε for available items, and 0 for others.

    Args:
        supports: a, none negative. A support of zero weighs ε, or 1 + ε if τ = 0.
        available: which items can be recalled.
        sensitivity: τ.
    """
    supported = available & (supports > 0)
    # In logs, the gradient does not overflow when every support is tiny.
    top = jnp.where(supported, supports, 0).max()
    logs = jnp.log(jnp.where(supported, supports, 1)) - jnp.log(jnp.where(top > 0, top, 1))
    below_top = jnp.where(supported, logs, 0)
    powers = jnp.where(supported, jnp.exp(sensitivity * below_top), sensitivity == 0)
    return jnp.where(available, powers + EPSILON, 0)
