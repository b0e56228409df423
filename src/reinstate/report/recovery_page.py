"""The HTML report of a recovery study."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from reinstate.data.files import PathLike, write_file
from reinstate.report.curves import COLOURS
from reinstate.report.figures import panel_grid
from reinstate.report.html import image, render_page

if TYPE_CHECKING:
    from reinstate.evaluation import Recovery


def write_recovery_report(recovery: "Recovery", path: PathLike, *, overwrite: bool = False) -> None:
    """Write a page with true against fitted values, trade-offs, lists needed and confusions.

    A file with other content is kept, unless `overwrite`.
    """
    write_file(path, recovery_page(recovery), overwrite=overwrite)


def recovery_page(recovery: "Recovery") -> str:
    """The HTML of a recovery study's report."""
    summary, tradeoffs, needed = recovery.summary, recovery.tradeoffs, recovery.needed
    most, models = summary["lists"].max(), {}
    for model, rows in summary.groupby("model", sort=False):
        largest, pairs, counts = (
            table[table["model"] == model] for table in (recovery.values, tradeoffs, needed)
        )
        table = rows[rows["lists"] == most].merge(counts, on="parameter", suffixes=("", "_needed"))
        models[model] = {
            "scatter": image(_scatter(largest[largest["lists"] == most])),
            "table": table.astype({"lists_needed": float}).to_dict("records"),
            "more": image(_tradeoffs_and_sizes(pairs[pairs["lists"] == most], rows))
            if len(pairs)
            else None,
        }
    return render_page(
        "recovery.html",
        run=recovery.run,
        outcome=recovery.outcome,
        sizes=sorted(summary["lists"].unique()),
        models=models,
        confusion=image(_confusion(recovery.confusion)) if len(models) > 1 else None,
    )


def _scatter(values: pd.DataFrame) -> Figure:
    groups = values.groupby("parameter", sort=False)
    figure, axes = panel_grid(values["parameter"].unique(), 2.7)
    for ax, (_, rows) in zip(axes, groups, strict=True):
        both = rows[["true", "fitted"]].to_numpy()
        ax.plot(*[[both.min(), both.max()]] * 2, color=COLOURS[0], linewidth=1)
        ax.scatter(
            rows["true"],
            rows["fitted"],
            s=12,
            color=COLOURS[2],
            alpha=0.6,
            linewidths=0,
            clip_on=False,
        )
        # Where a few large values would squash the rest.
        if both.min() >= 0 and both.max() > 6 * np.median(both) > 0:
            knee = 10 ** np.floor(np.log10(np.median(both)) - 0.5)
            ax.set_xscale("symlog", linthresh=knee, linscale=0.6)
            ax.set_yscale("symlog", linthresh=knee, linscale=0.6)
            ax.set(xlim=(0, both.max()), ylim=(0, both.max()))
        ax.set(xlabel="True", ylabel="Fitted")
    return figure


def _tradeoffs_and_sizes(pairs: pd.DataFrame, summary: pd.DataFrame) -> Figure:
    figure, names = Figure(figsize=(12.8, 5.6), layout="constrained"), summary["parameter"].unique()
    left, right = figure.subplots(1, 2)
    matrix = pairs.pivot(index="other", columns="parameter", values="correlation")
    _matrix(left, matrix.reindex(index=names[1:], columns=names[:-1]), -1, "RdBu_r")
    left.set_title("Rank correlation of errors", loc="left", fontweight="bold")
    if summary["lists"].nunique() == 1:
        right.set_visible(False)
        return figure
    varying = summary["correlation"].notna().any()
    for number, (name, rows) in enumerate(summary.groupby("parameter", sort=False)):
        y = rows["correlation"] if varying else rows["rmse"] / rows["rmse"].iloc[0]
        style = ("-o", "--s", ":^")[number // len(COLOURS) % 3]
        right.plot(rows["lists"], y, style, color=COLOURS[number % len(COLOURS)], label=name)
    label = (
        "Rank correlation of true and fitted" if varying else "RMSE, relative to the fewest lists"
    )
    right.set(xscale="log", xlabel="Lists", ylabel=label)
    right.set_xticks(summary["lists"].unique(), summary["lists"].unique())
    right.xaxis.set_minor_locator(NullLocator())
    right.legend(frameon=False, fontsize=8, loc="upper left", bbox_to_anchor=(1, 1))
    right.spines[["top", "right"]].set_visible(False)
    return figure


def _confusion(confusion: pd.DataFrame) -> Figure:
    sizes = confusion["lists"].nunique()
    figure = Figure(figsize=(12.8, 3.4 * sizes), layout="constrained")
    groups = confusion.groupby(["lists", "criterion"])
    for ax, ((lists, criterion), rows) in zip(
        figure.subplots(sizes, 2).ravel(), groups, strict=True
    ):
        _matrix(ax, rows.pivot(index="generated", columns="chosen", values="share"), 0, "Blues")
        ax.set(
            title=f"{lists} lists, by {str(criterion).upper()}", xlabel="Chosen", ylabel="Generated"
        )
    return figure


def _matrix(ax: Axes, matrix: pd.DataFrame, lowest: float, colours: str) -> None:
    ax.imshow(matrix, vmin=lowest, vmax=1, cmap=colours)
    for (row, column), value in np.ndenumerate(matrix.to_numpy()):
        if not np.isnan(value):
            colour = "white" if abs(value) > 0.6 else "black"
            ax.text(column, row, f"{value:.2f}", ha="center", va="center", fontsize=8, color=colour)
    ax.set_xticks(range(matrix.shape[1]), matrix.columns, rotation=40, ha="right", parse_math=False)
    ax.set_yticks(range(len(matrix)), matrix.index, parse_math=False)
    ax.spines[:].set_visible(False)
