"""The large figures of a fit's report."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import NullLocator

from reinstate.report.curves import COLOURS, plot

if TYPE_CHECKING:
    from reinstate.fitting import Fit
    from reinstate.models import Parameter

# For each measure, subjects' curves under the name that the legend gives them.
Comparison = Mapping[str, Mapping[str, pd.DataFrame]]

PANELS_IN_A_ROW = 4
SHOWN_PROFILES = 12
MOST_DECADE_TICKS = 5


def comparison_figure(comparison: Comparison) -> Figure:
    """People against the model, a panel a measure."""
    figure = Figure(figsize=(3.2 * len(comparison), 3.3), layout="constrained")
    for index, curves in enumerate(comparison.values()):
        ax = plot(curves, ax=figure.add_subplot(1, len(comparison), index + 1))
        if index and (legend := ax.get_legend()):
            legend.remove()
    return figure


def panel_grid(titles: Sequence[str], height: float) -> tuple[Figure, list[Axes]]:
    """A panel for each title, in rows of this many inches."""
    rows = -(-len(titles) // PANELS_IN_A_ROW)
    layout = ConstrainedLayoutEngine(w_pad=0.15, h_pad=0.1)
    figure = Figure(figsize=(12.8, height * rows), layout=layout)
    for index, title in enumerate(titles):
        ax = figure.add_subplot(rows, PANELS_IN_A_ROW, index + 1)
        ax.set_title(title, loc="left", fontsize=10.5)
        ax.spines[["top", "right"]].set_visible(False)
    return figure, figure.axes


def spread_figure(
    parameters: Sequence["Parameter"], table: pd.DataFrame, at_bound: pd.DataFrame
) -> Figure:
    """Subjects' fitted values, a panel a parameter."""
    figure, axes = panel_grid([parameter.name for parameter in parameters], 1.45)
    heights = np.random.default_rng(0).uniform(-1, 1, len(table))
    for ax, parameter in zip(axes, parameters, strict=True):
        values = table[parameter.name].to_numpy()
        colours = np.where(at_bound[parameter.name], COLOURS[1], COLOURS[2])
        low, median, high = np.quantile(values, [0.25, 0.5, 0.75])
        ax.axvspan(low, high, color=COLOURS[0], alpha=0.08, linewidth=0)
        ax.axvline(median, color=COLOURS[0], linewidth=1.5)
        ax.scatter(values, heights, s=11, c=colours, alpha=0.65, linewidths=0, clip_on=False)
        _scale_axis(ax, parameter, values)
        ax.set(ylim=(-1.3, 1.3), yticks=[])
        ax.spines["left"].set_visible(False)
    return figure


def profile_figure(parameters: Sequence["Parameter"], fit: "Fit", cutoff: float) -> Figure:
    """The first subjects' profiles, a panel a parameter."""
    assert fit.profiles is not None
    figure, axes = panel_grid([parameter.name for parameter in parameters], 2.1)
    subjects = fit.table["subject"][:SHOWN_PROFILES]
    shown, vague = fit.profiles[fit.profiles["subject"].isin(subjects)], fit.unidentified()
    for ax, parameter in zip(axes, parameters, strict=True):
        points = shown[shown["parameter"] == parameter.name]
        for row, subject in enumerate(subjects):
            own, colour = (
                points[points["subject"] == subject],
                COLOURS[1 if vague[parameter.name][row] else 2],
            )
            ax.plot(own["value"], own["nll_above_best"], color=colour, linewidth=1, alpha=0.65)
        ax.axhline(cutoff, color=COLOURS[0], linestyle="--", linewidth=1)
        _scale_axis(ax, parameter, points["value"].to_numpy())
        ax.set_ylim(0, 1.5 * cutoff)
    figure.supylabel("NLL above the best", fontsize=10.5)
    return figure


def _scale_axis(ax: Axes, parameter: "Parameter", values: np.ndarray) -> None:
    low, high = parameter.bounds
    if parameter.scale == "log" and low >= 0:
        smallest = min(high, max(parameter.resolution, values[values > 0].min(initial=high)))
        first, last = np.floor(np.log10([smallest, high]))
        stride = -(-(last - first + 1) // MOST_DECADE_TICKS)
        ax.set_xscale("symlog", linthresh=10**first, linscale=0.6 * stride)
        ticks = [0, *10 ** np.arange(last, first - 1, -stride)]
        ax.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        ax.xaxis.set_minor_locator(NullLocator())
    ax.set_xlim(low, high)
