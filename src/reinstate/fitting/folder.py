"""A run's folder: plain files beside a versioned `run.json` that says what they are."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from reinstate.data.files import PathLike, write_file
from reinstate.errors import StorageError
from reinstate.fitting.journal import UNFINISHED, Journal
from reinstate.fitting.record import Record, versions

RUN, REPORT = "run.json", "report.html"
# A repeated run must give the same numbers, but these may hold them in other bytes.
UNSTABLE = (".png", ".pdf", ".nc", ".safetensors")
REMEDY = "Name another folder, or replace it with --overwrite (overwrite=True in Python)."


@dataclass(frozen=True)
class Folder:
    """One kind of folder: its format's name and version, and the files that it may hold."""

    format: str
    version: int
    files: tuple[str, ...]

    @property
    def all_files(self) -> tuple[str, ...]:
        """Every name that a run of this kind may write to."""
        return (RUN, *self.files, REPORT)

    def check(self, folder: PathLike, run: Record, *, overwrite: bool) -> None:
        """Refuse a folder that cannot be written, or whose files this run would replace."""
        folder = Path(folder)
        existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        if not existing.is_dir() or not os.access(existing, os.W_OK):
            raise StorageError(f"{existing} is not a folder that can be written to. Name another.")
        if overwrite:
            return
        places = {"a run": folder, "an unfinished run": folder / UNFINISHED}
        held = {what: place for what, place in places.items() if (place / RUN).exists()}
        present = [name for name in self.all_files if (folder / name).exists()]
        if present and not held:
            raise StorageError(f"{folder} holds a {present[0]} from something else. {REMEDY}")
        for what, place in held.items():
            saved = self.read(place).get("run", {})
            if differing := [key for key in run if saved.get(key) != run[key]]:
                raise StorageError(
                    f"{folder} holds {what} that differs in {', '.join(differing)}. {REMEDY}"
                )

    def holds(self, folder: PathLike, run: Record) -> bool:
        """Whether this very run has finished there."""
        try:
            return self.read(folder).get("run") == run
        except StorageError:
            return False

    def journal(self, folder: PathLike, run: Record, *, overwrite: bool) -> Journal:
        """Where the run keeps finished work until `write`, with what an earlier try has left."""
        self.check(folder, run, overwrite=overwrite)
        # Work done by other versions might differ, so it is not mixed in.
        heading = self._record(run, {"versions": versions()})
        return Journal.open(Path(folder) / UNFINISHED, RUN, heading)

    def write(
        self,
        folder: PathLike,
        run: Record,
        outcome: Record,
        files: Mapping[str, str | bytes],
        *,
        overwrite: bool,
    ) -> None:
        """Write the files. `run.json` comes last, so a folder that has it is complete."""
        folder = Path(folder)
        journal = self.journal(folder, run, overwrite=overwrite)
        journal.claim()
        for name in self.all_files if overwrite and not self.holds(folder, run) else ():
            (folder / name).unlink(missing_ok=True)
        for name, content in files.items():
            write_file(folder / name, content, overwrite=overwrite or name.endswith(UNSTABLE))
        write_file(folder / RUN, self._record(run, outcome), overwrite=True)
        journal.discard()

    def _record(self, run: Record, outcome: Record) -> str:
        record = {"format": self.format, "format_version": self.version, "run": run}
        return json.dumps(record | {"outcome": outcome}, indent=2) + "\n"

    def read(self, folder: PathLike) -> Record:
        """The contents of `run.json`."""
        path = Path(folder) / RUN
        try:
            record = json.loads(path.read_bytes())
        except (OSError, ValueError) as error:
            raise StorageError(
                f"{path} cannot be read ({getattr(error, 'strerror', error)}). Name a folder that "
                "reinstate wrote."
            ) from None
        if not isinstance(record, dict) or record.get("format") != self.format:
            raise StorageError(f"{path} is not of the format {self.format}. Name another folder.")
        if record.get("format_version") != self.version:
            raise StorageError(
                f"{path} has format version {record.get('format_version')}, and this release reads "
                f"version {self.version}. Upgrade reinstate."
            )
        return record
