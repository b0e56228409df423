"""`run.json`, which says what a folder holds, and whether the files beside it are whole."""

import codecs
import hashlib
import json
from pathlib import Path
from typing import Any

from reinstate.errors import StorageError

RUN = "run.json"
# Version 2 lists the files that the run wrote, and gives each covariate a centre.
VERSION = 2

Record = dict[str, Any]


def read_run_file(folder: Path, format_name: str | None = None) -> Record:
    """The contents of a folder's `run.json`, in the version that it was written in."""
    path = folder / RUN
    try:
        record = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        reason = getattr(error, "strerror", error)
        raise StorageError(
            f"{path} cannot be read ({reason}). Name a folder that reinstate wrote."
        ) from None
    if not isinstance(record, dict) or (format_name and record.get("format") != format_name):
        raise StorageError(f"{path} is not of the format {format_name}. Name another folder.")
    version = record.get("format_version")
    if isinstance(version, int) and version > VERSION:
        raise StorageError(
            f"{path} has format version {version}, and this release reads versions up to "
            f"{VERSION}. Upgrade reinstate."
        )
    if version not in range(1, VERSION + 1):
        raise damaged(path, "it has no format version")
    required = ["run", "outcome"]
    if version != 1:
        required.append("files")
    for key in required:
        if not isinstance(record.get(key), dict):
            raise damaged(path, f"it has lost its entry {key!r}")
    return record


def run_file_text(format_name: str, run: Record, outcome: Record, files: dict[str, Any]) -> str:
    """The text of `run.json`. `files` has the checksum of each file that the run wrote."""
    record = {
        "format": format_name,
        "format_version": VERSION,
        "run": run,
        "outcome": outcome,
        "files": files,
    }
    return json.dumps(record, indent=2) + "\n"


def checksum(name: str, content: bytes) -> str:
    """A file's SHA-256. A table's ignores what an editor or Git may do to its line endings."""
    if name.endswith(".csv"):
        content = content.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")
    return hashlib.sha256(content).hexdigest()


def require_whole(path: Path, expected_checksum: str | None) -> None:
    """Refuse a file that is missing or cut short, or that has changed if its checksum is known."""
    if not path.is_file():
        raise damaged(path, "it is missing")
    content = path.read_bytes()
    if path.suffix == ".csv" and not content.endswith((b"\n", b"\r")):
        raise damaged(path, "it has lost the end of its last line")
    if expected_checksum is not None and checksum(path.name, content) != expected_checksum:
        loss = "it has lost rows" if path.suffix == ".csv" else "it cannot be read whole"
        raise damaged(path, f"{loss}, or has been changed since it was saved")


def damaged(path: Path, reason: str) -> StorageError:
    """The error for a damaged file of a saved run."""
    return StorageError(
        f"{path} is damaged: {reason}. Restore it, or run again with --overwrite "
        "(overwrite=True in Python)."
    )
