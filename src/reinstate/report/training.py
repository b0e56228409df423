"""Pictures of training by reward."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from reinstate.analysis.distance import COMPARED
from reinstate.report.curves import COLOURS, LABELS, SHOWN_LAGS

if TYPE_CHECKING:
    from reinstate.training import Optimization

MAPS = 6
NAMES = {
    "recall": "P(recall)",
    "recency": "First recall from the last three",
    "primacy": "First recall from the first three",
    "lag_minus_1": "CRP at lag −1",
    "pretraining_loss": "Pre-training loss",
    "actor_loss": "Actor loss",
    "critic_loss": "Critic loss",
    "reward": "Mean episode reward",
}


def attention_map(ax: Axes, weights: pd.DataFrame) -> AxesImage:
    """A grid with a row a studied position and a column an output."""
    edges = (0.5, weights.shape[1] + 0.5, 0.5, len(weights) + 0.5)
    ax.set(xticks=[1, weights.shape[1]], yticks=[1, len(weights)])
    return ax.imshow(weights, origin="lower", extent=edges, vmin=0, vmax=1, cmap="magma")


def training_figure(run: "Optimization") -> Figure:
    """The losses and reward, the curves at every checkpoint, and some attention maps."""
    figure = Figure(figsize=(13, 9), layout="constrained")
    top, middle, bottom = np.asarray(figure.subfigures(3, 1))
    tracked = [name for name in NAMES if name in run.history]
    for ax, name in zip(top.subplots(1, len(tracked), squeeze=False)[0], tracked, strict=True):
        ax.plot(run.history["step"], run.history[name], color=COLOURS[2], linewidth=1)
        ax.locator_params(axis="x", nbins=3)
        ax.set(xlabel="Step of its stage", ylabel=NAMES[name])
    steps = run.steps_so_far(run.curves)
    shade = steps.rank(method="dense") / steps.nunique()
    for ax, measure in zip(middle.subplots(1, 3), COMPARED, strict=True):
        shown = (run.curves["measure"] == measure) & (
            (run.curves["x"].abs() <= SHOWN_LAGS) | (measure != "lag-crp")
        )
        for darkness, curve in run.curves[shown].groupby(shade):
            ax.plot(curve["x"], curve["value"], color=COLOURS[2], alpha=0.1 + 0.9 * darkness**3)
        ax.set(xlabel=LABELS[measure].x, ylabel=LABELS[measure].y, ylim=(0, 1.03))
    middle.suptitle("Each checkpoint, the later the darker")
    maps = list(run.attention.groupby(run.steps_so_far(run.attention)))
    maps = maps[:: -max(1, -(-len(maps) // MAPS))][::-1]
    for ax, (step, rows) in zip(bottom.subplots(1, len(maps), squeeze=False)[0], maps, strict=True):
        image = attention_map(ax, rows.pivot(index="position", columns="output", values="weight"))
        ax.set(title=f"Step {step:,}", xlabel="Output", ylabel="Studied position")
    bottom.colorbar(image, ax=bottom.axes, label="Attention", shrink=0.7)
    for ax in (*top.axes, *middle.axes):
        ax.spines[["top", "right"]].set_visible(False)
    return figure
