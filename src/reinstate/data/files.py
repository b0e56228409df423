"""Reading text, and writing files so that nothing already on disk is lost."""

import codecs
import gzip
import io
import os
import threading
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from reinstate.errors import DataError, StorageError

PathLike = str | os.PathLike[str]

MAX_BYTES = 2**31
CHUNK_BYTES = 2**20
MAX_LINE_LENGTH = 2**20
ENCODINGS = ("utf-8", "utf-16le", "utf-16be", "cp1252")


def is_gzipped(path: Path) -> bool:
    """Whether the file's name ends in `.gz`."""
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
    """Turn any error inside the block into a DataError: the file cannot be read as `kind`.

    Libraries raise all types of error for a bad file.
    """
    try:
        yield
    except (DataError, ImportError, MemoryError):
        raise
    except Exception as error:
        raise DataError(
            f"{path} cannot be read as {kind} ({error}). Check the path, the file and its ending."
        ) from None


def read_text(path: Path, notes: list[str] | None = None) -> str:
    """A file's text, gzipped or not: UTF-8, or as Excel saves it, in UTF-16 or cp1252.

    Nothing in a file says that it is cp1252, so that is added to the `notes`.
    """
    from bs4 import UnicodeDammit

    content = b"".join(_stored_chunks(path))
    decoded = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"])
    text = decoded.unicode_markup or ""
    # No text holds a NUL, and the CSV parser would cut a cell short at one.
    first_nul = text.find("\0")
    if first_nul >= 0:
        line = text.count("\n", 0, first_nul) + 1
        raise _not_text(f"{path}, line {line}")
    is_whole = not decoded.contains_replacement_characters
    if text and not (is_whole and decoded.original_encoding in ENCODINGS):
        raise _not_text(str(path))
    if decoded.original_encoding == "cp1252" and notes is not None:
        notes.append(
            f"{path.name} is not UTF-8, so it was assumed to be cp1252, as Excel saves CSV in "
            "western Europe and the Americas. If its letters look wrong, save it as 'CSV UTF-8'."
        )
    return text


def read_lines(path: Path) -> Iterator[str]:
    """A UTF-8 file's lines without their endings, gzipped or not. Few are in memory at once."""
    return _lines(_stored_chunks(path), path)


def read_zipped_lines(path: Path, member: str) -> Iterator[str]:
    """As `read_lines`, for a file in a zip archive."""
    with unreadable_as(path, "a zip archive"), zipfile.ZipFile(path) as archive:
        require_small(path / member, archive.getinfo(member).file_size)
        with archive.open(member) as file:
            yield from _lines(_chunks(file, path / member), path / member)


def _chunks(file: IO[bytes] | gzip.GzipFile, path: Path) -> Iterator[bytes]:
    """An open file's bytes, a chunk at a time, up to the limit."""
    size = 0
    while chunk := file.read(CHUNK_BYTES):
        size += len(chunk)
        require_small(path, size)
        yield chunk


def _stored_chunks(path: Path) -> Iterator[bytes]:
    """A file's bytes, a chunk at a time, unpacked if it is gzipped."""
    try:
        require_small(path, path.stat().st_size)
        if is_gzipped(path):
            yield from _unpacked_chunks(path)
        else:
            with path.open("rb") as file:
                yield from _chunks(file, path)
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise DataError(f"{path} cannot be read ({reason}). Check the path and file.") from None


def _unpacked_chunks(path: Path) -> Iterator[bytes]:
    """A gzipped file's bytes, a chunk at a time. One past the limit is refused before it is held.

    Only unpacking tells the size. So a file that is on course for half the limit is first unpacked
    to its end, with nothing kept, and smaller files are spared that time.
    """
    packed_size = path.stat().st_size
    # A pipe cannot be read twice.
    to_measure = path.is_file()
    with path.open("rb") as packed, gzip.GzipFile(fileobj=packed) as file:
        for chunk in _chunks(file, path):
            if to_measure:
                projected_size = packed_size * file.tell() / packed.tell()
                if projected_size > MAX_BYTES / 2:
                    with gzip.GzipFile(path) as again:
                        require_small(path, again.seek(MAX_BYTES + 1))
                    to_measure = False
            yield chunk


def _decoded(chunks: Iterable[bytes], path: Path) -> Iterator[str]:
    """The text of each chunk. What is not UTF-8 is refused as soon as it is met."""
    decoder = codecs.getincrementaldecoder("utf-8-sig")()
    line = 1
    try:
        for chunk in chunks:
            # No text holds a NUL, so it is made an error.
            yield decoder.decode(chunk.replace(b"\0", b"\xff"))
            line += chunk.count(b"\n")
        yield decoder.decode(b"", final=True)
    except UnicodeDecodeError as error:
        line += error.object.count(b"\n", 0, error.start)
        raise _not_text(f"{path}, line {line}") from None


def _not_text(where: str) -> DataError:
    """The error for bytes that cannot be read as text."""
    return DataError(f"{where}: this is not UTF-8 text. Save it as that (in Excel, 'CSV UTF-8').")


def _lines(chunks: Iterable[bytes], path: Path) -> Iterator[str]:
    """The lines of text in the chunks, without their endings."""
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    unfinished = ""
    for text in _decoded(chunks, path):
        *finished, unfinished = (unfinished + newlines.decode(text)).split("\n")
        yield from finished
        if len(unfinished) > MAX_LINE_LENGTH:
            raise DataError(
                f"{path} has a line past the limit of {MAX_LINE_LENGTH:,} characters. Check that "
                "it is the right file."
            )
    if unfinished:
        yield unfinished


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
