"""Reading text, and writing files so that nothing already on disk is lost."""

import gzip
import os
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from reinstate.errors import DataError, StorageError

PathLike = str | os.PathLike[str]

MAX_BYTES = 2**31


def is_gzipped(path: Path) -> bool:
    """Whether the name says so."""
    return path.suffix.lower() == ".gz"


def require_small(path: Path, size: int) -> None:
    """Refuse a file of more bytes than the limit."""
    if size > MAX_BYTES:
        raise DataError(
            f"{path} holds more than the limit of {MAX_BYTES / 2**30:g} GiB. Split it, or "
            "leave out what is not needed."
        )


@contextmanager
def unreadable_as(path: Path, kind: str) -> Iterator[None]:
    """Say that a file is not of this kind. Libraries raise all types of error for a bad one."""
    try:
        yield
    except (DataError, ImportError, MemoryError):
        raise
    except Exception as error:
        raise DataError(
            f"{path} cannot be read as {kind} ({error}). Check the path, the file and its ending."
        ) from None


def read_text(path: Path) -> str:
    """A UTF-8 file's text, gzipped or not."""
    try:
        with gzip.open(path) if is_gzipped(path) else path.open("rb") as file:
            require_small(path, path.stat().st_size)
            content = file.read(MAX_BYTES + 1)
        require_small(path, len(content))
        # The CSV parser would cut a cell short at a NUL, which no text holds: make it an error.
        return content.replace(b"\0", b"\xff").decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise DataError(
            f"{path}, line {line}: this is not UTF-8 text. Save it as that (in Excel, 'CSV UTF-8')."
        ) from None
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise DataError(f"{path} cannot be read ({reason}). Check the path and file.") from None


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
    partial = path.with_name(f".{path.name}.{os.getpid()}.{threading.get_ident()}.partial")
    try:
        partial.write_bytes(encoded)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
