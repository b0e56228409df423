"""Compiling the loops of training by reward."""

from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import jax


def compiled(function: Callable[..., Any], static: tuple[str, ...] = ()) -> Callable[..., Any]:
    """The function under `jax.jit`, compiled once for each value of the `static` arguments."""
    options = {}
    # This release has an older code generator too, which takes a third less time to compile.
    if version("jaxlib").startswith("0.10."):
        options["xla_cpu_use_fusion_emitters"] = False
    return jax.jit(function, static_argnames=static, compiler_options=options)
