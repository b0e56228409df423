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

# The result of one piece of work: arrays, by name.
Piece = dict[str, np.ndarray]


def as_piece(tree: Any) -> Piece:
    """The arrays of a JAX tree, such as a network's weights."""
    return {str(number): np.asarray(leaf) for number, leaf in enumerate(jax.tree.leaves(tree))}


def from_piece(piece: Piece, like: Any) -> Any:
    """The JAX tree that `as_piece` was given. `like` is any tree of the same structure."""
    structure: Any = jax.tree.structure(like)
    return structure.unflatten(piece[str(number)] for number in range(structure.num_leaves))


def tables_as_piece(**tables: pd.DataFrame) -> Piece:
    """The columns of some tables as arrays of numbers or text, each named TABLE:COLUMN."""
    piece = {}
    for table_name, table in tables.items():
        for column_name, column in table.items():
            dtype = None if pd.api.types.is_numeric_dtype(column) else str
            piece[f"{table_name}:{column_name}"] = np.asarray(column, dtype)
    return piece


def table_from(pieces: Iterable[Piece], table: str) -> pd.DataFrame:
    """The table of that name, with the rows from each piece that `tables_as_piece` made."""
    prefix = f"{table}:"
    parts = []
    for piece in pieces:
        columns = {}
        for key, values in piece.items():
            if key.startswith(prefix):
                columns[key.removeprefix(prefix)] = values
        parts.append(pd.DataFrame(columns))
    # Empty parts would change the columns' types, so they are used only if there are no others.
    with_rows = [part for part in parts if len(part)]
    return pd.concat(with_rows or parts, ignore_index=True)


@dataclass(frozen=True)
class Journal:
    """Named sets of arrays, in a folder with a file that says which run they are from.

    `Journal()` keeps nothing. `Folder.claim` gives one that does.

    Attributes:
        run_file: the path of that file. The pieces lie beside it.
        heading: its content.
        prefix: what the names of this part's pieces start with.
    """

    run_file: Path | None = None
    heading: str = ""
    prefix: str = ""

    @classmethod
    def open(cls, folder: Path, file_name: str, heading: str) -> Self:
        """The journal in a folder, emptied first unless it has this heading."""
        run_file = folder / file_name
        journal = cls(run_file, heading)
        if not run_file.exists() or run_file.read_bytes() != heading.encode():
            journal.discard()
        return journal

    def within(self, name: str) -> Self:
        """The same journal, for a part of the work whose pieces have names of their own."""
        return dataclasses.replace(self, prefix=f"{self.prefix}{name}.")

    def get(self, name: str) -> Piece | None:
        """The piece of that name, or None if it has not been saved whole."""
        if self.run_file is None:
            return None
        try:
            content = self.run_file.with_name(f"{self.prefix}{name}.npz").read_bytes()
            with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
                return dict(arrays)
        # A power cut can leave a file short. That work is simply done again.
        except (FileNotFoundError, EOFError, ValueError, zipfile.BadZipFile):
            return None

    def put(self, name: str, piece: Mapping[str, ArrayLike]) -> None:
        """Save a piece, whole or not at all."""
        if self.run_file is not None:
            self.claim()
            content = io.BytesIO()
            np.savez(content, allow_pickle=False, **piece)
            path = self.run_file.with_name(f"{self.prefix}{name}.npz")
            write_file(path, content.getvalue(), overwrite=True)

    def claim(self) -> None:
        """Mark the folder as this run's. A run that fails before it has work to save does not."""
        if self.run_file is not None and not self.run_file.exists():
            write_file(self.run_file, self.heading, overwrite=False)

    def discard(self) -> None:
        """Remove the folder."""
        if self.run_file is not None and self.run_file.parent.exists():
            shutil.rmtree(self.run_file.parent)
