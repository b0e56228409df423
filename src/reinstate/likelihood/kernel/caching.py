"""Compiling the kernel's entry points, and keeping the compiled code on disk."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import FunctionType
from typing import Any

from numba import njit

PACKAGE = Path(__file__).parents[2]
# The kernel's own files, and those that it takes constants from.
SOURCES = (
    "likelihood/kernel/**/*.py",
    "models/cmr/choice.py",
    "models/cmr/context.py",
    "models/cmr/stopping.py",
)


def entry_point(function: Callable[..., Any], label: str = "") -> Any:
    """The function as Numba compiles it, for Python to call from any thread.

    It is compiled again when any of the kernel's source files changes, and in every process if
    there is no folder that Numba can write to. Each label has its own files on disk.
    """
    # Numba watches only the function's own file, but it names its cache after the function.
    function = FunctionType(function.__code__, function.__globals__)
    function.__qualname__ += f"{label}_{_source_digest()}"
    compiled = njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    # Numba raises this when it finds no folder to write to.
    with suppress(RuntimeError):
        compiled.enable_caching()
    return compiled


def is_missing_from_disk(compiled: Any) -> bool:
    """Whether an entry point has a folder to be kept in, and is not there yet."""
    folder, name = compiled.stats.cache_path, compiled.py_func.__qualname__.split(".")[-1]
    return folder is not None and not any(Path(folder).glob(f"*.{name}-*.nbc"))


def _source_digest() -> str:
    """A short hash of the source files."""
    digest = hashlib.sha256()
    for path in source_files():
        digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


def source_files() -> list[Path]:
    """Every file that the kernel is compiled from."""
    return sorted(path for pattern in SOURCES for path in PACKAGE.glob(pattern))
