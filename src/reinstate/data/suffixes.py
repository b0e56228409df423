"""The endings of file names, by format."""

from pathlib import Path

EGG = ".egg"
FIVE_LINES = ".dat"
EXCEL = (".xlsx", ".xlsm", ".xls", ".ods")
HDF5 = (".h5", ".hdf5")
JSON_LINES = (".jsonl", ".ndjson")
JSON = (".json", *JSON_LINES)
MATLAB = ".mat"
PARQUET = (".parquet", ".pq")


def before_gz(path: Path) -> str:
    """The ending of a file's name in lower case, before any `.gz`: `.json` for `a.json.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix
