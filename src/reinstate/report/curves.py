"""Group curves with their intervals."""

import io
from collections.abc import Iterator, Mapping
from itertools import cycle
from typing import Any, NamedTuple

import pandas as pd
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from reinstate.analysis import summarize
from reinstate.analysis.tally import COUNTS
from reinstate.errors import ReinstateError, suggest

# Near-black, then Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#22303c", "#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
MARKERS = "os^Dv"
SHOWN_LAGS = 5


class Labels(NamedTuple):
    """How a measure is presented."""

    title: str
    x: str
    y: str


LABELS = {
    "spc": Labels("Serial position curve", "Serial position", "P(recall)"),
    "pfr": Labels("First recall", "Serial position", "P(first recall)"),
    "pnr": Labels("Nth recall", "Serial position", "P(nth recall)"),
    "lag-crp": Labels("Lag-CRP", "Lag", "Conditional response probability"),
    "stop": Labels("Stopping", "Output position", "P(stop | reached)"),
}


def x_column(curve: pd.DataFrame) -> str:
    """The column that a curve runs along."""
    return "lag" if "lag" in curve else "position"


def plot(
    curves: pd.DataFrame | Mapping[str, pd.DataFrame],
    *,
    ax: Axes | None = None,
    max_lag: int = SHOWN_LAGS,
    level: float = 0.95,
) -> Axes:
    """Draw the mean of subjects' curves with its t interval, a line for each `by` group.

    `plot(spc(data))`, or `plot({"People": spc(data), "CMR": spc(simulated)})` to compare.
    """
    if ax is None:
        # Only interactive use needs pyplot, with its global state and window system.
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(4.8, 3.6), layout="constrained")[1]
    named = {"": curves} if isinstance(curves, pd.DataFrame) else curves
    styles = zip(cycle(COLOURS), cycle(MARKERS))
    lines, names = [], []
    for name, curve in named.items():
        x = x_column(curve)
        summary = summarize(curve, level=level)
        shown = summary[summary["lag"].abs() <= max_lag] if x == "lag" else summary
        by = [column for column in curve if column not in ("subject", x, *COUNTS)]
        for (group, rows), (colour, marker) in zip(_groups(shown, by), styles, strict=False):
            low, high = rows["low"].clip(0, 1), rows["high"].clip(0, 1)
            ax.fill_between(rows[x], low, high, color=colour, alpha=0.18, linewidth=0)
            lines += ax.plot(rows[x], rows["value"], color=colour, marker=marker, markersize=3.5)
            names.append(", ".join(filter(None, [str(name), group])))
        labels = LABELS.get(curve.attrs.get("measure", ""), Labels("", x.title(), "Probability"))
        ax.set(xlabel=labels.x, ylabel=labels.y)
        ax.set_title(labels.title, loc="left", fontweight="bold")
    ax.set_ylim(0, min(1.03, ax.get_ylim()[1]))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 4, 5, 10]))
    ax.spines[["top", "right"]].set_visible(False)
    if any(names):
        for text in ax.legend(lines, names, frameon=False).get_texts():
            text.set_parse_math(False)
    return ax


def _groups(summary: pd.DataFrame, by: list[Any]) -> Iterator[tuple[str, pd.DataFrame]]:
    for values, rows in summary.groupby(by, dropna=False) if by else [((), summary)]:
        yield ", ".join(f"{name} {value}" for name, value in zip(by, values, strict=True)), rows


def render(figure: Figure, kind: str) -> bytes:
    """A figure as the bytes of a file, the same bytes each time."""
    undated: dict[str, dict] = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}
    if kind not in undated:
        raise ReinstateError(f"A plot cannot be saved as {kind!r}. {suggest(kind, undated)}")
    image = io.BytesIO()
    with rc_context({"svg.hashsalt": "reinstate"}):
        figure.savefig(image, format=kind, dpi=200, metadata=undated[kind])
    return image.getvalue()


def render_curve(curve: pd.DataFrame, kind: str) -> bytes:
    """One curve's plot, as the bytes of a file."""
    figure = Figure(figsize=(4.8, 3.6), layout="constrained")
    plot(curve, ax=figure.subplots())
    return render(figure, kind)
