"""The HTML report of a comparison."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from reinstate.data.dataset import counted
from reinstate.data.files import PathLike, write_file
from reinstate.data.run_file import Record
from reinstate.report.html import image, render_page
from reinstate.report.layout import wrap_labels
from reinstate.report.style import (
    BLUE,
    INK,
    ORANGE,
    hide_frame,
)

if TYPE_CHECKING:
    from reinstate.evaluation import Comparison

# A model's label is its whole --model, which may be too long for one line.
LABEL_CHARACTERS = 70


def write_comparison_report(
    comparison: "Comparison", path: PathLike, *, overwrite: bool = False
) -> None:
    """Write a page with the ranking, the paired differences and their tests.

    A file with other content is kept, unless `overwrite`.
    """
    write_file(path, comparison_page(comparison), overwrite=overwrite)


def comparison_page(comparison: "Comparison") -> str:
    """The HTML of a comparison's report."""
    # All the models have the same events.
    first_model = next(iter(comparison.run["models"].values()))
    events = first_model["options"].get("events") or ""
    descriptions = {label: _in_words(saved) for label, saved in comparison.run["models"].items()}
    return render_page(
        "comparison.html",
        has_errors="errors" in events,
        has_times="times" in events,
        descriptions=descriptions,
        run=comparison.run,
        outcome=comparison.outcome,
        ranking=comparison.ranking.to_dict("records"),
        pairs=comparison.pairs.to_dict("records"),
        differences=image(_differences_figure(comparison.by_subject)),
    )


def _in_words(saved: Record) -> str:
    """A model's name, options, fixed parameters and fitting method, from the run's description."""
    # The formulas already name the covariates.
    hidden = ["covariates"]
    if "errors" in saved["options"].get("events", ""):
        # With errors, repeats are always scored.
        hidden.append("allow_repeated_recalls")
    options = []
    for name, value in saved["options"].items():
        if name == "pool":
            options.append(f"a pool of {counted(len(value), 'word')}")
        elif name not in hidden and value != "":
            options.append(f"{name} = {value}")
    sentences = [f"{saved['name']}: {', '.join(options)}."]
    fixed = [f"{name} = {low:g}" for name, (low, high) in saved["bounds"].items() if low == high]
    if fixed:
        sentences.append(f"Fixed: {', '.join(fixed)}.")
    if "method" in saved:
        sentences.append(f"Method: {saved['method']['name']}.")
    return " ".join(sentences)


def _differences_figure(means: pd.DataFrame) -> Figure:
    """Each subject's held-out NLL above the best model's, a row for each other model."""
    best = means.columns[0]
    others = means.columns[1:]
    labels, extra_height = wrap_labels(list(means.columns), LABEL_CHARACTERS)
    height = 0.9 + 0.8 * len(others) + extra_height * len(labels)
    figure = Figure(figsize=(12, height), layout="constrained")
    ax = figure.subplots()
    jitter = np.random.default_rng(0).uniform(-0.28, 0.28, len(means))
    for y, model in enumerate(others):
        behind = means[model] - means[best]
        ax.scatter(behind, y + jitter, s=13, color=BLUE, alpha=0.5, linewidths=0)
        standard_error = behind.std() / len(behind) ** 0.5
        ax.errorbar(behind.mean(), y, xerr=standard_error, color=ORANGE, marker="o", capsize=4)
    ax.axvline(0, color=INK, linewidth=1)
    ax.set_yticks(range(len(others)), labels[1:], parse_math=False)
    ax.set_ylim(len(others) - 0.5, -0.5)
    ax.set_xlabel(f"Nats a list worse than {labels[0]}", parse_math=False)
    hide_frame(ax)
    return figure
