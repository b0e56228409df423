"""How compiled model code is run: cached on disk, in equal batches, on all cores."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import TypeVar

import jax
import numpy as np
from platformdirs import user_cache_path

Item = TypeVar("Item")
Result = TypeVar("Result")

# The affinity mask is what a cluster's scheduler has granted; the CPU count is the whole node.
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

_pool = ThreadPoolExecutor(CORES, thread_name_prefix="reinstate")


def _keep_compiled_code() -> None:
    """Turn on JAX's disk cache, unless its folder cannot be written to."""
    folder = Path(os.environ.get("REINSTATE_CACHE_DIR") or user_cache_path("reinstate"))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # Permissions do not tell: the disk may be mounted read-only, or on a network.
        TemporaryFile(dir=folder).close()
    except OSError:
        return
    jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.05)


if jax.config.values["jax_compilation_cache_dir"] is None:
    _keep_compiled_code()
# Our own threads fill the cores, so handing each call on to another thread only adds waiting.
jax.config.update("jax_cpu_enable_async_dispatch", False)


@contextmanager
def precision(double: bool) -> Iterator[None]:
    """JAX in float64 or float32, for this thread and this block alone."""
    # Without the second, a GPU would round products to ten bits.
    with jax.enable_x64(double), jax.default_matmul_precision("highest"):
        yield


def in_parallel(
    function: Callable[[Item], Result], items: Sequence[Item], *, precise: bool = True
) -> list[Result]:
    """Map over items on all cores, with JAX in float64 if `precise` and float32 otherwise."""

    def run(item: Item) -> Result:
        with precision(precise):
            return function(item)

    # A lone task runs here, where there is no hand-over to wait for and Ctrl-C reaches it.
    return list((map if len(items) == 1 else _pool.map)(run, items))


def batches(count: int, size: int, *, spread: bool = True) -> list[np.ndarray]:
    """The numbers below `count` in even parts of at most `size`, `spread` evenly over cores."""
    parts = -(-count // size)
    if spread and 2 * count > size:
        parts = min(count, -(-parts // CORES) * CORES)
    return np.array_split(np.arange(count), parts)
