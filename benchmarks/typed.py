"""Spelling correction against a lab's own scoring, and the time to read typed recall."""

import sys
import tempfile
from pathlib import Path

import pandas as pd
from timing import REINSTATE, SHARED, check, machine, timed

import reinstate

OPTIONS = {
    "subject": "participant",
    "list": "trial",
    "study_words": "words",
    "recall_words": "response",
    "spelling": "true",
}
# The rules were chosen on this many participants, the first in the file.
TUNED_ON = 40


def exact_matches(table: pd.DataFrame, column: str) -> set[tuple]:
    """Each (participant, trial, word) whose word is among the responses in this column."""
    matches = set()
    for row in table.to_dict("records"):
        words = set(row[column].split(";")) & set(row["words"].split(";"))
        matches |= {(row["participant"], row["trial"], word) for word in words}
    return matches


def share_left(table: pd.DataFrame, label: str) -> float:
    """Our disagreements with the lab, as a share of exact matching's. Both are printed."""
    data = reinstate.read(table.drop(columns="corrected"), **OPTIONS)
    recalls = data.to_frame().query("trial_type == 'recall'")[data.correct[data.recalls != 0]]
    ours = {tuple(row) for row in recalls[["subject", "list", "item"]].to_numpy()}
    by_lab = exact_matches(table, "corrected")
    exact = len(exact_matches(table, "response") ^ by_lab)
    print(
        f"{label}: exact matching differs on {exact} words. We score {len(ours - by_lab)} that the "
        f"lab does not, and miss {len(by_lab - ours)}."
    )
    return len(ours ^ by_lab) / exact


def seconds_to_read(table: pd.DataFrame, copies: int) -> float:
    """The time of a whole command on this many copies of the table, which is printed."""
    parts = [table.assign(participant=table["participant"] + f"-{n}") for n in range(copies)]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "typed.csv")
        pd.concat(parts).to_csv(path, index=False)
        options = [f"--read={name}={value}" for name, value in OPTIONS.items()]
        run = timed([*REINSTATE, "analyze", path, "--measure", "spc", *options])
    print(f"{copies * len(table):,} lists: {run.seconds:.1f} s, {run.peak_megabytes:.0f} MB")
    return run.seconds


if __name__ == "__main__":
    print(machine())
    typed = pd.read_csv(SHARED / "data/typed/typed.csv", keep_default_na=False)
    seconds = {copies: seconds_to_read(typed, copies) for copies in (1, 10, 100)}
    both = typed.merge(pd.read_csv(SHARED / "data/typed/corrected.csv", keep_default_na=False))
    is_tuned_on = both["participant"].isin(both["participant"].unique()[:TUNED_ON])
    share_left(both[is_tuned_on], "Tuned on")
    met = [
        check("Share left", share_left(both[~is_tuned_on], "The others"), at_most=0.3),
        check("Seconds for ten times the file", seconds[10], at_most=10),
        check("A hundred times, over ten times", seconds[100] / seconds[10], at_most=12),
    ]
    sys.exit(not all(met))
