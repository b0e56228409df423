"""The life of a run that has a folder: open it if it has finished, or else resume it and save."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Generic, TypeVar

from reinstate.data.files import PathLike
from reinstate.data.read import log
from reinstate.data.run_file import Record
from reinstate.runs.folder import Claim, Folder, Result
from reinstate.runs.identity import versions
from reinstate.runs.jobs import Runner
from reinstate.runs.journal import Journal
from reinstate.runs.progress import Progress

AnyResult = TypeVar("AnyResult", bound=Result)


@dataclass(frozen=True)
class Work(Generic[AnyResult]):
    """A run that is yet to be done.

    Attributes:
        kind: the kind of folder that it is saved in.
        run: what was asked for. Two runs are the same if this is.
        compute: does whatever the journal does not have yet, and reports its progress.
        load: opens the result from a folder in which it has finished.
    """

    kind: Folder
    run: Record
    compute: Callable[[Journal, Progress | None], AnyResult]
    load: Callable[[Path], AnyResult]


def carry_out(
    work: Work[AnyResult], out: PathLike | None, overwrite: bool, progress: Progress | None
) -> AnyResult:
    """The work's result: opened if the folder `out` has it, else computed and saved there."""
    if out is None:
        return work.compute(Journal(), progress)
    with work.kind.claim(out, work.run, overwrite=overwrite) as claim:
        if claim.finished and not overwrite:
            return _open(work, claim)
        result = work.compute(claim.journal, progress)
        claim.write(result.outcome, result.files())
    return result


def carry_out_each(
    works: Mapping[str, Work[AnyResult]],
    parent: Path,
    overwrite: bool,
    runner: Runner,
    *,
    serial_jobs: bool = False,
) -> dict[str, AnyResult]:
    """The results of several runs, each in a folder of its name. Finished ones are never redone."""
    with ExitStack() as stack:
        results = {}
        claims = {}
        jobs = {}
        for name, work in works.items():
            claim = stack.enter_context(
                work.kind.claim(parent / name, work.run, overwrite=overwrite)
            )
            if claim.finished:
                results[name] = _open(work, claim)
            else:
                # A worker elsewhere cannot be assumed to see this disk, so it keeps no journal.
                journal = Journal() if runner.scheduler else claim.journal
                claims[name] = claim
                jobs[name] = partial(work.compute, journal)
        for name, result in runner.results(jobs, serial_jobs=serial_jobs):
            claims[name].write(result.outcome, result.files())
            results[name] = works[name].load(parent / name)
    return {name: results[name] for name in works}


def _open(work: Work[AnyResult], claim: Claim) -> AnyResult:
    """The result in a finished folder. A warning is logged if another release saved it."""
    result = work.load(claim.folder)
    release = result.outcome["versions"]["reinstate"]
    if release != versions()["reinstate"]:
        log.warning("%s was opened as reinstate %s saved it.", claim.folder, release)
    return result
