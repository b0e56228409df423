"""Reading jaxcmr's HDF5, and the long table that `write_hdf5.py` stores beside its matrices."""

import io
from pathlib import Path

import numpy as np
import pandas as pd

from reinstate.data.cells import label_key, map_distinct, word_key
from reinstate.data.columns import EVENT_COLUMNS
from reinstate.data.files import require_small, unreadable_as
from reinstate.data.formats.codes import cellwise, labels_of
from reinstate.data.formats.matrices import Matrices
from reinstate.data.long_table import COLUMNS, MAX_LIST_LENGTH, from_long_table
from reinstate.data.options import Reading
from reinstate.data.write_hdf5 import (
    CHECKSUM,
    TABLE,
    VERSION,
    event_matrices,
    is_numeral,
    list_matrices,
    matrices_checksum,
)
from reinstate.errors import DataError


def read_hdf5(path: Path, reading: Reading) -> pd.DataFrame:
    """The stored long table if the matrices are unchanged, and else that of the matrices."""
    import h5py

    table = None
    checksum = None
    with unreadable_as(path, "HDF5"), h5py.File(path) as file:
        group = file.get("data", {})
        datasets = {name: each for name, each in group.items() if isinstance(each, h5py.Dataset)}
        require_small(path, sum(each.nbytes for each in datasets.values()))
        fields = {name: np.atleast_1d(each[()]).T for name, each in datasets.items()}
        if TABLE in file:
            if file[TABLE].attrs["format_version"] != VERSION:
                raise DataError(f"{path} was written by a later release. Upgrade reinstate.")
            table = pd.read_parquet(io.BytesIO(file[TABLE][()].tobytes()))
            checksum = file[TABLE].attrs.get(CHECKSUM)
    if table is not None:
        if not checksum:
            checksum = matrices_checksum(_first_release_matrices(table, path))
        if matrices_checksum(fields) == checksum:
            return table
        reading.notes.append("Its matrices were changed since it was written, so they were read.")
    return _from_matrices(fields, str(path), reading)


def _from_matrices(fields: dict[str, np.ndarray], source: str, reading: Reading) -> pd.DataFrame:
    """The long table of jaxcmr's matrices."""
    for name in ("subject", "pres_itemnos", "recalls"):
        if name not in fields:
            raise DataError(f"{source} has no data/{name}, so it is not in jaxcmr's format.")
    codes = fields.pop("pres_itemnos")
    recalls = fields.pop("recalls")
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
    matrices = Matrices(source, np.where(studied, words, ""), recalls, by_position=True)

    recalled_ids = fields.pop("rec_itemids", None)
    for name, values in fields.items():
        # HDF5 gives text as bytes.
        if values.dtype.kind in "SO":
            fields[name] = values.astype(str)
    matrices.add_columns(fields, reading)
    if recalled_ids is not None and not matrices.name_responses(recalled_ids, reading):
        reading.notes.append("Left out rec_itemids, which does not line up with recalls.")
    has_unscored = matrices.unscored is not None and matrices.unscored.any()
    if not ((recalls < 0).any() or has_unscored or reading.intrusions):
        reading.notes.append(
            "It marks no intrusions, so transitions run across any that were removed."
        )
    return matrices.long_table(reading)


def _first_release_matrices(table: pd.DataFrame, path: Path) -> dict[str, np.ndarray]:
    """The matrices that release 0.1.0 wrote beside this table. Its files have no checksum.

    It numbered the words afresh, and had a matrix for any column with at most one value a list.
    """
    data = from_long_table(table.filter(COLUMNS), str(path))
    words = pd.Series(data.words[data.presented > 0])
    if all(is_numeral(word) and word != "0" for word in data.vocabulary):
        ids = words.astype(int).to_numpy()
    else:
        ids = pd.factorize(map_distinct(words, word_key), sort=True)[0] + 1

    rows = table.drop(columns=list(EVENT_COLUMNS)).groupby(list(data.keys))
    constant = rows.nunique().max() <= 1
    lists = rows.first().loc[:, constant].reset_index()
    return list_matrices(lists) | event_matrices(data, ids)
