"""The numbers of Figures 4, 5 and 6. Each figure is drawn from its table and nothing else."""

import string
from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from reinstate.analysis.distance import COMPARED
from reinstate.data import RecallData
from reinstate.evaluation.paired import paired_test
from reinstate.paper.patients import read_patients as read_patients
from reinstate.training import Optimization
from reinstate.training.reward.behaviour import pooled_curves

# Trained networks, by their number of units and whether they have attention.
Runs = Mapping[tuple[int, bool], Optimization]

COLUMNS = ["panel", "measure", "series", "x", "y", "value", "error"]
ATTENTION = {True: "With attention", False: "Without attention"}
PEOPLE = "People"
RATIONAL = "Rational-CMR"
# Which checkpoints are shown, as fractions of the way through them. Fixed, and not picked by eye.
EARLY_CHECKPOINTS = (0, 0.1, 0.2, 0.3, 0.45)
ABLATION_CHECKPOINTS = (0.2, 0.45)


def fig4(run: Optimization, rational: RecallData, people: RecallData) -> pd.DataFrame:
    """A–C the optimum, D–F checkpoints, G–I recall order over training, J–L losses and reward."""
    optimal = {
        f"Seq2seq, {run.model.hidden} units": final_curves(run),
        RATIONAL: pooled_curves(rational),
    }
    early = dict(_checkpoints(run, run.curves, EARLY_CHECKPOINTS))
    early[PEOPLE] = pooled_curves(people)
    parts = [_curves("ABC", optimal), _curves("DEF", early)]

    steps = run.steps_so_far(run.checkpoints)
    for panel, measure in (("G", "recency"), ("H", "primacy"), ("I", "lag_minus_1")):
        parts.append(_time_course(panel, measure, steps, run.checkpoints))
    by_reward = run.history[run.history["stage"] == "reward"]
    for panel, measure in (("J", "actor_loss"), ("K", "critic_loss"), ("L", "reward")):
        parts.append(_time_course(panel, measure, by_reward["step"], by_reward))
    return _joined(parts)


def fig5(runs: Runs) -> pd.DataFrame:
    """The attention on position `y` before output `x` at some checkpoints, a panel each size."""
    parts = []
    for number, ((size, _), run) in enumerate(runs.items()):
        panel = string.ascii_uppercase[number]
        for name, rows in _checkpoints(run, run.attention, (*EARLY_CHECKPOINTS, 1)):
            cells = rows.rename(columns={"output": "x", "position": "y", "weight": "value"})
            parts.append(cells.assign(panel=panel, measure=f"attention, {size} units", series=name))
    return _joined(parts)


def fig6(runs: Runs, patients: pd.DataFrame | None) -> pd.DataFrame:
    """A–C patients, D–F the middle size with and without attention, G and H every size."""
    sizes = sorted({size for size, _ in runs})
    middle_size = sizes[len(sizes) // 2]
    series = {}
    for attention, label in ATTENTION.items():
        run = runs[middle_size, attention]
        series[f"{label}, {middle_size} units"] = final_curves(run)
        for name, curves in _checkpoints(run, run.curves, ABLATION_CHECKPOINTS):
            series[f"{label}, {name.lower()}"] = curves

    parts = []
    if patients is not None and len(patients):
        groups = {str(name): rows for name, rows in patients.groupby("group", sort=False)}
        parts.append(_curves("ABC", groups))
    ends = last_checkpoints(runs).sort_values("attention", ascending=False, kind="stable")
    by_size = pd.DataFrame({"series": ends["attention"].map(ATTENTION), "x": ends["units"]})
    parts += [
        _curves("DEF", series),
        by_size.assign(panel="G", measure="recall", value=ends["recall"]),
        by_size.assign(panel="H", measure="primacy", value=ends["primacy"]),
    ]
    return _joined(parts)


def ablation_tests(runs: Runs) -> pd.DataFrame:
    """For each size, the Wilcoxon test of whether attention improves recall.

    As in the paper, it is one-sided, over the serial positions of one pair of networks.
    """
    rows = []
    for size in sorted({size for size, _ in runs}):
        with_attention = _final_recall(runs[size, True])
        without_attention = _final_recall(runs[size, False])
        test = paired_test(with_attention - without_attention, "greater")
        rows.append(
            {
                "units": size,
                "with": with_attention.mean(),
                "without": without_attention.mean(),
                "positions": test["subjects"],
                "w": test["w"],
                "p": test["p"],
            }
        )
    return pd.DataFrame(rows)


def last_checkpoints(runs: Runs) -> pd.DataFrame:
    """A row for each network, with the scores of its last checkpoint."""
    rows = []
    for (size, attention), run in runs.items():
        scores = run.checkpoints.iloc[-1].drop(["stage", "step"])
        rows.append({"units": size, "attention": attention, **scores})
    return pd.DataFrame(rows)


def final_curves(run: Optimization) -> pd.DataFrame:
    """The curves at the end of training."""
    steps = run.steps_so_far(run.curves)
    return run.curves[steps == steps.max()]


def _final_recall(run: Optimization) -> np.ndarray:
    """The probability of recall at each serial position, at the end of training."""
    return final_curves(run).query("measure == 'spc'")["value"].to_numpy()


def _checkpoints(
    run: Optimization, table: pd.DataFrame, fractions: tuple[float, ...]
) -> Iterator[tuple[str, pd.DataFrame]]:
    """The name and rows of the checkpoint nearest to each fraction of the way through them."""
    steps = run.steps_so_far(table)
    for step in np.unique(np.quantile(steps.unique(), fractions, method="nearest")):
        name = "Optimised" if step == steps.max() else f"Step {step:,}"
        yield name, table[steps == step]


def _curves(panels: str, series: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """The rows of three panels, whose letters go to the SPC, first recall and lag-CRP in turn."""
    table = pd.concat(curves.assign(series=name) for name, curves in series.items())
    panel_of_measure = dict(zip(COMPARED, panels, strict=True))
    return table.assign(panel=table["measure"].map(panel_of_measure))


def _time_course(panel: str, measure: str, steps: pd.Series, table: pd.DataFrame) -> pd.DataFrame:
    """The rows of a panel that shows one column of a table over the steps of training."""
    values = table.get(measure)
    return pd.DataFrame(
        {"panel": panel, "measure": measure, "series": "", "x": steps, "value": values}
    )


def _joined(parts: list[pd.DataFrame]) -> pd.DataFrame:
    """One table of all the parts, in order of panel, without the columns that none uses."""
    table = pd.concat(parts).reindex(columns=COLUMNS).sort_values("panel", kind="stable")
    table = table.dropna(axis=1, how="all")
    return table.astype({"x": int, "value": float}).reset_index(drop=True)
