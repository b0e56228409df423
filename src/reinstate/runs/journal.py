"""Pieces of finished work, kept on disk so that a run which is killed can resume."""

import dataclasses
import io
import shutil
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import jax
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from reinstate.data.files import write_file

UNFINISHED = ".reinstate-unfinished"

Piece = dict[str, np.ndarray]


def as_piece(tree: Any) -> Piece:
    """The arrays of a JAX tree, such as a network's weights."""
    return {str(number): np.asarray(leaf) for number, leaf in enumerate(jax.tree.leaves(tree))}


def from_piece(piece: Piece, like: Any) -> Any:
    """The tree again, given one of the same structure."""
    structure: Any = jax.tree.structure(like)
    return structure.unflatten(piece[str(number)] for number in range(structure.num_leaves))


def tables_as_piece(**tables: pd.DataFrame) -> Piece:
    """Tables of numbers and text."""
    return {
        f"{table}:{name}": np.asarray(
            column, None if pd.api.types.is_numeric_dtype(column) else str
        )
        for table, columns in tables.items()
        for name, column in columns.items()
    }


def table_from(pieces: Iterable[Piece], table: str) -> pd.DataFrame:
    """The rows that some pieces have of one table."""
    parts = [
        pd.DataFrame(
            {k.partition(":")[2]: v for k, v in piece.items() if k.startswith(f"{table}:")}
        )
        for piece in pieces
    ]
    return pd.concat([part for part in parts if len(part)] or parts, ignore_index=True)


@dataclass(frozen=True)
class Journal:
    """Named sets of arrays, in a folder with a file that says which run they are from.

    `Journal()` keeps nothing. `Folder.journal` gives one that does.
    """

    label: Path | None = None
    heading: str = ""
    prefix: str = ""

    @classmethod
    def open(cls, folder: Path, label: str, heading: str) -> Self:
        """The journal in a folder, emptied first unless it has this heading."""
        journal = cls(folder / label, heading)
        if not (folder / label).exists() or (folder / label).read_bytes() != heading.encode():
            journal.discard()
        return journal

    def within(self, name: str) -> Self:
        """The same journal, for a part of the work whose pieces have names of their own."""
        return dataclasses.replace(self, prefix=f"{self.prefix}{name}.")

    def get(self, name: str) -> Piece | None:
        """A piece, if it was saved whole."""
        if self.label is None:
            return None
        try:
            content = self.label.with_name(f"{self.prefix}{name}.npz").read_bytes()
            with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
                return dict(arrays)
        # A power cut can leave a file short. That work is simply done again.
        except (FileNotFoundError, EOFError, ValueError, zipfile.BadZipFile):
            return None

    def put(self, name: str, piece: Mapping[str, ArrayLike]) -> None:
        """Save a piece, whole or not at all."""
        if self.label is not None:
            self.claim()
            content = io.BytesIO()
            np.savez(content, allow_pickle=False, **piece)
            path = self.label.with_name(f"{self.prefix}{name}.npz")
            write_file(path, content.getvalue(), overwrite=True)

    def claim(self) -> None:
        """Mark the folder as this run's. A run that fails before it has work to save does not."""
        if self.label is not None and not self.label.exists():
            write_file(self.label, self.heading, overwrite=False)

    def discard(self) -> None:
        """Remove the folder."""
        if self.label is not None and self.label.parent.exists():
            shutil.rmtree(self.label.parent)
