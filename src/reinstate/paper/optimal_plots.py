"""Drawing Figures 4, 5 and 6 from their tables."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from reinstate.paper.optimal_tables import ATTENTION, PEOPLE, RATIONAL
from reinstate.report.style import (
    COLOURS,
    GREEN,
    INK,
    LABELS,
    MARKERS,
    ORANGE,
    SHOWN_LAGS,
    hide_frame,
)
from reinstate.report.training import AXIS_LABELS, attention_map
from reinstate.training import RewardTraining

EXPLANATIONS = {
    "fig4": (
        "Steps count pre-training (shaded) and then reward. In G to L, a line is a seed. "
        "Rational-CMR recalls lists of 10."
    ),
    "fig5": "Mean attention over fresh lists. Steps count pre-training and then reward.",
    "fig6": "In G and H, a dot is a seed. Wilcoxon tests are one-sided, over the seeds.",
}
NOTE_ON_LAGS = "Near-perfect recall seldom leaves a backward lag open, so its CRP there is noisy."
ATTENTION_COLOURS = {True: GREEN, False: ORANGE}


def draw(
    name: str,
    numbers: pd.DataFrame,
    tests: pd.DataFrame | None,
    training: RewardTraining,
    caption: str,
) -> Figure:
    """The figure of that name, from its table of numbers, with its caption beneath."""
    if name == "fig4":
        figure = _fig4(numbers, training)
    elif name == "fig5":
        figure = _fig5(numbers)
    else:
        figure = _fig6(numbers, tests)
    sentences = [EXPLANATIONS[name]]
    if name != "fig5":
        sentences.append(NOTE_ON_LAGS)
    sentences.append(caption)
    figure.supxlabel(textwrap.fill(" ".join(sentences), 175), fontsize=9, parse_math=False)
    return figure


def _fig4(numbers: pd.DataFrame, training: RewardTraining) -> Figure:
    """Figure 4: recall curves in A to F, and the course of training in G to L."""
    figure = Figure(figsize=(12, 12), layout="constrained")
    for letter, ax in figure.subplot_mosaic("ABC;DEF;GHI;JKL").items():
        rows = numbers[numbers["panel"] == letter]
        if rows.empty:
            _draw_placeholder(ax, "No training by reward")
        elif letter in "ABCDEF":
            _draw_curves(ax, rows, legend=letter in "BE")
        elif letter in "GHI":
            _draw_checkpoint_scores(ax, rows, training)
        else:
            _draw_time_course(ax, rows, "Iteration of PPO", marker="")
        _label_panel(ax, letter)
    return figure


def _fig5(numbers: pd.DataFrame) -> Figure:
    """Figure 5: attention maps, with a row for each size and a column for each checkpoint."""
    rows = numbers["panel"].nunique()
    columns = numbers["series"].nunique()
    figure = Figure(figsize=(13, 0.7 + 2.3 * rows), layout="constrained")
    grid = figure.subplots(rows, columns, squeeze=False, sharex=True, sharey=True)
    for axes, (letter, panel) in zip(grid, numbers.groupby("panel"), strict=True):
        for ax, (name, cells) in zip(axes, panel.groupby("series", sort=False), strict=True):
            image = attention_map(ax, cells.pivot(index="y", columns="x", values="value"))
            ax.set_title(str(name), fontsize=10)
        size = panel["measure"].iloc[0].removeprefix("attention, ")
        axes[0].set_ylabel(f"{letter}  {size}\nStudied position")
    for ax in grid[-1]:
        ax.set_xlabel("Output")
    figure.colorbar(image, ax=grid, label="Mean attention", shrink=0.6)
    return figure


def _fig6(numbers: pd.DataFrame, tests: pd.DataFrame | None) -> Figure:
    """Figure 6: recall curves in A to F, and the effect of attention at each size in G and H."""
    figure = Figure(figsize=(12, 10.5), layout="constrained")
    for letter, ax in figure.subplot_mosaic("AABBCC;DDEEFF;GGGHHH").items():
        rows = numbers[numbers["panel"] == letter]
        if rows.empty:
            _draw_placeholder(ax, "Give patients' curves\nwith --patients")
        elif letter in "ABCDEF":
            _draw_curves(ax, rows, legend=letter in "BE")
        else:
            _draw_bars(ax, rows, tests if letter == "G" else None)
        _label_panel(ax, letter)
    return figure


def _label_panel(ax: Axes, letter: str) -> None:
    ax.set_title(letter, loc="left", fontweight="bold")
    hide_frame(ax)


def _draw_placeholder(ax: Axes, reason: str) -> None:
    """Say why a panel is empty."""
    ax.text(0.5, 0.5, reason, ha="center", color="grey")
    ax.set(xticks=[], yticks=[])


def _draw_curves(ax: Axes, rows: pd.DataFrame, legend: bool) -> None:
    """Draw one measure's curve for each series, with any error bars."""
    measure = rows["measure"].iloc[0]
    names = list(rows["series"].unique())
    if measure == "lag-crp":
        rows = rows[rows["x"].abs() <= SHOWN_LAGS]
    lines = []
    for name, curve in rows.groupby("series", sort=False):
        # A gap at lag 0, where there is no transition.
        span = curve.set_index("x").reindex(range(curve["x"].min(), curve["x"].max() + 1))
        errors = span["error"] if "error" in span and span["error"].notna().any() else None
        style = _style(str(name), names)
        lines.append(ax.errorbar(span.index, span["value"], errors, markersize=3.5, **style))
    ax.set(xlabel=LABELS[measure].x, ylabel=LABELS[measure].y, ylim=(-0.02, 1.04))
    ax.locator_params(axis="x", integer=True)
    if legend:
        for text in ax.legend(lines, names, frameon=False, fontsize=8.5).get_texts():
            text.set_parse_math(False)


def _style(name: str, names: list[str]) -> dict[str, Any]:
    """Matplotlib's arguments for the line of one series among a panel's `names`."""
    if name == PEOPLE:
        return {"color": INK, "linestyle": "--", "marker": "o"}
    if name == RATIONAL:
        return {"color": ORANGE, "marker": "s"}
    if name.startswith("Seq2seq"):
        return {"color": GREEN, "marker": "D"}
    if name.startswith("Step "):
        darkness = 0.35 + 0.65 * names.index(name) / len(names)
        return {"color": colormaps["Greens"](darkness)}
    for attention, label in ATTENTION.items():
        if name.startswith(label):
            same_network = [each for each in names if each.startswith(label)]
            return _ablation_style(ATTENTION_COLOURS[attention], same_network.index(name))
    # Other series, such as groups of patients, take every second colour.
    index = 2 * names.index(name)
    return {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[index % len(MARKERS)]}


def _ablation_style(colour: str, index: int) -> dict[str, Any]:
    """The style of a network's final curve (index 0), or of its two earlier checkpoints."""
    if index == 0:
        return {"color": colour, "linestyle": "-", "marker": "o", "alpha": 1}
    linestyle = ":" if index == 1 else "--"
    return {"color": colour, "linestyle": linestyle, "marker": "", "alpha": 0.6}


def _draw_time_course(ax: Axes, rows: pd.DataFrame, xlabel: str, marker: str) -> None:
    """Draw one quantity over the steps of training: the first seed in full, the others faintly."""
    first, *others = (course for _, course in rows.groupby("series", sort=False, dropna=False))
    for course in others:
        ax.plot(course["x"], course["value"], color=GREEN, linewidth=0.7, alpha=0.35)
    ax.plot(first["x"], first["value"], color=GREEN, marker=marker, markersize=3, linewidth=1.4)
    ax.set(xlabel=xlabel, ylabel=AXIS_LABELS[rows["measure"].iloc[0]])


def _draw_checkpoint_scores(ax: Axes, rows: pd.DataFrame, training: RewardTraining) -> None:
    """Draw a probability at each checkpoint, with pre-training shaded."""
    _draw_time_course(ax, rows, "Step", marker="o")
    ax.axvspan(0, training.pretrain_steps, color=INK, alpha=0.07, linewidth=0)
    # Other kinds of pre-training change recall in their first few steps.
    if training.pretrain != "people":
        ax.set_xscale("symlog", linthresh=10, linscale=0.3)
    ax.set_xlim(0, None)
    if rows["measure"].iloc[0] in ("recency", "primacy"):
        ax.set_ylim(-0.02, 1.04)


def _draw_bars(ax: Axes, rows: pd.DataFrame, tests: pd.DataFrame | None) -> None:
    """Draw each size with and without attention: a bar for the mean, and a dot for each seed.

    Above them goes each size's test over the seeds, or else a legend.
    """
    sizes = sorted(rows["x"].unique())
    for attention, label in ATTENTION.items():
        offset = -0.2 if attention else 0.2
        points = rows[rows["series"] == label]
        means = points.groupby("x")["value"].mean()
        places = np.arange(len(sizes)) + offset
        bars = ax.bar(places, means, 0.38, color=ATTENTION_COLOURS[attention], label=label)
        ax.bar_label(bars, fmt="%.3f", fontsize=9, label_type="center", color="white")
        ax.plot(np.searchsorted(sizes, points["x"]) + offset, points["value"], ".", color=INK)
    if tests is not None and "seeds" in tests:
        for place, test in enumerate(tests.to_dict("records")):
            if test["seeds"] > 1:
                text = f"W = {test['seeds_w']:g}, n = {test['seeds']:g}\np = {test['seeds_p']:.2g}"
                ax.text(place, 1.09, text, ha="center", fontsize=8.5)
    ax.set_xticks(range(len(sizes)), sizes)
    ax.set(
        xlabel="Units",
        ylabel=AXIS_LABELS[rows["measure"].iloc[0]],
        ylim=(0, 1.25),
        yticks=np.arange(6) / 5,
    )
    if tests is None:
        ax.legend(frameon=False, ncols=2, loc="upper center", fontsize=9)
