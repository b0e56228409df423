"""Keeping a second run out of a folder that one is working in."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from reinstate.errors import StorageError

LOCK = ".reinstate-lock"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make the folder and hold it. The operating system ends the lock if the process is killed."""
    places = [folder.absolute(), *folder.absolute().parents]
    new_folders = [place for place in places if not place.exists()]
    nearest_existing = places[len(new_folders)]
    if not nearest_existing.is_dir() or not os.access(nearest_existing, os.W_OK):
        raise StorageError(
            f"{nearest_existing} is not a folder that can be written to. Name another."
        )
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / LOCK, timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise StorageError(
            f"{folder} is locked: another run is using it. Wait for that run to end, or name "
            "another folder."
        ) from None
    try:
        yield
    finally:
        # Removed while still held, so that no one else can be holding the removed file.
        with suppress(OSError):
            (folder / LOCK).unlink()
        lock.release()
        # A run that saved nothing leaves nothing. Only an empty folder can be removed.
        with suppress(OSError):
            for place in new_folders:
                place.rmdir()
