"""Telling a report that reinstate wrote from a user's own file of the same name."""

import hashlib
from pathlib import Path

SIGNATURE = "<!-- Written by reinstate. SHA-256 of the above: {} -->\n"
# The `Software` entry of a PNG file's metadata. Programs that edit a picture drop or replace it.
SOFTWARE = "reinstate"
# Every page has this in its style sheet. Those of reinstate 0.1.0 have no signature.
STYLE_OF_PAGES = ":root { --people:"


def signed(page: str) -> str:
    """The HTML with a last line that holds its checksum, by which a later edit shows."""
    page = page.rstrip("\n") + "\n"
    return page + SIGNATURE.format(hashlib.sha256(page.encode()).hexdigest())


def is_our_report(path: Path, format_version: int) -> bool:
    """Whether reinstate wrote this page or PNG file, and nobody has edited it since.

    In a folder of version 1, reports have no signature, and so an edit does not show.
    """
    if path.suffix == ".png":
        return format_version == 1 or f"Software\0{SOFTWARE}".encode() in path.read_bytes()
    page = path.read_text(encoding="utf-8", errors="replace")
    above, opening, _ = page.rpartition(SIGNATURE.partition("{}")[0])
    if opening:
        return page == signed(above)
    return format_version == 1 and STYLE_OF_PAGES in page
