"""How the kernel's functions are compiled."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import njit

from reinstate.likelihood.kernel import caching

# Sums may be reordered, which lets their loops run in vector registers. NaN stays NaN.
LIBERTIES = {"contract", "reassoc", "nsz"}

# For functions that only other compiled functions call.
inner = njit(error_model="numpy", fastmath=LIBERTIES, no_cpython_wrapper=True)


def entry_point(function: Callable[..., Any]) -> Any:
    """The function compiled for Python to call, and kept on disk until this folder changes."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(path.read_bytes())
    function.__qualname__ += f"_{digest.hexdigest()[:12]}"
    return caching.entry_point(function)
