"""The folder that Figures 4, 5 and 6 share, to which each is added in turn."""

import pandas as pd

from reinstate.data.run_file import Record, require_whole
from reinstate.errors import StorageError
from reinstate.runs.folder import REMEDY, Claim, Files, Folder
from reinstate.runs.identity import versions
from reinstate.runs.tables import read_table

FIGURES = ("fig4", "fig5", "fig6")
STATISTICS = {"fig4": "fig4_rational.csv", "fig6": "fig6_tests.csv"}
ENDINGS = (".csv", ".png", ".pdf", ".html", "_networks.csv", "_claims.csv")
FILES = (*(figure + ending for figure in FIGURES for ending in ENDINGS), *STATISTICS.values())
FOLDER = Folder(
    "reinstate-optimal-recall",
    files=FILES,
    entries=("model", "versions"),
    files_of_version_1=lambda _record, folder: [name for name in FILES if (folder / name).exists()],
)
# The columns of whole numbers in each table that is read back.
INTEGERS = {
    "fig4.csv": ["x"],
    "fig5.csv": ["x", "y"],
    "fig6.csv": ["x"],
    "fig4_rational.csv": [],
    "fig6_tests.csv": ["units", "positions"],
}


def has_figure(claim: Claim, figure: str, inputs: Record) -> bool:
    """Whether the folder has the figure's tables. Tables from other `inputs` are refused."""
    if claim.overwrite or not claim.finished:
        return False
    record = FOLDER.read(claim.folder)
    tables = [f"{figure}.csv", STATISTICS.get(figure, f"{figure}.csv")]
    if not all(name in record["files"] and (claim.folder / name).exists() for name in tables):
        return False
    # Release 0.1.0 did not record the inputs.
    saved = record["outcome"].get("inputs", {}).get(figure, inputs)
    differing = [name for name in saved | inputs if saved.get(name) != inputs.get(name)]
    if differing:
        raise StorageError(
            f"{claim.folder} holds a {figure} that differs in {', '.join(differing)}. {REMEDY}"
        )
    return True


def read_figure(claim: Claim, figure: str) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """A saved figure's numbers, and its statistics if it has any."""
    checksums = FOLDER.read(claim.folder)["files"]

    def read(name: str) -> pd.DataFrame:
        require_whole(claim.folder / name, checksums[name])
        return read_table(claim.folder / name, [], ["panel", "measure", "series"], INTEGERS[name])

    statistics = read(STATISTICS[figure]) if figure in STATISTICS else None
    return read(f"{figure}.csv"), statistics


def lost_files(claim: Claim, figure: str) -> list[str]:
    """The files that were written for a figure and are no longer there."""
    written = FOLDER.read(claim.folder)["files"]
    of_figure = [name for name in FILES if name.startswith(figure) and name in written]
    return [name for name in of_figure if not (claim.folder / name).exists()]


def add_figure(claim: Claim, figure: str, inputs: Record, files: Files) -> None:
    """Write a figure's files, and record its inputs beside those of the folder's other figures."""
    earlier = FOLDER.read(claim.folder)["outcome"].get("inputs", {}) if claim.finished else {}
    claim.write({"versions": versions(), "inputs": earlier | {figure: inputs}}, files)
