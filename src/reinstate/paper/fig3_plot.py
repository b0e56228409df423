"""Drawing Figure 3."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from reinstate.analysis.distance import COMPARED
from reinstate.report.style import (
    BLUE,
    GREEN,
    GREY,
    INK,
    LABELS,
    MARKERS,
    ORANGE,
    hide_frame,
)

# The condition that is drawn: the paper's split into training, validation and test lists.
MAIN = "90-5-5"
# The sources of curves, which are columns of the tables.
PEOPLE = "people"
CMR = "cmr_paper"
NETWORK = "seq2seq"
POINTER = "seq2seq_pointer"
FLOOR = "noise_floor"
NAMES = {
    PEOPLE: "People (test lists)",
    CMR: "CMR",
    NETWORK: "Seq2seq",
    POINTER: "Pointer",
    FLOOR: "Noise floor",
}
SOURCE_COLOURS = {
    PEOPLE: INK,
    CMR: ORANGE,
    NETWORK: BLUE,
    POINTER: GREEN,
    FLOOR: GREY,
}
SUBJECT_GRID = (3, 4)
PANEL_LETTERS = ("ABC", "DEF", "GHI")


def draw(curves: pd.DataFrame, errors: pd.DataFrame, tests: pd.DataFrame, note: str) -> Figure:
    """Panels A to C: the first twelve subjects. D to F: the group. G to I: everyone's errors."""
    figure = Figure(figsize=(13, 11), layout="constrained")
    panels = np.asarray(figure.subfigures(3, 3, height_ratios=(1.15, 1, 1)))
    for column, measure in enumerate(COMPARED):
        chosen = f"condition == '{MAIN}' and measure == '{measure}'"
        _subjects(panels[0, column], curves.query(chosen), measure)
        _group(panels[1, column].subplots(), curves.query(chosen), measure)
        test = tests.query(chosen).set_index("network").loc[NETWORK].to_dict()
        _errors(panels[2, column].subplots(), errors.query(chosen), test)
        for row, letters in enumerate(PANEL_LETTERS):
            title = f"{letters[column]}  {LABELS[measure].title}"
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
    """Draw a small plot for each of the first subjects."""
    axes = panel.subplots(*SUBJECT_GRID, sharex=True, sharey=True).ravel()
    for ax in axes:
        ax.set_visible(False)
    for ax, (subject, rows) in zip(axes, curves.groupby("subject", sort=False), strict=False):
        for source in (PEOPLE, CMR, NETWORK):
            ax.plot(rows["x"], rows[source], color=SOURCE_COLOURS[source], linewidth=1)
        ax.set(visible=True, ylim=(-0.03, 1.03), yticks=(0, 1), xticks=rows["x"].iloc[[0, -1]])
        ax.set_title(str(subject), fontsize=8, pad=2, parse_math=False)
        ax.tick_params(labelsize=8)
        hide_frame(ax)
    panel.supxlabel(LABELS[measure].x, fontsize=10)


def _group(ax: Axes, curves: pd.DataFrame, measure: str) -> None:
    """Draw the mean curve of each source, with its standard error over subjects."""
    for source, marker in zip((PEOPLE, CMR, NETWORK, POINTER), MARKERS, strict=False):
        values = curves.groupby("x")[source]
        mean = values.mean()
        error = values.sem()
        colour = SOURCE_COLOURS[source]
        ax.fill_between(
            mean.index, mean - error, mean + error, color=colour, alpha=0.2, linewidth=0
        )
        ax.plot(mean, color=colour, marker=marker, markersize=3.5, label=NAMES[source])
    ax.set(xlabel=LABELS[measure].x, ylabel=LABELS[measure].y, ylim=(0, None))
    ax.locator_params(axis="x", integer=True)
    hide_frame(ax)


def _errors(ax: Axes, errors: pd.DataFrame, test: Mapping) -> None:
    """Draw each subject's RMSE under each predictor, with the Wilcoxon test as a title."""
    sources = CMR, NETWORK, POINTER, FLOOR
    jitter = np.random.default_rng(0).uniform(-0.2, 0.2, len(errors))
    for x, source in enumerate(sources):
        ax.scatter(
            x + jitter, errors[source], s=9, color=SOURCE_COLOURS[source], alpha=0.55, linewidths=0
        )
        ax.hlines(errors[source].mean(), x - 0.3, x + 0.3, color=INK)
    ax.axhline(test[FLOOR], color=SOURCE_COLOURS[FLOOR], linestyle="--", linewidth=1, zorder=0)
    ax.set_xticks(range(len(sources)), [NAMES[source] for source in sources])
    ax.set(ylabel="RMSE on test lists", ylim=(0, None))
    if np.isnan(test["p"]):
        outcome = "too few data for a test"
    else:
        outcome = f"W = {test['w']:g}, n = {test['subjects']}, p = {test['p']:.2g}"
    ax.set_title(f"Seq2seq vs CMR: {outcome}", fontsize=9)
    hide_frame(ax)
