"""The HTML report of a fit."""

from pathlib import PurePath
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from reinstate.analysis import MEASURES
from reinstate.analysis.summary import predictive_band
from reinstate.data import RecallData
from reinstate.data.cells import label_key
from reinstate.data.files import PathLike, write_file
from reinstate.data.read import DataLike, read
from reinstate.errors import abridge
from reinstate.report import sparklines
from reinstate.report.figures import Comparison, comparison_figure, profile_figure, spread_figure
from reinstate.report.html import image, render_page

if TYPE_CHECKING:
    from reinstate.fitting import Fit

SHOWN = ("spc", "pfr", "lag-crp", "stop")
# Simulated lists: enough for a smooth curve for each subject, within a bound on the total.
LISTS_A_SUBJECT = 1500
MOST_STUDY_EVENTS = 5_000_000
MOST_LIST_LENGTHS = 6
# For a predictive band.
LEAST_REPEATS = 5


def write_report(
    fit: "Fit", data: DataLike, path: PathLike, *, seed: int = 0, overwrite: bool = False
) -> None:
    """Write a page that sets people's curves beside the fitted model's, simulated on their lists.

    A file with other content is kept, unless `overwrite`.
    """
    write_file(path, fit_page(fit, read(data), seed), overwrite=overwrite)


def fit_page(fit: "Fit", given: RecallData, seed: int) -> str:
    """The HTML of a fit's report."""
    fit, data = fit.without_blanks(), fit.lists_with_values(given)
    # Imported here so that plotting a curve does not wait for JAX.
    from reinstate.fitting.search.profiles import CUTOFF

    wanted = -(-LISTS_A_SUBJECT * len(data.subjects) // len(data))
    # A model without parameters is a network, which costs ten times as much to simulate.
    most = MOST_STUDY_EVENTS // (1 if fit.model.parameters else 10)
    repeats = max(LEAST_REPEATS, min(wanted, most // data.presented.size))
    simulated = fit.simulate(data, repeats=repeats, seed=seed)
    sources = {"People": data, type(fit.model).__name__: simulated}
    comparison = _compare(sources)
    free = [parameter for parameter in fit.model.parameters if parameter.free]
    at_bound = fit.at_bound()
    return render_page(
        "fit.html",
        fit=fit,
        title=type(fit.model).__name__,
        source=PurePath(data.source).name,
        data=data,
        unknown=abridge(data.subjects[fit.model.unknown_subjects(data)], 20),
        same_data=given.fingerprint() == fit.run["data"],
        repeats=repeats,
        seed=seed,
        box=sparklines,
        group_figures=_group_figures(data, simulated, type(fit.model).__name__),
        profiles=None if fit.profiles is None else image(profile_figure(free, fit, CUTOFF)),
        unidentified=fit.unidentified(),
        spread=image(spread_figure(free, fit.table, at_bound))
        if free and len(fit.table) > 1
        else None,
        quartiles=fit.table[fit.model.parameter_names].quantile([0.25, 0.5, 0.75]),
        at_bound=at_bound,
        subjects=_subjects(fit, data),
        panels=[sparklines.sparklines(measure, curves) for measure, curves in comparison.items()],
    )


def _compare(sources: dict[str, RecallData]) -> Comparison:
    return {
        measure: {name: MEASURES[measure](data) for name, data in sources.items()}
        for measure in SHOWN
    }


def _group_figures(people: RecallData, simulated: RecallData, name: str) -> dict[str, str]:
    """A figure for each list length, since one serial position curve cannot show several."""
    lengths = np.unique(people.list_lengths)
    parts = {
        f"Lists of {n}": [x.select(x.list_lengths == n) for x in (people, simulated)]
        for n in lengths[: MOST_LIST_LENGTHS + 1]
    }
    if len(lengths) == 1 or len(lengths) > MOST_LIST_LENGTHS:
        heading = f"Lists of {lengths[0]} to {lengths[-1]} items together" * (len(lengths) > 1)
        parts = {heading: [people, simulated]}
    return {
        heading: image(
            comparison_figure(
                {
                    measure: {
                        "People": MEASURES[measure](real),
                        name: predictive_band(MEASURES[measure](model, by="repetition")),
                    }
                    for measure in SHOWN
                }
            )
        )
        for heading, (real, model) in parts.items()
    }


def _subjects(fit: "Fit", data: RecallData) -> list[dict[str, Any]]:
    """What the fit says of each subject of the data. Of a pooled fit's, that is nothing."""
    rows = pd.Index(fit.table["subject"].map(label_key)).get_indexer(data.subjects.map(label_key))
    fitted, diagnostics = fit.table.to_dict("records"), fit.diagnostics.to_dict("records")
    return [
        {"id": subject} | ({"fitted": fitted[row], **diagnostics[row]} if row >= 0 else {})
        for subject, row in zip(data.subjects, rows, strict=True)
    ]
