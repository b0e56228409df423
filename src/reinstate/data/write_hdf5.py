"""Writing jaxcmr's HDF5: a group `data` of transposed integer matrices.

That has no room for words, errors or text ids. So our files also hold the long table, in a group
that jaxcmr does not read.
"""

import hashlib
import io
import logging

import numpy as np
import pandas as pd

from reinstate.data.arrays import pad
from reinstate.data.cells import PLAIN_INTEGER, map_distinct, numbers, word_key
from reinstate.data.columns import RecallColumns

TABLE = "reinstate/long_table"
VERSION = 1
# The table's attribute that tells whether the matrices are still those written with it.
CHECKSUM = "matrices_sha256"
# Other names for `item_id`. Some labs mean the serial position by them, so they are checked.
OTHER_ID_COLUMNS = ("item_num", "item_number", "itemno", "word_id")
LARGEST_ID = 2**53

log = logging.getLogger("reinstate")


def hdf5_bytes(data: RecallColumns) -> bytes:
    """The content of an HDF5 file with jaxcmr's matrices and the long table."""
    import h5py

    matrices = list_matrices(data.lists) | event_matrices(data, _word_ids(data))
    table = np.frombuffer(data.to_frame().to_parquet(index=False), np.uint8)
    content = io.BytesIO()
    with h5py.File(content, "w") as file:
        for name, matrix in matrices.items():
            file.create_dataset(f"data/{name}", data=matrix.T, compression="gzip")
        stored = file.create_dataset(TABLE, data=table)
        stored.attrs["format_version"] = VERSION
        stored.attrs[CHECKSUM] = matrices_checksum(matrices)
    return content.getvalue()


def event_matrices(data: RecallColumns, ids: np.ndarray) -> dict[str, np.ndarray]:
    """jaxcmr's matrices of what was studied and recalled, given the id of each studied word."""
    length = data.presented.shape[1]
    # jaxcmr numbers a list's distinct items 1, 2, 3, ... Column 0 keeps padding at 0.
    item_numbers = np.pad(data.first_presentations.cumsum(axis=1), ((0, 0), (1, 0)))
    recalls = np.pad(data.cleaned_recalls(), ((0, 0), (0, length)))[:, :length]
    return {
        "listLength": data.list_lengths[:, None],
        "pres_itemnos": np.take_along_axis(item_numbers, data.presented, axis=1).astype(int),
        "pres_itemids": pad(ids, data.list_lengths),
        "recalls": recalls.astype(int),
    }


def list_matrices(lists: pd.DataFrame) -> dict[str, np.ndarray]:
    """A matrix of numbers for each column of a table that has a row a list."""
    matrices = {}
    for name, column in lists.items():
        if str(name).isidentifier() and name != "rec_itemids":
            usable = pd.api.types.is_numeric_dtype(column) and column.notna().all()
            values = column if usable else pd.factorize(column, sort=True)[0] + 1
            matrices[str(name)] = np.asarray(values)[:, None]
    return matrices


def _word_ids(data: RecallColumns) -> np.ndarray:
    """The id of each studied word, list after list. The source's own ids are kept.

    Words that have none are numbered in alphabetical order, after the largest id.
    """
    words = pd.Series(data.words[data.presented > 0])
    given = _source_ids(data, words)
    known = given.between(0, LARGEST_ID) & (given % 1 == 0)
    ids = given.where(known)
    if not known.all():
        keys = map_distinct(words, word_key)
        # A word may have its id in one list and lack it in another.
        ids = ids.fillna(ids.groupby(keys).transform("first"))
        lacking = ids.isna()
        first_free = ids.max() + 1 if known.any() else 1
        ids[lacking] = pd.factorize(keys[lacking], sort=True)[0] + first_free
        if lacking.any() and data.has_column("item_id"):
            log.warning(
                "%s: words whose item_id is not a whole number got ids from %d in pres_itemids.",
                data.source,
                first_free,
            )
    return ids.to_numpy(dtype="int64")


def _source_ids(data: RecallColumns, words: pd.Series) -> pd.Series:
    """The ids that the data give these studied words, or NaN where they give none."""
    is_study = (data.event_column("trial_type") == "study").to_numpy()
    for name in ("item_id", *OTHER_ID_COLUMNS):
        if not data.has_column(name):
            continue
        ids = numbers(data.event_column(name)[is_study]).reset_index(drop=True)
        if name == "item_id" and ids.notna().any():
            return ids
        words_per_id = map_distinct(words, word_key).groupby(ids).nunique()
        if words_per_id.max() == 1:
            return ids
    if all(is_numeral(word) for word in data.vocabulary):
        return numbers(words)
    return pd.Series(np.nan, index=words.index)


def is_numeral(word: str) -> bool:
    """Whether a word is a whole number with no sign and no leading zero."""
    return bool(PLAIN_INTEGER.fullmatch(word)) and word.isdecimal()


def matrices_checksum(matrices: dict[str, np.ndarray]) -> str:
    """A hash of the matrices' names, shapes and values, whatever types the numbers have."""
    digest = hashlib.sha256()
    for name, matrix in sorted(matrices.items()):
        digest.update(f"{name} {matrix.shape}".encode())
        if matrix.dtype.kind in "biuf":
            digest.update(matrix.astype("<f8").tobytes())
    return digest.hexdigest()
