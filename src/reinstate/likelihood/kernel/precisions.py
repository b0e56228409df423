"""The kernel in float32 and in float64, which a fit's first run compiles side by side."""

import subprocess
import sys
from typing import Any

import numpy as np

from reinstate.likelihood.kernel.caching import entry_point, is_missing_from_disk
from reinstate.likelihood.kernel.units import score_units

SINGLE = entry_point(score_units, "_float32")
DOUBLE = entry_point(score_units, "_float64")
# Any likelihood in float64 leaves the compiled kernel on disk.
USE_DOUBLE = """
import numpy, reinstate
data = reinstate.read(numpy.ones((1, 1), int), length=2, subjects=1)
reinstate.Objective(reinstate.CMR(), data)(numpy.full(11, 0.1))
"""

_compiler_of_double: subprocess.Popen | None = None


def compile_double_elsewhere() -> None:
    """Have another process compile float64, if both precisions are still to be compiled.

    A fit needs float32 first and float64 later, and Numba compiles on one thread only. Should that
    process fail, this one compiles both.
    """
    global _compiler_of_double
    if _compiler_of_double is None and all(map(is_missing_from_disk, (SINGLE, DOUBLE))):
        # -P keeps files in the user's folder from being imported in place of libraries.
        _compiler_of_double = subprocess.Popen(
            [sys.executable, "-P", "-c", USE_DOUBLE],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )


def compiled_kernel(dtype: np.dtype) -> Any:
    """`score_units` for numbers of this type."""
    if dtype == np.float32:
        return SINGLE
    if _compiler_of_double:
        _compiler_of_double.wait()
    return DOUBLE
