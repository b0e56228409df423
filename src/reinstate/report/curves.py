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
from reinstate.analysis.tally import AXES, COUNTS, EXTRAS
from reinstate.errors import ReinstateError, suggest

# Near-black, then Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#22303c", "#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
MARKERS = "os^Dv"
SHOWN_LAGS = 5
NOT_GROUPS = ("subject", "subjects", "low", "high", *COUNTS, *EXTRAS)
NOT_PROPORTIONS = ("arc", "lbc", "irt")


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
    "compound-lag-crp": Labels("Compound lag-CRP", "Lag", "Conditional response probability"),
    "lag-rank": Labels("Temporal clustering", "", "Lag rank"),
    "semantic-crp": Labels("Semantic CRP", "Similarity", "Conditional response probability"),
    "distance-rank": Labels("Semantic clustering", "", "Distance rank"),
    "category-crp": Labels("Category CRP", "", "P(same category | possible)"),
    "arc": Labels("Category clustering", "", "ARC"),
    "lbc": Labels("Category clustering", "", "LBC"),
    "repeats": Labels("Repeats", "", "Share of responses"),
    "intrusions": Labels("Intrusions", "", "Share of responses"),
    "intrusion-lag": Labels("Prior-list intrusions", "List lag", "Share of intrusions"),
    "irt": Labels("Inter-response times", "", "Mean time"),
}


def x_column(curve: pd.DataFrame) -> str:
    """The column that a curve runs along. A score has none."""
    return next((name for name in reversed(AXES) if name in curve), "")


def plot(
    curves: pd.DataFrame | Mapping[str, pd.DataFrame],
    *,
    ax: Axes | None = None,
    max_lag: int = SHOWN_LAGS,
    level: float = 0.95,
) -> Axes:
    """Draw the mean of subjects' curves with its t interval, a line for each `by` group.

    `plot(spc(data))`, or `plot({"People": spc(data), "CMR": spc(simulated)})` to compare. A table
    that is summarised already is drawn as it is.
    """
    if ax is None:
        # Only interactive use needs pyplot, with its global state and window system.
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(4.8, 3.6), layout="constrained")[1]
    named = {"": curves} if isinstance(curves, pd.DataFrame) else curves
    styles = zip(cycle(COLOURS), cycle(MARKERS))
    lines, names, scores = [], [], list[str]()
    for name, curve in named.items():
        x, measure = x_column(curve), curve.attrs.get("measure", "")
        shown = curve.copy() if "low" in curve else summarize(curve, level=level)
        if x == "lag":
            shown = shown[shown["lag"].abs() <= max_lag]
        if "previous" in shown:
            shown = shown[shown["previous"].isin([-2, -1, 1, 2])]
        if measure not in NOT_PROPORTIONS:
            shown[["low", "high"]] = shown[["low", "high"]].clip(0, 1)
        by = [column for column in curve if column not in (x, *NOT_GROUPS)]
        for (group, rows), (colour, marker) in zip(_groups(shown, by), styles, strict=False):
            label = ", ".join(filter(None, [str(name), group]))
            if x:
                ax.fill_between(
                    rows[x], rows["low"], rows["high"], color=colour, alpha=0.18, linewidth=0
                )
                lines += ax.plot(
                    rows[x], rows["value"], color=colour, marker=marker, markersize=3.5
                )
                names.append(label)
            else:
                ax.vlines(len(scores), rows["low"], rows["high"], color=colour)
                ax.plot(len(scores), rows["value"].iloc[0], color=colour, marker=marker)
                scores.append(label.replace(", ", "\n"))
        labels = LABELS.get(measure, Labels("", "", "Probability"))
        ax.set(xlabel=labels.x or x.title(), ylabel=labels.y)
        ax.set_title(labels.title, loc="left", fontweight="bold")
    bottom, top = ax.get_ylim()
    ax.set_ylim(*((min(0, bottom), top) if measure in NOT_PROPORTIONS else (0, min(1.03, top))))
    if scores:
        ax.set_xticks(range(len(scores)), scores, parse_math=False)
        ax.set_xlim(-0.5, len(scores) - 0.5)
    else:
        ax.xaxis.set_major_locator(MaxNLocator(integer=x != "similarity", steps=[1, 2, 4, 5, 10]))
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
