"""Drawing Figure 3."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from reinstate.analysis.distance import COMPARED
from reinstate.report.curves import COLOURS, LABELS, MARKERS

MAIN = "90-5-5"
PEOPLE, CMR, FLOOR = "people", "cmr_paper", "noise_floor"
NETWORK, POINTER = "seq2seq", "seq2seq_pointer"
NAMES = {
    PEOPLE: "People (test lists)",
    CMR: "CMR",
    NETWORK: "Seq2seq",
    POINTER: "Pointer",
    FLOOR: "Noise floor",
}
STYLES = {
    PEOPLE: COLOURS[0],
    CMR: COLOURS[1],
    NETWORK: COLOURS[2],
    POINTER: COLOURS[3],
    FLOOR: "#8a949c",
}
GRID = 3, 4


def draw(curves: pd.DataFrame, errors: pd.DataFrame, tests: pd.DataFrame, note: str) -> Figure:
    """Panels A to C: the first twelve subjects. D to F: the group. G to I: everyone's errors."""
    figure = Figure(figsize=(13, 11), layout="constrained")
    panels = np.asarray(figure.subfigures(3, 3, height_ratios=(1.15, 1, 1)))
    for column, measure in enumerate(COMPARED):
        chosen = f"condition == '{MAIN}' and measure == '{measure}'"
        _subjects(panels[0, column], curves.query(chosen), measure)
        _group(panels[1, column].subplots(), curves.query(chosen), measure)
        _errors(
            panels[2, column].subplots(),
            errors.query(chosen),
            tests.query(chosen).set_index("network").loc[NETWORK].to_dict(),
        )
        for row in range(3):
            title = f"{'ABCDEFGHI'[3 * row + column]}  {LABELS[measure].title}"
            panels[row, column].suptitle(title, x=0.02, ha="left", fontweight="bold")
    panels[1, 1].axes[0].legend(frameon=False)
    figure.supxlabel(
        "Curves are of held-out lists; bands are standard errors over subjects. The noise floor is "
        "the error of a subject's own fitted lists as a prediction.\n"
        "Seq2seq is the paper's network, confined to list words. Pointer reads out by softmax over "
        f"unrecalled items, which is not in the paper. {note}",
        fontsize=9,
        parse_math=False,
    )
    return figure


def _subjects(panel: SubFigure, curves: pd.DataFrame, measure: str) -> None:
    axes = panel.subplots(*GRID, sharex=True, sharey=True).ravel()
    for ax in axes:
        ax.set_visible(False)
    for ax, (subject, rows) in zip(axes, curves.groupby("subject", sort=False), strict=False):
        for source in (PEOPLE, CMR, NETWORK):
            ax.plot(rows["x"], rows[source], color=STYLES[source], linewidth=1)
        ax.set(visible=True, ylim=(-0.03, 1.03), yticks=(0, 1), xticks=rows["x"].iloc[[0, -1]])
        ax.set_title(str(subject), fontsize=8, pad=2, parse_math=False)
        ax.tick_params(labelsize=8)
        ax.spines[["top", "right"]].set_visible(False)
    panel.supxlabel(LABELS[measure].x, fontsize=10)


def _group(ax: Axes, curves: pd.DataFrame, measure: str) -> None:
    for source, marker in zip((PEOPLE, CMR, NETWORK, POINTER), MARKERS, strict=False):
        values = curves.groupby("x")[source]
        mean, error, colour = values.mean(), values.sem(), STYLES[source]
        ax.fill_between(
            mean.index, mean - error, mean + error, color=colour, alpha=0.2, linewidth=0
        )
        ax.plot(mean, color=colour, marker=marker, markersize=3.5, label=NAMES[source])
    ax.set(xlabel=LABELS[measure].x, ylabel=LABELS[measure].y, ylim=(0, None))
    ax.locator_params(axis="x", integer=True)
    ax.spines[["top", "right"]].set_visible(False)


def _errors(ax: Axes, errors: pd.DataFrame, test: Mapping) -> None:
    sources = CMR, NETWORK, POINTER, FLOOR
    jitter = np.random.default_rng(0).uniform(-0.2, 0.2, len(errors))
    for x, source in enumerate(sources):
        ax.scatter(x + jitter, errors[source], s=9, color=STYLES[source], alpha=0.55, linewidths=0)
        ax.hlines(errors[source].mean(), x - 0.3, x + 0.3, color=COLOURS[0])
    ax.axhline(test[FLOOR], color=STYLES[FLOOR], linestyle="--", linewidth=1, zorder=0)
    ax.set_xticks(range(len(sources)), [NAMES[source] for source in sources])
    ax.set(ylabel="RMSE on test lists", ylim=(0, None))
    if np.isnan(test["p"]):
        outcome = "too few data for a test"
    else:
        outcome = f"W = {test['w']:g}, n = {test['subjects']}, p = {test['p']:.2g}"
    ax.set_title(f"Seq2seq vs CMR: {outcome}", fontsize=9)
    ax.spines[["top", "right"]].set_visible(False)
