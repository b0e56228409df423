"""Writing recall data, in the format that the file's name says."""

import json
from pathlib import Path

import pandas as pd

from reinstate.data import suffixes
from reinstate.data.columns import RecallColumns
from reinstate.data.delimited import write_csv, write_text
from reinstate.data.files import PathLike, write_file
from reinstate.data.write_hdf5 import hdf5_bytes
from reinstate.errors import StorageError


def write(data: RecallColumns, path: PathLike, *, overwrite: bool) -> None:
    """Write the data in the format that the name's ending says, and as CSV if it says none."""
    suffix = Path(path).suffix.lower()
    text_suffix = suffixes.before_gz(Path(path))
    if suffix in (*suffixes.EXCEL, suffixes.MATLAB):
        raise StorageError(
            f"{suffix} files are read, not written. Use .csv, .tsv, .json, .parquet or .h5."
        )
    if suffix in suffixes.HDF5:
        data.require_order("jaxcmr's format")
        write_file(path, hdf5_bytes(data), overwrite=overwrite)
    elif suffix in suffixes.PARQUET:
        write_file(path, data.to_frame().to_parquet(index=False), overwrite=overwrite)
    elif text_suffix in suffixes.JSON:
        write_text(_format_json(data.to_frame(), text_suffix), path, overwrite=overwrite)
    else:
        write_csv(data.to_frame(), path, overwrite=overwrite)


def _format_json(table: pd.DataFrame, suffix: str) -> str:
    """A table as JSON text with a record for each row, in the layout that the suffix says."""
    rows = table.astype(object).where(table.notna(), None).to_dict("records")
    records = [json.dumps(row, ensure_ascii=False, default=str) for row in rows]
    if suffix in suffixes.JSON_LINES:
        return "\n".join(records) + "\n"
    return "[\n" + ",\n".join(records) + "\n]\n"
