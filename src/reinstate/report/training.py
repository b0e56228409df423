"""Pictures of training by reward."""

import math
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.image import AxesImage

from reinstate.analysis.distance import COMPARED
from reinstate.report.style import (
    BLUE,
    LABELS,
    SHOWN_LAGS,
    hide_frame,
)

if TYPE_CHECKING:
    from reinstate.training import Optimization

MOST_ATTENTION_MAPS = 6
# The axis label of each column of a run's history and checkpoints.
AXIS_LABELS = {
    "recall": "P(recall)",
    "recency": "First recall from the last three",
    "primacy": "First recall from the first three",
    "lag_minus_1": "CRP at lag −1",
    "backward_transitions": "Share of transitions at lag −1",
    "pretraining_loss": "Pre-training loss",
    "actor_loss": "Actor loss",
    "critic_loss": "Critic loss",
    "reward": "Mean episode reward",
}


def attention_map(ax: Axes, weights: pd.DataFrame) -> AxesImage:
    """Draw and return a heat map, with a row for each serial position and a column an output."""
    edges = (0.5, weights.shape[1] + 0.5, 0.5, len(weights) + 0.5)
    ax.set(xticks=[1, weights.shape[1]], yticks=[1, len(weights)])
    return ax.imshow(weights, origin="lower", extent=edges, vmin=0, vmax=1, cmap="magma")


def training_figure(run: "Optimization") -> Figure:
    """The losses and reward, the curves at every checkpoint, and some attention maps."""
    figure = Figure(figsize=(13, 9), layout="constrained")
    top, middle, bottom = np.asarray(figure.subfigures(3, 1))
    _draw_history(top, run)
    _draw_checkpoint_curves(middle, run)
    _draw_attention_maps(bottom, run)
    return figure


def _draw_history(panel: SubFigure, run: "Optimization") -> None:
    """Draw each loss and the reward over the steps of training."""
    names = [name for name in AXIS_LABELS if name in run.history]
    axes = panel.subplots(1, len(names), squeeze=False).ravel()
    for ax, name in zip(axes, names, strict=True):
        ax.plot(run.history["step"], run.history[name], color=BLUE, linewidth=1)
        ax.locator_params(axis="x", nbins=3)
        ax.set(xlabel="Step of its stage", ylabel=AXIS_LABELS[name])
        hide_frame(ax)


def _draw_checkpoint_curves(panel: SubFigure, run: "Optimization") -> None:
    """Draw the recall curves of every checkpoint, the later ones darker."""
    checkpoints = list(run.by_step(run.curves).values())
    for ax, measure in zip(panel.subplots(1, 3), COMPARED, strict=True):
        for number, curves in enumerate(checkpoints, start=1):
            curve = curves[curves["measure"] == measure]
            if measure == "lag-crp":
                curve = curve[curve["x"].abs() <= SHOWN_LAGS]
            alpha = 0.1 + 0.9 * (number / len(checkpoints)) ** 3
            ax.plot(curve["x"], curve["value"], color=BLUE, alpha=alpha)
        ax.set(xlabel=LABELS[measure].x, ylabel=LABELS[measure].y, ylim=(0, 1.03))
        hide_frame(ax)
    panel.suptitle("Each checkpoint, the later the darker")


def _draw_attention_maps(panel: SubFigure, run: "Optimization") -> None:
    """Draw the attention at evenly spaced checkpoints, which end with the last."""
    checkpoints = list(run.by_step(run.attention).items())
    spacing = max(1, math.ceil(len(checkpoints) / MOST_ATTENTION_MAPS))
    first = (len(checkpoints) - 1) % spacing
    shown = checkpoints[first::spacing]
    axes = panel.subplots(1, len(shown), squeeze=False).ravel()
    for ax, (_, rows) in zip(axes, shown, strict=True):
        stage, step = rows[["stage", "step"]].iloc[0]
        image = attention_map(ax, rows.pivot(index="position", columns="output", values="weight"))
        ax.set(
            title=f"{stage.capitalize()}, step {step:,}", xlabel="Output", ylabel="Studied position"
        )
    panel.colorbar(image, ax=panel.axes, label="Attention", shrink=0.7)
