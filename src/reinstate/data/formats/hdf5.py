"""jaxcmr's HDF5: a group `data` of transposed integer matrices.

That has no room for words, errors or text ids. So our files also hold the long table, in a group
that jaxcmr does not read.
"""

import io
from pathlib import Path

import numpy as np
import pandas as pd

from reinstate.data.cells import PLAIN_INTEGER, map_distinct, word_key
from reinstate.data.dataset import RecallData, pad
from reinstate.data.files import require_small, unreadable_as
from reinstate.data.formats.matrices import Matrices, labels_of
from reinstate.data.long_table import MAX_LIST_LENGTH, from_long_table
from reinstate.data.options import Reading
from reinstate.errors import DataError

SUFFIXES = (".h5", ".hdf5")
TABLE, VERSION = "reinstate/long_table", 1


def serialise(data: RecallData) -> bytes:
    """The file's bytes."""
    import h5py

    content = io.BytesIO()
    with h5py.File(content, "w") as file:
        for name, matrix in _matrices(data).items():
            file.create_dataset(f"data/{name}", data=matrix.T, compression="gzip")
        table = np.frombuffer(data.to_frame().to_parquet(index=False), np.uint8)
        file.create_dataset(TABLE, data=table).attrs["format_version"] = VERSION
    return content.getvalue()


def read_hdf5(path: Path, reading: Reading) -> pd.DataFrame:
    """The long table."""
    import h5py

    with unreadable_as(path, "HDF5"), h5py.File(path) as file:
        sets = {k: v for k, v in file.get("data", {}).items() if isinstance(v, h5py.Dataset)}
        require_small(path, sum(each.nbytes for each in sets.values()))
        fields = {name: np.atleast_1d(each[()]).T for name, each in sets.items()}
        if TABLE in file and file[TABLE].attrs["format_version"] != VERSION:
            raise DataError(f"{path} was written by a later release. Upgrade reinstate.")
        table = pd.read_parquet(io.BytesIO(file[TABLE][()].tobytes())) if TABLE in file else None
    if table is not None:
        written = _matrices(from_long_table(table, str(path)))
        if written.keys() == fields.keys() and all(
            np.array_equal(written[k], fields[k]) for k in fields
        ):
            return table
        reading.notes.append("Its matrices were changed since it was written, so they were read.")
    return _from_matrices(fields, str(path), reading)


def _from_matrices(fields: dict[str, np.ndarray], source: str, reading: Reading) -> pd.DataFrame:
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
    words = np.where(codes == 0, "", labels_of(ids, reading))
    if "listLength" in fields:
        words[np.arange(words.shape[1]) >= fields.pop("listLength").reshape(-1, 1)] = ""
    # Even where its shape fits, it counts errors that `recalls` has had removed.
    if fields.pop("rec_itemids", None) is not None:
        reading.notes.append("Left out rec_itemids, which does not line up with recalls.")
    study = Matrices(source, words, recalls, by_position=True)
    study.adopt(
        {k: v.astype(str) if v.dtype.kind in "SO" else v for k, v in fields.items()}, reading
    )
    if not (recalls < 0).any():
        reading.notes.append(
            "It marks no intrusions, so transitions run across any that were removed."
        )
    return study.long_table(reading)


def _matrices(data: RecallData) -> dict[str, np.ndarray]:
    studied, length = data.presented > 0, data.presented.shape[1]
    words = pd.Series(data.words[studied])
    numbered = all(
        PLAIN_INTEGER.fullmatch(word) and word.isdecimal() and int(word) for word in words.unique()
    )
    ids = (
        words.astype(int)
        if numbered
        else pd.factorize(map_distinct(words, word_key), sort=True)[0] + 1
    )
    order = np.pad(data.first_presentations.cumsum(axis=1), ((0, 0), (1, 0)))
    recalls = data.cleaned_recalls()
    matrices = {
        "listLength": data.list_lengths[:, None],
        "pres_itemnos": np.take_along_axis(order, data.presented, axis=1).astype(int),
        "pres_itemids": pad(np.asarray(ids), data.list_lengths),
        "recalls": np.pad(recalls, ((0, 0), (0, length)))[:, :length].astype(int),
    }
    for name, column in data.lists.items():
        if str(name).isidentifier() and name not in (*matrices, "rec_itemids"):
            usable = pd.api.types.is_numeric_dtype(column) and column.notna().all()
            values = column if usable else pd.factorize(column, sort=True)[0] + 1
            matrices[str(name)] = np.asarray(values)[:, None]
    return matrices
