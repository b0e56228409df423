"""The report's two large figures."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from reinstate.report.curves import COLOURS, plot

if TYPE_CHECKING:
    from reinstate.models import Parameter

# For each measure, subjects' curves under the name that the legend gives them.
Comparison = Mapping[str, Mapping[str, pd.DataFrame]]

PANELS_IN_A_ROW = 4


def comparison_figure(comparison: Comparison) -> Figure:
    """People against the model, a panel a measure."""
    figure = Figure(figsize=(3.2 * len(comparison), 3.3), layout="constrained")
    for index, curves in enumerate(comparison.values()):
        ax = plot(curves, ax=figure.add_subplot(1, len(comparison), index + 1))
        if index and (legend := ax.get_legend()):
            legend.remove()
    return figure


def spread_figure(
    parameters: Sequence["Parameter"], table: pd.DataFrame, at_bound: pd.DataFrame
) -> Figure:
    """Subjects' fitted values, a panel a parameter."""
    rows = -(-len(parameters) // PANELS_IN_A_ROW)
    figure = Figure(figsize=(12.8, 1.45 * rows), layout="constrained")
    figure.get_layout_engine().set(wspace=0.06, hspace=0.12)  # type: ignore[union-attr, call-arg]
    heights = np.random.default_rng(0).uniform(-1, 1, len(table))
    for index, parameter in enumerate(parameters):
        ax = figure.add_subplot(rows, PANELS_IN_A_ROW, index + 1)
        values = table[parameter.name].to_numpy()
        colours = np.where(at_bound[parameter.name], COLOURS[1], COLOURS[2])
        low, median, high = np.quantile(values, [0.25, 0.5, 0.75])
        ax.axvspan(low, high, color=COLOURS[0], alpha=0.08, linewidth=0)
        ax.axvline(median, color=COLOURS[0], linewidth=1.5)
        ax.scatter(values, heights, s=11, c=colours, alpha=0.65, linewidths=0, clip_on=False)
        _scale_axis(ax, parameter, values)
        ax.set(ylim=(-1.3, 1.3), yticks=[])
        ax.set_title(
            f"{parameter.symbol}  {parameter.name}".strip(),
            loc="left",
            fontsize=10.5,
            parse_math=False,
        )
        ax.spines[["top", "right", "left"]].set_visible(False)
    return figure


def _scale_axis(ax: Axes, parameter: "Parameter", values: np.ndarray) -> None:
    low, high = parameter.bounds
    if parameter.scale == "log" and low >= 0:
        smallest = max(parameter.resolution, values[values > 0].min(initial=high))
        ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(smallest)), linscale=0.5)
        ax.xaxis.set_major_formatter("{x:g}")
        ax.xaxis.set_minor_locator(NullLocator())
        ax.xaxis.get_major_locator().set_params(numticks=6)  # type: ignore[call-arg]
    ax.set_xlim(low, high)
