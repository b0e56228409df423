"""Running independent jobs, on this machine or on the workers of a Dask scheduler."""

import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

from reinstate.errors import ReinstateError
from reinstate.models.runtime import MOST_WORKERS, counting_workers, worker_counter, workers
from reinstate.runs.identity import versions
from reinstate.runs.journal import Journal, Piece
from reinstate.runs.progress import Progress, part_of
from reinstate.runs.scheduler import Scheduler, connect

# The key under which a job returns the subjects that it could not fit.
FAILURES = "failures"

Result = TypeVar("Result")
# A job is called with a function that it may report its progress to.
Job = Callable[[Progress], Result]


@dataclass(frozen=True)
class Runner:
    """Where jobs run, where their results are kept, and who is told of progress.

    How work is cut into jobs never depends on these, so neither do the results.
    """

    journal: Journal = field(default_factory=Journal)
    scheduler: Scheduler | None = None
    progress: Progress | None = None
    # The most jobs that run side by side on this machine.
    most_threads: int = MOST_WORKERS

    def part(self, name: str, start: float = 0, end: float = 1) -> "Runner":
        """The runner of a named part of the work, from one fraction of the whole to another."""
        progress = part_of(self.progress, start, end)
        return replace(self, journal=self.journal.within(name), progress=progress)

    def inner(self, name: str) -> Journal:
        """The journal for a job's own pieces. A worker elsewhere may not see this disk."""
        return Journal() if self.scheduler else self.journal.within(name)

    def report(self, fraction: float) -> None:
        """Tell `progress` what fraction of the work is done."""
        if self.progress:
            self.progress(fraction)

    def pieces(self, jobs: Mapping[str, Job[Piece]], *, serial_jobs: bool = False) -> list[Piece]:
        """Each job's result, in order. One that is in the journal is not computed again.

        One with the key `FAILURES` is not kept, so that a resumed run tries it again.
        """
        done, waiting = {}, {}
        for name, job in jobs.items():
            saved = self.journal.get(name)
            if saved is None:
                waiting[name] = job
            else:
                done[name] = saved
        rest = self.part("", start=len(done) / len(jobs))
        for name, piece in rest.results(waiting, serial_jobs=serial_jobs):
            if FAILURES not in piece:
                self.journal.put(name, piece)
            done[name] = piece
        return [done[name] for name in jobs]

    def results(
        self, jobs: Mapping[str, Job[Result]], *, serial_jobs: bool = False
    ) -> Iterator[tuple[str, Result]]:
        """Each job's name and result, as it ends.

        Args:
            serial_jobs: a job cannot use many cores by itself, so several run side by side.
        """
        fractions = dict.fromkeys(jobs, 0.0)

        def report(name: str, fraction: float) -> None:
            fractions[name] = fraction
            self.report(sum(fractions.values()) / len(jobs))

        if not jobs:
            return
        self.report(0)
        threads = min(len(jobs), workers(), self.most_threads)
        if self.scheduler:
            finished = _on_dask(jobs, self.scheduler)
        elif serial_jobs and threads > 1:
            finished = _on_threads(jobs, report, threads)
        else:
            finished = _one_by_one(jobs, report)
        for name, result in finished:
            yield name, result
            report(name, 1)


def _one_by_one(
    jobs: Mapping[str, Job[Result]], report: Callable[[str, float], None]
) -> Iterator[tuple[str, Result]]:
    """Each job's name and result, computed in turn in this thread."""
    for name, job in jobs.items():
        yield name, job(partial(report, name))


def _on_threads(
    jobs: Mapping[str, Job[Result]], report: Callable[[str, float], None], threads: int
) -> Iterator[tuple[str, Result]]:
    """Each job's name and result, from threads that share the cores equally.

    Once there are fewer jobs left than threads, those that are left get the idle cores.
    """
    abandoned = threading.Event()
    all_workers, unfinished = worker_counter(), set(jobs)

    def workers_each() -> int:
        return max(1, all_workers() // min(threads, len(unfinished)))

    def run(name: str) -> tuple[str, Result]:
        def progress(fraction: float) -> None:
            # Ctrl-C reaches the main thread alone.
            if abandoned.is_set():
                raise KeyboardInterrupt
            report(name, fraction)

        with counting_workers(workers_each):
            result = jobs[name](progress)
        unfinished.remove(name)
        return name, result

    pool = ThreadPoolExecutor(threads)
    try:
        futures = [pool.submit(run, name) for name in jobs]
        for future in as_completed(futures):
            yield future.result()
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)


def _on_dask(jobs: Mapping[str, Job[Result]], scheduler: Scheduler) -> Iterator[tuple[str, Result]]:
    """Each job's name and result, from the workers of a Dask scheduler."""
    with connect(scheduler) as client:
        import distributed

        names = {
            client.submit(_on_worker, job, versions(), pure=False): name
            for name, job in jobs.items()
        }
        try:
            for future in distributed.as_completed(list(names), loop=client.loop):
                yield names.pop(future), future.result()
        finally:
            # The caller's own client stays open, and would go on with an abandoned run's jobs.
            for future in names:
                future.release()


def _on_worker(job: Job[Result], expected: dict[str, Any]) -> Result:
    """The job's result, unless this worker has other versions than those expected."""
    if versions() != expected:
        raise ReinstateError(
            f"A worker has {versions()}, and this machine has {expected}. Install the same "
            "versions on both, so that their numbers agree."
        )
    return job(lambda _fraction: None)
