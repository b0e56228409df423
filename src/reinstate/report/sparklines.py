"""Each subject's small plots, as SVG paths: Matplotlib would take seconds over hundreds of axes."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from reinstate.report.curves import LABELS, SHOWN_LAGS, x_column

# The plotting area inside the template's 230 × 96 box.
LEFT, RIGHT, TOP, BOTTOM = 24, 222, 6, 80


class Sparklines(NamedTuple):
    """One measure's axes, and for each subject a path for people and a path for the model."""

    title: str
    x_ticks: list[tuple[float, int]]
    paths: list[tuple[str, ...]]


def sparklines(measure: str, curves: Mapping[str, pd.DataFrame]) -> Sparklines:
    """From curves that have the same subjects and bins. Every y axis runs from 0 to 1."""
    grids = []
    for curve in curves.values():
        x = x_column(curve)
        shown = curve[curve["lag"].abs() <= SHOWN_LAGS] if x == "lag" else curve
        bins = shown[x].unique()
        grids.append(shown["value"].to_numpy().reshape(-1, len(bins)))
    xs = np.linspace(LEFT + 5, RIGHT, len(bins)).round(1)
    ticks = sorted({0, (len(bins) - 1) // 2, len(bins) - 1})
    return Sparklines(
        LABELS[measure].title,
        [(xs[tick], bins[tick]) for tick in ticks],
        [tuple(_path(xs, values) for values in subject) for subject in zip(*grids, strict=True)],
    )


def _path(xs: np.ndarray, values: np.ndarray) -> str:
    """A line that breaks wherever a value is missing."""
    known = ~np.isnan(values)
    commands = np.where(np.append(False, known[:-1]), "L", "M")
    points = zip(commands[known], xs[known], BOTTOM + (TOP - BOTTOM) * values[known], strict=True)
    return "".join(f"{command}{x:g} {y:.1f}" for command, x, y in points)
