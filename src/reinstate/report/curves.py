"""Group curves with their intervals."""

from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from reinstate.analysis.summary import SUMMARY_COLUMNS, renamed_groups, summarize
from reinstate.analysis.tally import AXES, COUNTS, EXTRAS
from reinstate.report import layout
from reinstate.report.render import render
from reinstate.report.style import (
    COLOURS,
    LABELS,
    MARKERS,
    SHOWN_LAGS,
    Labels,
    hide_frame,
)

# The columns of a summary that do not name a group.
NOT_GROUPS = (*SUMMARY_COLUMNS, *COUNTS, *EXTRAS)
NOT_PROPORTIONS = ("arc", "lbc", "irt")


def x_column(curve: pd.DataFrame) -> str:
    """The name of the column that a curve runs along, or "" for a score, which has none."""
    for name in reversed(AXES):
        if name in curve:
            return name
    return ""


class _Series(NamedTuple):
    """What is drawn in one colour: the rows of a summary, and the column that they run along."""

    label: str
    rows: pd.DataFrame
    x: str
    x_name: str


def plot(
    curves: pd.DataFrame | Mapping[str, pd.DataFrame],
    *,
    ax: Axes | None = None,
    max_lag: int = SHOWN_LAGS,
    level: float = 0.95,
) -> Axes:
    """Draw the mean of subjects' curves with its t interval, a line for each `by` group.

    `plot(spc(data))`, or `plot({"People": spc(data), "CMR": spc(simulated)})` to compare. Scores
    are points along their first `by` column. A table that is summarised already is drawn as it is.
    """
    resize = ax is None
    if ax is None:
        # Only interactive use needs pyplot, with its global state and window system.
        from matplotlib import pyplot

        _, ax = pyplot.subplots(figsize=layout.SIZE, layout="constrained")
    named = {"": curves} if isinstance(curves, pd.DataFrame) else curves
    _draw(ax, named, max_lag, level, resize=resize)
    return ax


def _draw(
    ax: Axes, named: Mapping[str, pd.DataFrame], max_lag: int, level: float, *, resize: bool
) -> None:
    """Draw curves or scores. With `resize`, the figure is ours and grows to hold its labels."""
    series = []
    for name, curve in named.items():
        series += _series(str(name), curve, max_lag, level)
    last = list(named.values())[-1]
    x = x_column(last)
    measure = last.attrs.get("measure", "")
    labels = LABELS.get(measure, Labels("", "", "Probability"))
    ax.set_title(labels.title, loc="left", fontweight="bold")
    ax.set_ylabel(labels.y)
    hide_frame(ax)

    if x:
        handles = _draw_lines(ax, series)
        ax.set_xlabel(labels.x or x.title())
        ax.xaxis.set_major_locator(MaxNLocator(integer=x != "similarity", steps=[1, 2, 4, 5, 10]))
    else:
        handles = _draw_points(ax, series)

    bottom, top = ax.get_ylim()
    if measure in NOT_PROPORTIONS:
        ax.set_ylim(min(0, bottom), top)
    else:
        ax.set_ylim(0, min(1.03, top))

    # A score with no groups is named on the axis, and needs no legend.
    names = [each.label for each in series]
    if any(each.x and each.label for each in series):
        layout.add_legend(ax, handles, names, len(COLOURS) * len(MARKERS), resize=resize)
    if not x:
        layout.space_tick_labels(ax, len(series), resize=resize)


def _series(name: str, curve: pd.DataFrame, max_lag: int, level: float) -> list[_Series]:
    """The part of a curve's summary that is shown, as a series for each group."""
    is_summary = "low" in curve and "subject" not in curve
    if is_summary:
        shown = curve.copy()
        own_names = {}
    else:
        shown = summarize(curve, level=level)
        # A summary renames any group that is called like one of its own columns.
        own_names = {new: old for old, new in renamed_groups(curve).items()}
    x = x_column(curve)
    if x == "lag":
        shown = shown[shown["lag"].abs() <= max_lag]
    if "previous" in shown:
        shown = shown[shown["previous"].isin([-2, -1, 1, 2])]
    if curve.attrs.get("measure") not in NOT_PROPORTIONS:
        shown[["low", "high"]] = shown[["low", "high"]].clip(0, 1)

    by = [column for column in shown.columns if column not in (x, *NOT_GROUPS)]
    if by and not x:
        x = by.pop(0)
    if not by:
        return [_Series(name, shown, x, own_names.get(x, x))]
    series = []
    for values, rows in shown.groupby(by, dropna=False):
        parts = [name] if name else []
        for column, value in zip(by, values, strict=True):
            parts.append(f"{own_names.get(column, column)} {value}")
        series.append(_Series(", ".join(parts), rows, x, own_names.get(x, x)))
    return series


def _style(index: int) -> tuple[str, str]:
    """The colour and marker of a series."""
    return COLOURS[index % len(COLOURS)], MARKERS[index % len(MARKERS)]


def _draw_lines(ax: Axes, series: list[_Series]) -> list[Line2D]:
    """Draw a line and a band for each series, and return the lines."""
    lines = []
    for index, each in enumerate(series):
        colour, marker = _style(index)
        rows = each.rows
        x = rows[each.x]
        ax.fill_between(x, rows["low"], rows["high"], color=colour, alpha=0.18, linewidth=0)
        lines += ax.plot(x, rows["value"], color=colour, marker=marker, markersize=3.5)
    return lines


def _draw_points(ax: Axes, series: list[_Series]) -> list[Line2D]:
    """Draw scores with their intervals, side by side at each tick, and return the points."""
    ticks = _ticks(series)
    points = []
    for index, each in enumerate(series):
        colour, marker = _style(index)
        rows = each.rows
        if each.x:
            offset = 0.7 * ((index + 0.5) / len(series) - 0.5)
            x = [ticks[str(value)] + offset for value in rows[each.x]]
            ax.set_xlabel(each.x_name, parse_math=False)
        else:
            x = [ticks[each.label]]
        ax.vlines(x, rows["low"], rows["high"], color=colour)
        # Unclipped, so that a score of 0 shows its whole marker.
        points += ax.plot(x, rows["value"], marker, color=colour, markersize=4.5, clip_on=False)
    ax.set_xticks(range(len(ticks)), list(ticks), parse_math=False)
    ax.set_xlim(-0.5, max(len(ticks), 1) - 0.5)
    return points


def _ticks(series: list[_Series]) -> dict[str, int]:
    """The place of each label: the names of scores with no groups, then the groups in order."""
    labels = [each.label for each in series if not each.x]
    columns = [each.rows[each.x] for each in series if each.x]
    if columns:
        _, in_order = pd.factorize(pd.concat(columns), sort=True)
        labels += [str(value) for value in in_order]
        # Blank values are not sorted, and come last.
        for column in columns:
            labels += [str(value) for value in column]
    return {label: place for place, label in enumerate(dict.fromkeys(labels))}


def render_curve(curve: pd.DataFrame, file_format: str) -> bytes:
    """One curve's plot, as the bytes of a file."""
    figure = Figure(figsize=layout.SIZE, layout="constrained")
    _draw(figure.subplots(), {"": curve}, SHOWN_LAGS, 0.95, resize=True)
    return render(figure, file_format)
