"""A run's folder: plain files beside a versioned `run.json` that says what they are."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from reinstate.data.files import PathLike, write_file
from reinstate.data.run_file import (
    RUN,
    Record,
    checksum,
    damaged,
    read_run_file,
    require_whole,
    run_file_text,
)
from reinstate.errors import StorageError
from reinstate.models.saved import upgrade_models
from reinstate.runs.identity import versions
from reinstate.runs.journal import UNFINISHED, Journal
from reinstate.runs.lock import locked
from reinstate.runs.signature import is_our_report

REPORT = "report.html"
# These are drawn from the results. They are not needed to open a run, and users may retouch them.
PICTURES = (".html", ".png", ".pdf")
# The same numbers may be stored as different bytes in these, so they are always written anew.
BINARY = (".nc", ".safetensors")
REMEDY = "Name another folder, or replace it with --overwrite (overwrite=True in Python)."

Files = Mapping[str, str | bytes]


class Result(Protocol):
    """The result of a run, as far as its folder needs to know it."""

    @property
    def run(self) -> Record:
        """What was asked for. Two runs are the same if this is."""

    @property
    def outcome(self) -> Record:
        """What `run.json` records of how the run went, such as versions and cautions."""

    def files(self) -> Files:
        """The content of each file, by its name."""


@dataclass(frozen=True)
class Folder:
    """One kind of folder.

    Attributes:
        format: its name in `run.json`.
        files: what a run of this kind may write, besides `run.json`.
        entries: what its `run` and `outcome` always have.
        files_of_version_1: which of them a run wrote, from a `run.json` that does not list them.
            By default, all of them.
        reports: what commands draw from the results and add afterwards.
    """

    format: str
    files: tuple[str, ...]
    entries: tuple[str, ...]
    files_of_version_1: Callable[[Record, Path], list[str]] | None = None
    reports: tuple[str, ...] = (REPORT,)

    @property
    def all_files(self) -> tuple[str, ...]:
        """Every name that a run of this kind may write to."""
        return (RUN, *self.files, *self.reports)

    def read(self, folder: Path) -> Record:
        """The contents of `run.json`, as the present version has them."""
        record = read_run_file(folder, self.format)
        upgrade_models(record, folder)
        if record["format_version"] == 1:
            names = list(self.files)
            if self.files_of_version_1 is not None:
                names = self.files_of_version_1(record, folder)
            # Version 1 had no checksums.
            record["files"] = dict.fromkeys(names, None)
        return record

    def open(self, folder: Path) -> Record:
        """The contents of `run.json`, after a check that it and the run's files are whole."""
        record = self.read(folder)
        entries = record["run"] | record["outcome"]
        for entry in self.entries:
            if entries.get(entry) is None:
                raise damaged(folder / RUN, f"it has lost its entry {entry!r}")
        for name in self.files:
            if name in record["files"] and not name.endswith(PICTURES):
                require_whole(folder / name, record["files"][name])
        return record

    def holds(self, folder: Path, run: Record) -> bool:
        """Whether this very run has finished there."""
        try:
            return self.read(folder)["run"] == run
        except StorageError:
            return False

    @contextmanager
    def claim(self, folder: PathLike, run: Record, *, overwrite: bool) -> Iterator["Claim"]:
        """Lock a folder for a run. One that holds anything else is refused, unless `overwrite`."""
        folder = Path(folder)
        with locked(folder):
            if not overwrite:
                self._refuse_other_runs(folder, run)
            # Work done by other versions might differ, so it is not mixed in.
            heading = run_file_text(self.format, run, {"versions": versions()}, {})
            journal = Journal.open(folder / UNFINISHED, RUN, heading)
            yield Claim(self, folder, run, journal, overwrite)

    def save(self, folder: PathLike, result: Result, *, overwrite: bool) -> None:
        """Write a finished run."""
        with self.claim(folder, result.run, overwrite=overwrite) as claim:
            claim.write(result.outcome, result.files())

    def add_report(
        self, folder: Path, run: Record, name: str, draw: Callable[[], str | bytes], overwrite: bool
    ) -> bool:
        """Add one of `reports` to a finished run. Returns False if an earlier one was kept."""
        with self.claim(folder, run, overwrite=False):
            if (folder / name).exists() and not overwrite:
                return False
            write_file(folder / name, draw(), overwrite=True)
            return True

    def _refuse_other_runs(self, folder: Path, run: Record) -> None:
        """Raise an error if the folder holds another run, or files that this one would replace."""
        has_finished_run = (folder / RUN).exists()
        has_unfinished_run = (folder / UNFINISHED / RUN).exists()
        if has_finished_run:
            _require_same_run(run, self.read(folder)["run"], f"{folder} holds a run")
        if has_unfinished_run:
            saved = self.read(folder / UNFINISHED)["run"]
            _require_same_run(run, saved, f"{folder} holds an unfinished run")
        if has_finished_run or has_unfinished_run:
            return
        for name in self.all_files:
            if (folder / name).exists():
                raise StorageError(f"{folder} holds a {name} from something else. {REMEDY}")


def _require_same_run(run: Record, saved: Record, description: str) -> None:
    """Raise an error that names the entries in which a saved run differs, if there are any."""
    differing = [key for key in run | saved if saved.get(key) != run.get(key)]
    if differing:
        raise StorageError(f"{description} that differs in {', '.join(differing)}. {REMEDY}")


@dataclass(frozen=True)
class Claim:
    """A folder that is locked for one run, with the work that earlier tries at it have left."""

    kind: Folder
    folder: Path
    run: Record
    journal: Journal
    overwrite: bool

    @property
    def finished(self) -> bool:
        """Whether the folder has this run's results already."""
        return self.kind.holds(self.folder, self.run)

    def write(self, outcome: Record, files: Files) -> None:
        """Write the results. `run.json` comes last, so a folder that has it is complete."""
        self.journal.claim()
        checksums = self.kind.read(self.folder)["files"] if self.finished else {}
        if self.overwrite and not self.finished:
            self._remove_earlier_run()
        for name, content in files.items():
            path = self.folder / name
            if name.endswith(PICTURES) and path.exists() and not self.overwrite:
                continue
            write_file(path, content, overwrite=self.overwrite or name.endswith(BINARY))
            checksums[name] = checksum(name, path.read_bytes())
        text = run_file_text(self.kind.format, self.run, outcome, checksums)
        write_file(self.folder / RUN, text, overwrite=True)
        self.journal.discard()

    def _remove_earlier_run(self) -> None:
        """Delete the files that an earlier run wrote, and no file of the user's."""
        try:
            record = self.kind.read(self.folder)
        except StorageError:
            return
        checksums = record["files"]
        for name in self.kind.files:
            path = self.folder / name
            if name not in checksums or not path.is_file():
                continue
            # A file that has been edited since is the user's. Version 1 had no checksums to tell.
            if checksums[name] is None or checksums[name] == checksum(name, path.read_bytes()):
                path.unlink()
        # A report of the earlier run would be taken for one of this run.
        for name in self.kind.reports:
            path = self.folder / name
            if path.is_file() and is_our_report(path, record["format_version"]):
                path.unlink()
        (self.folder / RUN).unlink()
