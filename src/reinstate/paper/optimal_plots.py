"""Drawing Figures 4, 5 and 6 from their tables."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from reinstate.paper.optimal_tables import ATTENTION, PEOPLE, RATIONAL
from reinstate.report.curves import COLOURS, LABELS, MARKERS, SHOWN_LAGS
from reinstate.report.training import NAMES, attention_map
from reinstate.training import RewardTraining

EXPLANATIONS = {
    "fig4": "Steps count pre-training (shaded) and then reward. Rational-CMR recalls lists of 10.",
    "fig5": "Mean attention over fresh lists. Steps count pre-training and then reward.",
    "fig6": "Wilcoxon tests are one-sided, over the serial positions of one pair of networks.",
}
FEW_LAGS = "Near-perfect recall seldom leaves a backward lag open, so its CRP there is noisy. "


def draw(
    name: str,
    numbers: pd.DataFrame,
    tests: pd.DataFrame | None,
    training: RewardTraining,
    caption: str,
) -> Figure:
    """The figure of that name."""
    if name == "fig5":
        figure = _maps(numbers)
    else:
        figure = Figure(figsize=(12, 12 if name == "fig4" else 10.5), layout="constrained")
        layout = "ABC;DEF;GHI;JKL" if name == "fig4" else "AABBCC;DDEEFF;GGGHHH"
        for letter, ax in figure.subplot_mosaic(layout).items():
            rows = numbers[numbers["panel"] == letter]
            if rows.empty:
                absent = "No training by reward" if name == "fig4" else "No patients' curves"
                ax.text(0.5, 0.5, absent, ha="center", color="grey")
                ax.set(xticks=[], yticks=[])
            elif letter < "G":
                _curves(ax, rows, legend=letter in "BE")
            elif name == "fig4":
                _course(ax, rows, training.pretrain_steps if letter < "J" else None)
            else:
                _bars(ax, rows, tests if letter == "G" else None)
            ax.set_title(letter, loc="left", fontweight="bold")
            ax.spines[["top", "right"]].set_visible(False)
    text = textwrap.fill(f"{EXPLANATIONS[name]} {FEW_LAGS * (name != 'fig5')}{caption}", 175)
    figure.supxlabel(text, fontsize=9, parse_math=False)
    return figure


def _curves(ax: Axes, rows: pd.DataFrame, legend: bool) -> None:
    measure, names = rows["measure"].iloc[0], list(rows["series"].unique())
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
    for text in ax.legend(lines, names, frameon=False, fontsize=8.5).get_texts() if legend else ():
        text.set_parse_math(False)


def _style(name: str, names: list[str]) -> dict[str, Any]:
    if name == PEOPLE:
        return {"color": COLOURS[0], "linestyle": "--", "marker": "o"}
    if name.startswith("Step "):
        return {"color": colormaps["Greens"](0.35 + 0.65 * names.index(name) / len(names))}
    if name.startswith(tuple(ATTENTION.values())):
        colour = COLOURS[1 if name.startswith(ATTENTION[False]) else 3]
        kin = [each for each in names if each.split(",")[0] == name.split(",")[0]]
        age = kin.index(name)
        style = {"linestyle": ("-", ":", "--")[age], "marker": "" if age else "o"}
        return style | {"color": colour, "alpha": 0.6 if age else 1}
    index = 1 if name == RATIONAL else 3 if name.startswith("Seq2seq") else 2 * names.index(name)
    return {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[index % len(MARKERS)]}


def _course(ax: Axes, rows: pd.DataFrame, pretraining: int | None) -> None:
    marker = "" if pretraining is None else "o"
    ax.plot(rows["x"], rows["value"], color=COLOURS[3], marker=marker, markersize=3, linewidth=1.2)
    ax.set(xlabel="Iteration of PPO", ylabel=NAMES[rows["measure"].iloc[0]])
    if pretraining is not None:
        ax.axvspan(0, pretraining, color=COLOURS[0], alpha=0.07, linewidth=0)
        ax.set_xscale("symlog", linthresh=10, linscale=0.3)
        ax.set(xlabel="Step", xlim=(0, None), ylim=(-0.02, 1.04))


def _bars(ax: Axes, rows: pd.DataFrame, tests: pd.DataFrame | None) -> None:
    sizes = rows["x"].unique()
    for offset, colour, label in zip((-0.2, 0.2), (3, 1), ATTENTION.values(), strict=True):
        values = rows.loc[rows["series"] == label, "value"]
        bars = ax.bar(
            np.arange(len(sizes)) + offset, values, 0.38, color=COLOURS[colour], label=label
        )
        ax.bar_label(bars, fmt="%.3f", fontsize=8.5)
    for x, test in enumerate([] if tests is None else tests.to_dict("records")):
        text = f"W = {test['w']:g}, n = {test['positions']}\np = {test['p']:.2g}"
        ax.text(x, 1.09, text, ha="center", fontsize=8.5)
    ax.set_xticks(range(len(sizes)), sizes)
    ax.set(
        xlabel="Units",
        ylabel=NAMES[rows["measure"].iloc[0]],
        ylim=(0, 1.25),
        yticks=np.arange(6) / 5,
    )
    if tests is None:
        ax.legend(frameon=False, ncols=2, loc="upper center", fontsize=9)


def _maps(numbers: pd.DataFrame) -> Figure:
    rows, columns = numbers["panel"].nunique(), numbers["series"].nunique()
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
