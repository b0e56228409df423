"""The files of a saved fit."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd

from reinstate.data.run_file import Record, damaged
from reinstate.models import Model
from reinstate.models.saved import FIT_FORMAT, FITS
from reinstate.models.weights import WEIGHTS
from reinstate.runs.folder import Folder
from reinstate.runs.tables import read_table

DIAGNOSTICS, PROFILES = "diagnostics.csv", "profiles.csv"
POPULATION, POSTERIOR = "population.csv", "posterior.nc"
DIAGNOSTIC_COLUMNS = ["subject", "lists", "events", "converged", "at_bound"]


def _files_of_version_1(record: Record, _folder: Path) -> list[str]:
    files = [FITS, DIAGNOSTICS]
    if "vectors" in record["run"].get("model", {}).get("options", {}):
        files.append(WEIGHTS)
    if record["run"].get("intervals"):
        files.append(PROFILES)
    if "divergences" in record["outcome"]:
        files += [POPULATION, POSTERIOR]
    return files


FOLDER = Folder(
    FIT_FORMAT,
    files=(FITS, DIAGNOSTICS, WEIGHTS, PROFILES, POPULATION, POSTERIOR),
    entries=(
        *("model", "data", "pooled", "masks", "lb", "unordered", "method", "seed"),
        *("source", "summary", "versions", "removed"),
    ),
    files_of_version_1=_files_of_version_1,
)


def read_tables(
    folder: Path, parameters: list[str], blank: Collection[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The fitted values and the diagnostics. Only the `blank` subjects may lack values."""
    table = read_table(folder / FITS, ["subject"])
    fitted = table[~table["subject"].astype(str).isin(blank)]
    if fitted.reindex(columns=["nll", *parameters]).isna().any(axis=None):
        raise damaged(folder / FITS, "it has lost columns or numbers")
    text = ["converged", "at_bound", "unidentified"]
    diagnostics = read_table(folder / DIAGNOSTICS, DIAGNOSTIC_COLUMNS, text, ["lists", "events"])
    if not table["subject"].equals(diagnostics["subject"]):
        shorter = FITS if len(table) <= len(diagnostics) else DIAGNOSTICS
        raise damaged(folder / shorter, f"{FITS} and {DIAGNOSTICS} differ in subjects")
    diagnostics["converged"] = diagnostics["converged"].str.lower() == "true"
    return table, diagnostics


def read_profiles(folder: Path, table: pd.DataFrame) -> pd.DataFrame:
    """The profiles of the subjects in `table`."""
    profiles = read_table(folder / PROFILES, ["subject", "value"], ["parameter"])
    if profiles["subject"].nunique() < len(table):
        raise damaged(folder / PROFILES, "it has lost subjects")
    return profiles


def read_population(folder: Path, model: Model) -> tuple[pd.DataFrame, bytes]:
    """A hierarchical fit's table, and the bytes of its draws."""
    import h5py

    population = read_table(folder / POPULATION, ["estimate"], ["term", "parameter", "reference"])
    # The standard deviations come last.
    if (population["term"] == "sd").sum() < sum(each.free for each in model.parameters):
        raise damaged(folder / POPULATION, "it has lost rows")
    try:
        h5py.File(folder / POSTERIOR).close()
    except OSError as error:
        raise damaged(folder / POSTERIOR, f"it cannot be read ({error})") from None
    return population, (folder / POSTERIOR).read_bytes()
