"""A network's attention on one list, beside the contexts that CMR reinstates on it."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from reinstate.data import RecallData
from reinstate.errors import DataError
from reinstate.fitting import Fit
from reinstate.paper.fig3_tables import without_errors
from reinstate.report.style import ORANGE


def reinstatement(fit: Fit, one_list: RecallData) -> np.ndarray:
    """(recalls, length) the weight on each studied position, just before each correct recall.

    A network's weights are its attention. CMR's are its chances of recalling each item, and so of
    reinstating that item's context, if it goes on (the paper's equation 22).
    """
    if len(one_list) != 1:
        raise DataError(f"A heat map is of one list, and these data have {len(one_list):,}.")
    trace = fit.trace(without_errors(one_list))
    if "attention" in trace.arrays:
        return trace["attention"][:-1]
    of_items = trace["probabilities"][:-1, 1:]
    return of_items / of_items.sum(axis=1, keepdims=True)


def reinstatement_figure(fits: Mapping[str, Fit], one_list: RecallData) -> Figure:
    """A heat map of `reinstatement` for each fit, under its title, with the recalls marked."""
    recalls = one_list.recalls[one_list.correct]
    if len(recalls) == 0:
        raise DataError("Nothing was recalled from this list, so there is nothing to draw.")
    outputs = np.arange(1, len(recalls) + 1)
    positions = np.arange(1, one_list.presented.shape[1] + 1)
    figure = Figure(figsize=(1 + 3 * len(fits), 4), layout="constrained")
    axes = figure.subplots(1, len(fits), sharey=True, squeeze=False).ravel()
    for ax, (title, fit) in zip(axes, fits.items(), strict=True):
        weights = reinstatement(fit, one_list)
        mesh = ax.pcolormesh(outputs, positions, weights.T, vmin=0, vmax=1, cmap="Blues")
        ax.plot(outputs, recalls, "o", color=ORANGE, markersize=4, label="The word recalled")
        ax.set(title=title, xlabel="Output position")
        ax.locator_params(integer=True)
    axes[0].set_ylabel("Serial position")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower left", frameon=False)
    figure.colorbar(mesh, ax=list(axes), label="Weight")
    return figure
