"""From the items' supports to their shares of the next recall."""

import math

import jax
import jax.numpy as jnp
from jax import Array

EPSILON = 2.0**-23
# Too small to change a softmax that fits, but no item becomes impossible by underflow.
SOFTMAX_EPSILON = 2.0**-60
# Supports that differ by less than this share are tied. Otherwise rounding would pick the winner.
TIED_WITHIN = 2.0**-46
# A presentation with a smaller share of what a word retrieves has none, in any precision.
LEAST_SHARE = 2.0**-60


def power_weights(supports: Array, available: Array, sensitivity: Array) -> Array:
    """(a / largest available a)^τ + ε for available items, and 0 for others.

    Args:
        supports: a, none negative. A support of zero weighs ε, or 1 + ε if τ = 0.
        available: which items can be recalled.
        sensitivity: τ.
    """
    supported = available & (supports > 0)
    top = _largest(supports, supported)
    # In logs, the gradient does not overflow when every support is tiny.
    logs = _log(jnp.where(supported, supports, 1)) - _log(jnp.where(top > 0, top, 1))
    below_top = jnp.where(supported, logs, 0)
    powers = jnp.where(supported, jnp.exp(sensitivity * below_top), sensitivity == 0)
    return jnp.where(available, powers + EPSILON, 0)


def _largest(supports: Array, among: Array) -> Array:
    """The largest of some supports, or 0 if there are none. Tied ones share its gradient."""
    fixed = jax.lax.stop_gradient(supports)
    top = jnp.where(among.any(), jnp.where(among, fixed, -jnp.inf).max(), 0)
    tied = among & (fixed >= top - TIED_WITHIN * jnp.abs(top))
    # This term is 0, and is there for its gradient.
    return top + jnp.where(tied, supports - fixed, 0).sum() / jnp.maximum(tied.sum(), 1)


@jax.custom_jvp
def _log(x: Array) -> Array:
    """Of positive numbers. In float64, correcting float32's log is faster than XLA's own."""
    if x.dtype != jnp.float64:
        return jnp.log(x)
    mantissa, exponent = jnp.frexp(x)
    rough = jnp.log(mantissa.astype(jnp.float32)).astype(x.dtype)
    error = mantissa * jnp.exp(-rough) - 1
    return exponent * math.log(2) + (rough + error * (1 - error / 2))


_log.defjvps(lambda tangent, _log_x, x: tangent / x)


def softmax_weights(supports: Array, available: Array, sensitivity: Array) -> Array:
    """exp(k·(a − largest available a)) + 2⁻⁶⁰ for available items, and 0 for others.

    Args:
        supports: a.
        available: which items can be recalled.
        sensitivity: k.
    """
    top = _largest(supports, available)
    powers = jnp.exp(sensitivity * jnp.where(available, supports - top, 0))
    return jnp.where(available, powers + SOFTMAX_EPSILON, 0)


CHOICE_RULES = {"power": power_weights, "softmax": softmax_weights}
