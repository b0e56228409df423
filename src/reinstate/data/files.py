"""Writing files so that nothing already on disk is lost."""

import os
from pathlib import Path

from reinstate.errors import StorageError

PathLike = str | os.PathLike[str]


def write_file(path: PathLike, content: str | bytes, *, overwrite: bool) -> None:
    """Write a file whole or not at all. One with other content is kept, unless `overwrite`."""
    path = Path(path)
    encoded = content.encode() if isinstance(content, str) else content
    if path.is_dir():
        raise StorageError(f"{path} is a folder. Name a file.")
    if path.exists() and not path.is_file():
        # A pipe or a device such as /dev/stdout must be written to, not replaced.
        path.write_bytes(encoded)
        return
    if path.exists() and not overwrite and path.read_bytes() != encoded:
        raise StorageError(
            f"{path} exists and holds something else. Name another file, or replace it with "
            "--overwrite (overwrite=True in Python)."
        )
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        partial.write_bytes(encoded)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
