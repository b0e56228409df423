"""jaxcmr's HDF5: a group `data` of transposed integer matrices.

That has no room for words, errors or text ids. So our files also hold the long table, in a group
that jaxcmr does not read.
"""

import hashlib
import io
import logging
from pathlib import Path

import numpy as np
import pandas as pd

from reinstate.data.cells import PLAIN_INTEGER, label_key, map_distinct, numbers, word_key
from reinstate.data.dataset import EVENT_COLUMNS, RecallData, pad
from reinstate.data.files import require_small, unreadable_as
from reinstate.data.formats.codes import cellwise, labels_of
from reinstate.data.formats.matrices import Matrices
from reinstate.data.long_table import COLUMNS, MAX_LIST_LENGTH, from_long_table
from reinstate.data.options import Reading
from reinstate.errors import DataError

SUFFIXES = (".h5", ".hdf5")
TABLE, VERSION = "reinstate/long_table", 1
# The table's attribute that tells whether the matrices are still those written with it.
CHECKSUM = "matrices_sha256"
# Other names for `item_id`. Some labs mean the serial position by them, so they are checked.
OTHER_ID_COLUMNS = ("item_num", "item_number", "itemno", "word_id")
LARGEST_ID = 2**53

log = logging.getLogger("reinstate")


def serialise(data: RecallData) -> bytes:
    """The file's bytes."""
    import h5py

    matrices = _list_matrices(data.lists) | _event_matrices(data, _word_ids(data))
    table = np.frombuffer(data.to_frame().to_parquet(index=False), np.uint8)
    content = io.BytesIO()
    with h5py.File(content, "w") as file:
        for name, matrix in matrices.items():
            file.create_dataset(f"data/{name}", data=matrix.T, compression="gzip")
        stored = file.create_dataset(TABLE, data=table)
        stored.attrs["format_version"] = VERSION
        stored.attrs[CHECKSUM] = _checksum(matrices)
    return content.getvalue()


def read_hdf5(path: Path, reading: Reading) -> pd.DataFrame:
    """The stored long table if the matrices are unchanged, and else that of the matrices."""
    import h5py

    table, checksum = None, None
    with unreadable_as(path, "HDF5"), h5py.File(path) as file:
        sets = {k: v for k, v in file.get("data", {}).items() if isinstance(v, h5py.Dataset)}
        require_small(path, sum(each.nbytes for each in sets.values()))
        fields = {name: np.atleast_1d(each[()]).T for name, each in sets.items()}
        if TABLE in file:
            if file[TABLE].attrs["format_version"] != VERSION:
                raise DataError(f"{path} was written by a later release. Upgrade reinstate.")
            table = pd.read_parquet(io.BytesIO(file[TABLE][()].tobytes()))
            checksum = file[TABLE].attrs.get(CHECKSUM)
    if table is not None:
        if _checksum(fields) == (checksum or _checksum(_first_release_matrices(table, path))):
            return table
        reading.notes.append("Its matrices were changed since it was written, so they were read.")
    return _from_matrices(fields, str(path), reading)


def _from_matrices(fields: dict[str, np.ndarray], source: str, reading: Reading) -> pd.DataFrame:
    """The long table of jaxcmr's matrices."""
    if missing := [name for name in ("subject", "pres_itemnos", "recalls") if name not in fields]:
        raise DataError(f"{source} has no data/{missing[0]}, so it is not in jaxcmr's format.")
    codes, recalls = fields.pop("pres_itemnos"), fields.pop("recalls")
    if not (codes.ndim == recalls.ndim == 2 and len(codes) == fields["subject"].size):
        raise DataError(f"{source}: jaxcmr's matrices have a column a list, and these do not.")
    ids = fields.pop("pres_itemids", codes)
    if ids.shape != codes.shape or codes.shape[1] > MAX_LIST_LENGTH:
        raise DataError(
            f"{source}: pres_itemids and pres_itemnos must have one shape, and lists at most "
            f"{MAX_LIST_LENGTH} items."
        )
    studied = codes != 0
    if "listLength" in fields:
        studied &= np.arange(codes.shape[1]) < fields.pop("listLength").reshape(-1, 1)
    # Inside a list, 0 is the id of a word, unless several words of one list have it.
    zero_is_an_id = not reading.padding and (studied & (ids == 0)).sum(axis=1).max() == 1
    words = cellwise(ids, label_key) if zero_is_an_id else labels_of(ids, reading)
    study = Matrices(source, np.where(studied, words, ""), recalls, by_position=True)

    recalled_ids = fields.pop("rec_itemids", None)
    study.adopt(
        {k: v.astype(str) if v.dtype.kind in "SO" else v for k, v in fields.items()}, reading
    )
    if recalled_ids is not None and not study.name_responses(recalled_ids, reading):
        reading.notes.append("Left out rec_itemids, which does not line up with recalls.")
    has_unscored = study.unscored is not None and study.unscored.any()
    if not ((recalls < 0).any() or has_unscored or reading.intrusions):
        reading.notes.append(
            "It marks no intrusions, so transitions run across any that were removed."
        )
    return study.long_table(reading)


def _event_matrices(data: RecallData, ids: np.ndarray) -> dict[str, np.ndarray]:
    """jaxcmr's matrices of what was studied and recalled, given the id of each studied word."""
    length = data.presented.shape[1]
    order = np.pad(data.first_presentations.cumsum(axis=1), ((0, 0), (1, 0)))
    return {
        "listLength": data.list_lengths[:, None],
        "pres_itemnos": np.take_along_axis(order, data.presented, axis=1).astype(int),
        "pres_itemids": pad(ids, data.list_lengths),
        "recalls": np.pad(data.cleaned_recalls(), ((0, 0), (0, length)))[:, :length].astype(int),
    }


def _list_matrices(lists: pd.DataFrame) -> dict[str, np.ndarray]:
    """A matrix of numbers for each column of a table that has a row a list."""
    matrices = {}
    for name, column in lists.items():
        if str(name).isidentifier() and name != "rec_itemids":
            usable = pd.api.types.is_numeric_dtype(column) and column.notna().all()
            values = column if usable else pd.factorize(column, sort=True)[0] + 1
            matrices[str(name)] = np.asarray(values)[:, None]
    return matrices


def _word_ids(data: RecallData) -> np.ndarray:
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


def _source_ids(data: RecallData, words: pd.Series) -> pd.Series:
    """The ids that the data give these studied words, or NaN where they give none."""
    is_study = (data.event_column("trial_type") == "study").to_numpy()
    for name in ("item_id", *OTHER_ID_COLUMNS):
        if not data.has_column(name):
            continue
        ids = numbers(data.event_column(name)[is_study]).reset_index(drop=True)
        if name == "item_id" and ids.notna().any():
            return ids
        if map_distinct(words, word_key).groupby(ids).nunique().max() == 1:
            return ids
    if all(_is_numeral(word) for word in data.vocabulary):
        return numbers(words)
    return pd.Series(np.nan, index=words.index)


def _is_numeral(word: str) -> bool:
    return bool(PLAIN_INTEGER.fullmatch(word)) and word.isdecimal()


def _checksum(matrices: dict[str, np.ndarray]) -> str:
    """A hash of the matrices' names, shapes and values, whatever types the numbers have."""
    digest = hashlib.sha256()
    for name, matrix in sorted(matrices.items()):
        digest.update(f"{name} {matrix.shape}".encode())
        if matrix.dtype.kind in "biuf":
            digest.update(matrix.astype("<f8").tobytes())
    return digest.hexdigest()


def _first_release_matrices(table: pd.DataFrame, path: Path) -> dict[str, np.ndarray]:
    """The matrices that release 0.1.0 wrote beside this table. Its files have no checksum.

    It numbered the words afresh, and had a matrix for any column with at most one value a list.
    """
    data = from_long_table(table.filter(COLUMNS), str(path))
    words = pd.Series(data.words[data.presented > 0])
    if all(_is_numeral(word) and word != "0" for word in data.vocabulary):
        ids = words.astype(int).to_numpy()
    else:
        ids = pd.factorize(map_distinct(words, word_key), sort=True)[0] + 1

    rows = table.drop(columns=list(EVENT_COLUMNS)).groupby(list(data.keys))
    constant = rows.nunique().max() <= 1
    lists = rows.first().loc[:, constant].reset_index()
    return _list_matrices(lists) | _event_matrices(data, ids)
