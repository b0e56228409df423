"""Drawing Figure 3, and its ablations."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from reinstate.analysis.distance import COMPARED
from reinstate.paper.fig3_claims import SPLITS
from reinstate.paper.fig3_design import (
    CURVE_CMR,
    FLOOR,
    LITERAL,
    NETWORKS,
    OURS,
    PEOPLE,
    POPULATION,
)
from reinstate.paper.fig3_tables import NLL
from reinstate.report.style import (
    BLUE,
    GREEN,
    GREY,
    INK,
    LABELS,
    MARKERS,
    ORANGE,
    PINK,
    hide_frame,
)

NAMES = {
    PEOPLE: "People",
    CURVE_CMR: "CMR",
    LITERAL: "Paper's method",
    OURS: "Our method",
    POPULATION: "Population network",
    FLOOR: "Noise floor",
}
SOURCE_COLOURS = {
    PEOPLE: INK,
    CURVE_CMR: ORANGE,
    LITERAL: BLUE,
    OURS: GREEN,
    POPULATION: PINK,
    FLOOR: GREY,
}
SUBJECT_GRID = (3, 4)
PANEL_LETTERS = ("ABC", "DEF", "GHI", "JKL")


def draw(curves: pd.DataFrame, errors: pd.DataFrame, tests: pd.DataFrame, note: str) -> Figure:
    """Panels A to C: the first twelve subjects. D to F: the group. Then everyone's errors.

    Errors have a row of panels for each split of everyone's lists, and curves are of the first.
    """
    splits = {name: words for name, words in SPLITS.items() if name in set(errors["condition"])}
    first_split = next(iter(splits))
    heights = [1.15, 1] + [1] * len(splits)
    figure = Figure(figsize=(13, 3.2 * sum(heights)), layout="constrained")
    panels = np.asarray(figure.subfigures(len(heights), 3, height_ratios=heights))
    for column, measure in enumerate(COMPARED):
        titles = [LABELS[measure].title] * 2
        shown = _rows(curves, first_split, measure)
        _subjects(panels[0, column], shown, measure)
        _group(panels[1, column].subplots(), shown, measure)
        for row, (condition, split) in enumerate(splits.items(), start=2):
            ax = panels[row, column].subplots()
            draw_errors(ax, _rows(errors, condition, measure), _rows(tests, condition, measure))
            titles.append(f"{LABELS[measure].title}, {split}")
        for row, title in enumerate(titles):
            lettered = f"{PANEL_LETTERS[row][column]}  {title}"
            panels[row, column].suptitle(lettered, x=0.02, ha="left", fontweight="bold")
    panels[1, 1].axes[0].legend(frameon=False)
    figure.supxlabel(
        f"Curves are of test lists, with {splits[first_split]}. Bands are standard errors over "
        "subjects. Dots are subjects. Each p is of a Wilcoxon test against CMR.\n"
        f"The noise floor is the error of a subject's own fitted lists as a prediction. {note}",
        fontsize=9,
        parse_math=False,
    )
    return figure


def _rows(table: pd.DataFrame, condition: str, measure: str) -> pd.DataFrame:
    """The table's rows for one condition and measure."""
    return table[(table["condition"] == condition) & (table["measure"] == measure)]


def _subjects(panel: SubFigure, curves: pd.DataFrame, measure: str) -> None:
    """Draw a small plot for each of the first subjects."""
    axes = panel.subplots(*SUBJECT_GRID, sharex=True, sharey=True).ravel()
    for ax in axes:
        ax.set_visible(False)
    for ax, (subject, rows) in zip(axes, curves.groupby("subject", sort=False), strict=False):
        for source in (PEOPLE, CURVE_CMR, LITERAL, OURS):
            ax.plot(rows["x"], rows[source], color=SOURCE_COLOURS[source], linewidth=1)
        ax.set(visible=True, ylim=(-0.03, 1.03), yticks=(0, 1), xticks=rows["x"].iloc[[0, -1]])
        ax.set_title(str(subject), fontsize=8, pad=2, parse_math=False)
        ax.tick_params(labelsize=8)
        hide_frame(ax)
    panel.supxlabel(LABELS[measure].x, fontsize=10)


def _group(ax: Axes, curves: pd.DataFrame, measure: str) -> None:
    """Draw the mean curve of each source, with its standard error over subjects."""
    for source, marker in zip((PEOPLE, CURVE_CMR, *NETWORKS), MARKERS, strict=True):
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


def draw_errors(ax: Axes, errors: pd.DataFrame, tests: pd.DataFrame) -> None:
    """Draw each subject's RMSE under each predictor, labelled with its mean and any p-value."""
    p_values = tests.set_index("network")["p"].dropna()
    jitter = np.random.default_rng(0).uniform(-0.2, 0.2, len(errors))
    labels = []
    for x, source in enumerate((CURVE_CMR, *NETWORKS, FLOOR)):
        mean = errors[source].mean()
        ax.scatter(
            x + jitter, errors[source], s=9, color=SOURCE_COLOURS[source], alpha=0.55, linewidths=0
        )
        ax.hlines(mean, x - 0.3, x + 0.3, color=INK)
        name = NAMES[source].replace(" ", "\n") if " " in NAMES[source] else f"{NAMES[source]}\n"
        label = f"{name}\n{mean:.3f}"
        if source in p_values:
            label += f"\np = {p_values[source]:.1g}"
        labels.append(label)
    ax.axhline(errors[FLOOR].mean(), color=GREY, linestyle="--", linewidth=1, zorder=0)
    ax.set_xticks(range(len(labels)), labels, fontsize=9)
    ax.set(ylabel="RMSE on test lists", ylim=(0, None))
    hide_frame(ax)


def draw_ablations(ablations: pd.DataFrame) -> Figure:
    """A bar for each ablation's mean RMSE on each curve, and for its NLL."""
    figure = Figure(figsize=(13, 5), layout="constrained")
    titles = {measure: f"{LABELS[measure].title}, RMSE" for measure in COMPARED}
    titles[NLL] = "Nats a list"
    colours = [SOURCE_COLOURS.get(label, INK) for label in ablations["label"]]
    axes = figure.subplots(1, len(titles), sharey=True)
    for ax, (column, title) in zip(axes, titles.items(), strict=True):
        bars = ax.barh(ablations["method"], ablations[column], color=colours)
        ax.bar_label(bars, fmt="%.1f" if column == NLL else "%.3f", padding=2, fontsize=9)
        ax.margins(x=0.2)
        ax.set_title(title, fontsize=10)
        hide_frame(ax)
    axes[0].invert_yaxis()
    return figure
