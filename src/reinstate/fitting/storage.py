"""A fit's folder: plain, versioned files."""

import json
import os
from pathlib import Path

import pandas as pd

from reinstate.data.cells import labels, numbers
from reinstate.data.delimited import read_delimited, write_csv
from reinstate.data.files import PathLike, write_file
from reinstate.errors import StorageError
from reinstate.fitting.record import Record

FORMAT = "reinstate-fit"
FORMAT_VERSION = 1
RUN, FITS, DIAGNOSTICS, REPORT = FILES = "run.json", "fits.csv", "diagnostics.csv", "report.html"
DIAGNOSTIC_COLUMNS = ["subject", "lists", "events", "converged", "at_bound"]


def check_folder(folder: PathLike, run: Record, *, overwrite: bool) -> None:
    """Refuse a folder that cannot be written, or whose files this run would replace."""
    folder = Path(folder)
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise StorageError(f"{existing} is not a folder that can be written to. Name another.")
    present = [name for name in FILES if (folder / name).exists()]
    if overwrite or not present:
        return
    saved = read_record(folder)["run"] if RUN in present else None
    if saved != run:
        held = (
            f"a {present[0]} that is not from a saved fit"
            if saved is None
            else f"a run that differs in {', '.join(k for k in run if saved.get(k) != run[k])}"
        )
        raise StorageError(
            f"{folder} holds {held}. Name another folder, or replace it with --overwrite "
            "(overwrite=True in Python)."
        )


def write_folder(
    folder: PathLike,
    run: Record,
    outcome: Record,
    table: pd.DataFrame,
    diagnostics: pd.DataFrame,
    *,
    overwrite: bool,
) -> None:
    """Write the files. `run.json` comes last, so a folder that has it is complete."""
    folder = Path(folder)
    check_folder(folder, run, overwrite=overwrite)
    if overwrite:
        for name in (RUN, REPORT):
            (folder / name).unlink(missing_ok=True)
    write_csv(table, folder / FITS, overwrite=overwrite)
    write_csv(diagnostics, folder / DIAGNOSTICS, overwrite=overwrite)
    record = {"format": FORMAT, "format_version": FORMAT_VERSION, "run": run, "outcome": outcome}
    write_file(folder / RUN, json.dumps(record, indent=2) + "\n", overwrite=True)


def read_record(folder: PathLike) -> Record:
    """The contents of `run.json`."""
    path = Path(folder) / RUN
    try:
        record = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise StorageError(
            f"{path} cannot be read ({getattr(error, 'strerror', error)}). Name a folder that "
            "`reinstate fit` or Fit.save wrote."
        ) from None
    if not isinstance(record, dict) or record.get("format") != FORMAT:
        raise StorageError(f"{path} is not from a saved fit. Name another folder.")
    if record.get("format_version") != FORMAT_VERSION:
        raise StorageError(
            f"{path} has format version {record.get('format_version')}, and this release reads "
            f"version {FORMAT_VERSION}. Upgrade reinstate."
        )
    return record


def saved_options(params: PathLike, model: str) -> Record:
    """The options that a saved fit's `fits.csv` was fitted with. Other files have none."""
    path = Path(params)
    if path.name != FITS or not path.with_name(RUN).exists():
        return {}
    saved = read_record(path.parent).get("run", {}).get("model", {})
    return saved.get("options", {}) if saved.get("name") == model else {}


def read_tables(folder: PathLike, names: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The fitted values and the diagnostics, with the types that they were saved from."""
    table = _read_table(Path(folder) / FITS, ["subject", "nll", *names], ["nll", *names])
    diagnostics = _read_table(Path(folder) / DIAGNOSTICS, DIAGNOSTIC_COLUMNS, ["lists", "events"])
    if not table["subject"].equals(diagnostics["subject"]):
        raise StorageError(f"{folder}: {FITS} and {DIAGNOSTICS} differ in subjects. Fit again.")
    diagnostics["converged"] = diagnostics["converged"].str.lower() == "true"
    return table, diagnostics.astype({"lists": "int64", "events": "int64", "at_bound": "str"})


def _read_table(path: Path, columns: list[str], numeric: list[str]) -> pd.DataFrame:
    cells = read_delimited(path, columns).reindex(columns=columns).reset_index(drop=True)
    table = cells.assign(**{name: numbers(cells[name]) for name in numeric})
    if table.empty or table.isna().any(axis=None):
        raise StorageError(f"{path} has lost rows, columns or numbers. Restore it, or fit again.")
    return table.assign(subject=labels(table["subject"]))
