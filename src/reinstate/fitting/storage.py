"""The files of a saved fit."""

from pathlib import Path

import pandas as pd

from reinstate.data.cells import labels, numbers
from reinstate.data.delimited import read_delimited
from reinstate.data.files import PathLike
from reinstate.errors import StorageError
from reinstate.fitting.folder import RUN, Folder

FITS, DIAGNOSTICS, WEIGHTS = "fits.csv", "diagnostics.csv", "weights.safetensors"
PROFILES, POPULATION, POSTERIOR = "profiles.csv", "population.csv", "posterior.nc"
FOLDER = Folder("reinstate-fit", 1, (FITS, DIAGNOSTICS, WEIGHTS, PROFILES, POPULATION, POSTERIOR))
DIAGNOSTIC_COLUMNS = ["subject", "lists", "events", "converged", "at_bound"]
TEXT_COLUMNS = ["converged", "at_bound", "unidentified", "stage", "measure", "parameter", "term"]


def folder_of(params: PathLike) -> Path | None:
    """The saved fit that a parameter file is the `fits.csv` of, if any."""
    path = Path(params)
    return path.parent if path.name == FITS and path.with_name(RUN).exists() else None


def read_tables(folder: PathLike, names: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The fitted values and the diagnostics, with the types that they were saved from."""
    table = read_table(Path(folder) / FITS, ["subject", "nll", *names])
    diagnostics = read_table(Path(folder) / DIAGNOSTICS, DIAGNOSTIC_COLUMNS)
    if not table["subject"].equals(diagnostics["subject"]):
        raise StorageError(f"{folder}: {FITS} and {DIAGNOSTICS} differ in subjects. Fit again.")
    diagnostics["converged"] = diagnostics["converged"].str.lower() == "true"
    return table, diagnostics.astype({"lists": "int64", "events": "int64"})


def read_table(path: Path, required: list[str]) -> pd.DataFrame:
    """A table that a run saved, whose `required` columns have no gap."""
    table = read_delimited(path, required).reset_index(drop=True)
    for name in table.columns.difference(["subject"]):
        table[name] = table[name].astype("str") if name in TEXT_COLUMNS else numbers(table[name])
    if table.empty or table.reindex(columns=required).isna().any(axis=None):
        raise StorageError(f"{path} has lost rows, columns or numbers. Restore it, or fit again.")
    return table.assign(subject=labels(table["subject"])) if "subject" in table else table
