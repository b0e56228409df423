"""Figure 3's pictures, and the page that shows them with the claims."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from reinstate.data import RecallData
from reinstate.fitting import Fit
from reinstate.paper import fig3_design as design
from reinstate.paper.claims import Claim, Picture, claims_page
from reinstate.paper.fig3_claims import METHODS, SPLITS
from reinstate.paper.fig3_plot import draw, draw_ablations
from reinstate.paper.reinstatement import reinstatement_figure
from reinstate.report.render import render

TITLE = "Figure 3: predicting one subject's recall"
METHODS_IN_WORDS = (
    "The paper's method trains its network of raw cosines and an inverse embedding on a subject's "
    "lists. Our method pre-trains a smaller network on random lists, trains it on the subject's "
    "lists with their words redrawn, and points at the word that it retrieves. The population "
    "network learns from everyone's lists, with a vector for each subject. CMR is the paper's, "
    "fitted to each subject's curves."
)


def heat_maps(fits: Mapping[str, Fit], test: RecallData) -> Figure | None:
    """Attention beside reinstatement, on the first test list from which a word was recalled.

    Args:
        fits: the fits of the split with a quarter held out, among others.
    """
    has_recalls = test.correct.any(axis=1)
    if not has_recalls.any():
        return None
    titles = {
        design.CURVE_CMR: "CMR's reinstatement",
        design.OURS: "Attention, our method",
        design.LITERAL: "Attention, the paper's method",
    }
    shown = {title: fits[f"{design.QUARTER}/{label}"] for label, title in titles.items()}
    return reinstatement_figure(shown, test.select(np.arange(len(test)) == has_recalls.argmax()))


def likelihood_sentences(likelihood: pd.DataFrame) -> list[str]:
    """For each split of everyone's lists, a sentence with each model's held-out NLL."""
    names = {design.LIKELIHOOD_CMR: "CMR fitted by likelihood", **METHODS}
    names[design.CURVE_CMR] = "the paper's CMR fitted to curves"
    sentences = []
    for condition, split in SPLITS.items():
        rows = likelihood[likelihood["condition"] == condition]
        listed = "; ".join(f"{name} {rows[label].mean():.2f}" for label, name in names.items())
        sentences.append(f"NLL of a test list in nats, with {split}: {listed}.")
    return sentences


def pictures_and_page(
    curves: pd.DataFrame,
    errors: pd.DataFrame,
    tests: pd.DataFrame,
    claims: Sequence[Claim],
    ablations: pd.DataFrame,
    attention: Figure | None,
    about: str,
    notes: Sequence[str],
) -> dict[str, str | bytes]:
    """The content of each picture's file and of report.html, by name.

    Args:
        attention: what `heat_maps` gave.
        about: what the figure was made from, for its caption.
        notes: further paragraphs for the page.
    """
    figure = draw(curves, errors, tests, about)
    pictures = {
        "fig3.png": Picture("Curves and their errors", render(figure, "png")),
        "ablations.png": Picture(
            "What each change adds",
            render(draw_ablations(ablations), "png"),
            f"Means over the first {ablations['subjects'].max()} subjects, with a quarter of their "
            "lists held out. Each step adds one change to the step before it.",
        ),
    }
    if attention is not None:
        pictures["reinstatement.png"] = Picture(
            "Attention and reinstatement on one held-out list",
            render(attention, "png"),
            "Each column is the moment before one recall. CMR's weights are its chances of "
            "reinstating each item's context next. The network has just been given the word "
            "that was recalled last.",
        )
    files: dict[str, str | bytes] = {name: picture.png for name, picture in pictures.items()}
    files["fig3.pdf"] = render(figure, "pdf")
    paragraphs = [about, METHODS_IN_WORDS, *notes]
    files["report.html"] = claims_page(TITLE, claims, list(pictures.values()), paragraphs)
    return files
