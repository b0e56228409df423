"""How compiled model code is run: cached on disk, in equal batches, on all cores."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from tempfile import TemporaryFile
from typing import TypeVar

import jax
import numpy as np
from platformdirs import user_cache_path

from reinstate.errors import require_at_least

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_WORKERS = 512

# A function, because a job's share of the cores grows as the jobs beside it end.
_workers: ContextVar[Callable[[], int] | None] = ContextVar("workers", default=None)
# It starts a thread only when none is idle.
_pool = ThreadPoolExecutor(MOST_WORKERS, thread_name_prefix="reinstate")


def workers() -> int:
    """How many cores the work at hand may use now."""
    return worker_counter()()


def worker_counter() -> Callable[[], int]:
    """A function that gives this thread's `workers()`, whichever thread calls it."""
    return _workers.get() or _available_cores


def _available_cores() -> int:
    # The affinity mask is what a cluster's scheduler has granted. The CPU count is the whole node.
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextmanager
def using_workers(count: int | None) -> Iterator[None]:
    """Use this many cores, in this thread and this block. None changes nothing."""
    if count is not None:
        require_at_least(1, workers=count)
    counter = worker_counter() if count is None else lambda: min(int(count), MOST_WORKERS)
    with counting_workers(counter):
        yield


@contextmanager
def counting_workers(counter: Callable[[], int]) -> Iterator[None]:
    """Use as many cores as the function says at the time, in this thread and this block."""
    token = _workers.set(counter)
    try:
        yield
    finally:
        _workers.reset(token)


@contextmanager
def precision(double: bool) -> Iterator[None]:
    """JAX in float64 or float32, for this thread and this block alone."""
    _keep_compiled_code()
    # Without the second, a GPU would round products to ten bits.
    with jax.enable_x64(double), jax.default_matmul_precision("highest"):
        yield


@cache
def _keep_compiled_code() -> None:
    """Turn on JAX's disk cache when a model first runs, unless the user has set one up."""
    if jax.config.values["jax_compilation_cache_dir"] is not None:
        return
    folder = Path(os.environ.get("REINSTATE_CACHE_DIR") or user_cache_path("reinstate"))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # Permissions do not tell: the disk may be mounted read-only, or on a network.
        TemporaryFile(dir=folder).close()
    except OSError:
        return
    jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.02)


def in_parallel(
    function: Callable[[Item], Result], items: Sequence[Item], *, precise: bool = True
) -> list[Result]:
    """The function of each item, on all cores, with JAX in float64 if `precise`, else float32."""
    results: dict[int, Result] = {}
    waiting = list(reversed(range(len(items))))

    def work() -> None:
        with precision(precise):
            try:
                while (index := _take(waiting)) is not None:
                    results[index] = function(items[index])
            finally:
                # After an error or Ctrl-C, the other threads start nothing new.
                waiting.clear()

    # This thread works too, so a lone item has no hand-over to wait for.
    helpers = [_pool.submit(work) for _ in range(min(workers(), len(items)) - 1)]
    try:
        work()
    finally:
        wait(helpers)
    for helper in helpers:
        helper.result()
    return [results[index] for index in range(len(items))]


def _take(waiting: list[int]) -> int | None:
    """The last of a list that several threads take from, or None once it is empty."""
    try:
        return waiting.pop()
    except IndexError:
        return None


def batches(count: int, size: int, *, spread: bool = True) -> list[np.ndarray]:
    """The numbers below `count`, in even parts of at most `size`.

    Args:
        spread: make as many more parts as it takes to give each core the same number.
    """
    parts = math.ceil(count / size)
    if spread:
        cores = workers()
        parts = min(count, math.ceil(parts / cores) * cores)
    return np.array_split(np.arange(count), parts)
