"""The one way out for recall data."""

from pathlib import Path

from reinstate.data.dataset import RecallData
from reinstate.data.delimited import write_csv, write_text
from reinstate.data.files import PathLike, write_file
from reinstate.data.formats import hdf5, records
from reinstate.data.formats.tables import EXCEL, PARQUET
from reinstate.errors import StorageError


def write(data: RecallData, path: PathLike, *, overwrite: bool) -> None:
    """In the format that the name's ending says, and as CSV if it says none."""
    suffix = Path(path).suffix.lower()
    if suffix in (*EXCEL, ".mat"):
        raise StorageError(
            f"{suffix} files are read, not written. Use .csv, .tsv, .json, .parquet or .h5."
        )
    if suffix in hdf5.SUFFIXES:
        write_file(path, hdf5.serialise(data), overwrite=overwrite)
    elif suffix in PARQUET:
        write_file(path, data.to_frame().to_parquet(index=False), overwrite=overwrite)
    elif records.suffix_of(Path(path)) in records.SUFFIXES:
        write_text(records.format_json(data.to_frame(), Path(path)), path, overwrite=overwrite)
    else:
        write_csv(data.to_frame(), path, overwrite=overwrite)
