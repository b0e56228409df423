"""The HTML report of a recovery study."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from reinstate.data.files import PathLike, write_file
from reinstate.report.figures import panel_grid
from reinstate.report.html import image, render_page
from reinstate.report.layout import wrap_labels
from reinstate.report.style import (
    BLUE,
    COLOURS,
    INK,
    hide_frame,
)

if TYPE_CHECKING:
    from reinstate.evaluation import Recovery

# A model's label is its whole --model, which may be too long for one line.
LABEL_CHARACTERS = 40
# Once the colours run out, lines take the next of these.
LINE_STYLES = ("-o", "--s", ":^")


def write_recovery_report(recovery: "Recovery", path: PathLike, *, overwrite: bool = False) -> None:
    """Write a page with true against fitted values, trade-offs, lists needed and confusions.

    A file with other content is kept, unless `overwrite`.
    """
    write_file(path, recovery_page(recovery), overwrite=overwrite)


def recovery_page(recovery: "Recovery") -> str:
    """The HTML of a recovery study's report."""
    summary = recovery.summary
    tradeoffs = recovery.tradeoffs
    needed = recovery.needed
    most_lists = summary["lists"].max()
    models = {}
    for model, rows in summary.groupby("model", sort=False):
        models[model] = _model_section(
            rows,
            recovery.values[recovery.values["model"] == model],
            tradeoffs[tradeoffs["model"] == model],
            needed[needed["model"] == model],
            most_lists,
        )
    confusion = None
    # It needs AIC and BIC, which only a maximised likelihood has.
    if len(models) > 1 and not recovery.confusion.empty:
        confusion = image(_confusion_figure(recovery.confusion))
    return render_page(
        "recovery.html",
        run=recovery.run,
        outcome=recovery.outcome,
        sizes=sorted(summary["lists"].unique()),
        models=models,
        confusion=confusion,
    )


def _model_section(
    summary: pd.DataFrame,
    values: pd.DataFrame,
    tradeoffs: pd.DataFrame,
    needed: pd.DataFrame,
    lists: int,
) -> dict[str, Any]:
    """The images and the table of one model, from its rows, at this number of lists."""
    table = summary[summary["lists"] == lists]
    table = table.merge(needed, on="parameter", suffixes=("", "_needed"))
    tradeoffs_image = None
    if len(tradeoffs):
        tradeoffs_image = image(_tradeoffs_figure(tradeoffs[tradeoffs["lists"] == lists], summary))
    return {
        "scatter": image(_scatter_figure(values[values["lists"] == lists])),
        "table": table.astype({"lists_needed": float}).to_dict("records"),
        "tradeoffs": tradeoffs_image,
    }


def _scatter_figure(values: pd.DataFrame) -> Figure:
    """Fitted against true values, with a panel for each parameter."""
    groups = values.groupby("parameter", sort=False)
    figure, axes = panel_grid(values["parameter"].unique(), 2.7)
    for ax, (_, rows) in zip(axes, groups, strict=True):
        both = rows[["true", "fitted"]].to_numpy()
        diagonal = [both.min(), both.max()]
        ax.plot(diagonal, diagonal, color=INK, linewidth=1)
        ax.scatter(
            rows["true"], rows["fitted"], s=12, color=BLUE, alpha=0.6, linewidths=0, clip_on=False
        )
        # Log scales keep a few large values from squashing the rest.
        if both.min() >= 0 and both.max() > 6 * np.median(both) > 0:
            linear_below = 10 ** np.floor(np.log10(np.median(both)) - 0.5)
            ax.set_xscale("symlog", linthresh=linear_below, linscale=0.6)
            ax.set_yscale("symlog", linthresh=linear_below, linscale=0.6)
            ax.set(xlim=(0, both.max()), ylim=(0, both.max()))
        ax.set(xlabel="True", ylabel="Fitted")
    return figure


def _tradeoffs_figure(tradeoffs: pd.DataFrame, summary: pd.DataFrame) -> Figure:
    """The correlations between parameters' errors, beside recovery by the number of lists."""
    figure = Figure(figsize=(12.8, 5.6), layout="constrained")
    left, right = figure.subplots(1, 2)
    names = summary["parameter"].unique()
    matrix = tradeoffs.pivot(index="other", columns="parameter", values="correlation")
    lower_triangle = matrix.reindex(index=names[1:], columns=names[:-1])
    _draw_matrix(left, lower_triangle, lowest=-1, colours="RdBu_r")
    left.set_title("Rank correlation of errors", loc="left", fontweight="bold")
    if summary["lists"].nunique() == 1:
        right.set_visible(False)
    else:
        _draw_recovery_by_lists(right, summary)
    return figure


def _draw_recovery_by_lists(ax: Axes, summary: pd.DataFrame) -> None:
    """Draw a line for each parameter. If no true value varies, it shows the RMSE."""
    has_correlations = summary["correlation"].notna().any()
    for number, (name, rows) in enumerate(summary.groupby("parameter", sort=False)):
        y = rows["correlation"] if has_correlations else rows["rmse"] / rows["rmse"].iloc[0]
        colour = COLOURS[number % len(COLOURS)]
        style = LINE_STYLES[number // len(COLOURS) % len(LINE_STYLES)]
        ax.plot(rows["lists"], y, style, color=colour, label=name)
    if has_correlations:
        label = "Rank correlation of true and fitted"
    else:
        label = "RMSE, relative to the fewest lists"
    ax.set(xscale="log", xlabel="Lists", ylabel=label)
    ax.set_xticks(summary["lists"].unique(), summary["lists"].unique())
    ax.xaxis.set_minor_locator(NullLocator())
    ax.legend(frameon=False, fontsize=8, loc="upper left", bbox_to_anchor=(1, 1))
    hide_frame(ax)


def _confusion_figure(confusion: pd.DataFrame) -> Figure:
    """Confusion matrices, with a row for each number of lists and a column for each criterion."""
    sizes = confusion["lists"].nunique()
    models = list(confusion["chosen"].unique())
    labels, extra_height = wrap_labels(models, LABEL_CHARACTERS)
    wrapped = dict(zip(models, labels, strict=True))
    height = 3.4 + extra_height * len(models)
    figure = Figure(figsize=(12.8, height * sizes), layout="constrained")
    axes = figure.subplots(sizes, 2).ravel()
    groups = confusion.groupby(["lists", "criterion"])
    for ax, ((lists, criterion), rows) in zip(axes, groups, strict=True):
        shares = rows.pivot(index="generated", columns="chosen", values="share")
        shares = shares.rename(index=wrapped, columns=wrapped)
        _draw_matrix(ax, shares, lowest=0, colours="Blues")
        title = f"{lists} lists, by {str(criterion).upper()}"
        ax.set(title=title, xlabel="Chosen", ylabel="Generated")
    return figure


def _draw_matrix(ax: Axes, matrix: pd.DataFrame, lowest: float, colours: str) -> None:
    """Draw a heat map on a scale from `lowest` to 1, with each cell's value written in it."""
    ax.imshow(matrix, vmin=lowest, vmax=1, cmap=colours)
    for (row, column), value in np.ndenumerate(matrix.to_numpy()):
        if not np.isnan(value):
            colour = "white" if abs(value) > 0.6 else "black"
            ax.text(column, row, f"{value:.2f}", ha="center", va="center", fontsize=8, color=colour)
    ax.set_xticks(range(matrix.shape[1]), matrix.columns, rotation=40, ha="right", parse_math=False)
    ax.set_yticks(range(len(matrix)), matrix.index, parse_math=False)
    ax.spines[:].set_visible(False)
