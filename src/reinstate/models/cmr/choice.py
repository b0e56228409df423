"""From the items' supports to their shares of the next recall."""

import jax.numpy as jnp
from jax import Array

EPSILON = 2.0**-23
# Too small to change a softmax that fits, but no item becomes impossible by underflow.
SOFTMAX_EPSILON = 2.0**-60


def power_weights(supports: Array, available: Array, sensitivity: Array) -> Array:
    """(a / largest available a)^τ + ε for available items, and 0 for others.

    Args:
        supports: a, none negative. A support of zero weighs ε, or 1 + ε if τ = 0.
        available: which items can be recalled.
        sensitivity: τ.
    """
    supported = available & (supports > 0)
    top = jnp.where(supported, supports, 0).max()
    # In logs, the gradient does not overflow when every support is tiny.
    logs = jnp.log(jnp.where(supported, supports, 1)) - jnp.log(jnp.where(top > 0, top, 1))
    below_top = jnp.where(supported, logs, 0)
    powers = jnp.where(supported, jnp.exp(sensitivity * below_top), sensitivity == 0)
    return jnp.where(available, powers + EPSILON, 0)


def softmax_weights(supports: Array, available: Array, sensitivity: Array) -> Array:
    """exp(k·(a − largest available a)) + 2⁻⁶⁰ for available items, and 0 for others.

    Args:
        supports: a, none negative.
        available: which items can be recalled.
        sensitivity: k.
    """
    top = jnp.where(available, supports, 0).max()
    powers = jnp.exp(sensitivity * jnp.where(available, supports - top, 0))
    return jnp.where(available, powers + SOFTMAX_EPSILON, 0)


CHOICE_RULES = {"power": power_weights, "softmax": softmax_weights}
