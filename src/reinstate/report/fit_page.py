"""The HTML report of a fit."""

import math
from collections.abc import Sequence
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
from reinstate.data.synthetic import TIME_COLUMN
from reinstate.errors import abridge
from reinstate.report import sparklines
from reinstate.report.figures import comparison_figure, profile_figure, spread_figure
from reinstate.report.html import image, render_page

if TYPE_CHECKING:
    from reinstate.fitting import Fit

SHOWN_MEASURES = ("spc", "pfr", "lag-crp", "stop")
MEASURES_WITHOUT_ORDER = ("spc", "stop")
# Simulated lists: enough for a smooth curve for each subject, within a bound on the total.
LISTS_A_SUBJECT = 1500
MOST_STUDY_EVENTS = 5_000_000
# A network costs this many times as much to simulate.
NETWORK_COST = 10
# With more list lengths than this, they share one figure.
MOST_LIST_LENGTHS = 6
# A predictive band needs several simulated experiments.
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
    # Imported here so that plotting a curve does not wait for JAX.
    from reinstate.fitting.search.profiles import CUTOFF

    data = fit.lists_with_values(given)
    fit = fit.without_blanks()
    model_name = type(fit.model).__name__
    repeats = _repeats(fit, data)
    simulated = fit.simulate(data, repeats=repeats, seed=seed)

    free = [parameter for parameter in fit.model.parameters if parameter.free]
    at_bound = fit.at_bound()
    profiles = None
    if fit.profiles is not None:
        profiles = image(profile_figure(free, fit, CUTOFF))
    spread = None
    if free and len(fit.table) > 1:
        spread = image(spread_figure(free, fit.table, at_bound))

    return render_page(
        "fit.html",
        fit=fit,
        title=model_name,
        source=PurePath(data.source).name,
        data=data,
        unknown=abridge(data.subjects[fit.model.unknown_subjects(data)], 20),
        same_data=given.fingerprint() == fit.run["data"],
        repeats=repeats,
        seed=seed,
        box=sparklines,
        group_figures=_group_figures(data, simulated, model_name),
        record_figure=_record_figure(fit, data, simulated, model_name),
        profiles=profiles,
        unidentified=fit.unidentified(),
        spread=spread,
        quartiles=fit.table[fit.model.parameter_names].quantile([0.25, 0.5, 0.75]),
        at_bound=at_bound,
        subjects=_subjects(fit, data),
        panels=_subject_panels(data, simulated),
    )


def _repeats(fit: "Fit", data: RecallData) -> int:
    """How many times the model recalls each list."""
    wanted = math.ceil(LISTS_A_SUBJECT * len(data.subjects) / len(data))
    most_events = MOST_STUDY_EVENTS
    is_network = not fit.model.parameters
    if is_network:
        most_events //= NETWORK_COST
    affordable = most_events // data.presented.size
    return max(LEAST_REPEATS, min(wanted, affordable))


def _shown_measures(people: RecallData) -> tuple[str, ...]:
    """The curves that a report draws of these data."""
    return SHOWN_MEASURES if people.has_order else MEASURES_WITHOUT_ORDER


def _subject_panels(people: RecallData, simulated: RecallData) -> list[sparklines.Sparklines]:
    """For each measure, every subject's small plot of their own curve and the model's."""
    panels = []
    for name in _shown_measures(people):
        measure = MEASURES[name]
        curves = {"people": measure(people), "model": measure(simulated)}
        panels.append(sparklines.sparklines(name, curves))
    return panels


def _group_figures(people: RecallData, simulated: RecallData, model_name: str) -> dict[str, str]:
    """Images by heading, one for each list length: a serial position curve cannot show several."""
    lengths = np.unique(people.list_lengths)
    if len(lengths) == 1:
        return {"": _group_figure(people, simulated, model_name)}
    if len(lengths) > MOST_LIST_LENGTHS:
        heading = f"Lists of {lengths[0]} to {lengths[-1]} items together"
        return {heading: _group_figure(people, simulated, model_name)}
    figures = {}
    for length in lengths:
        figures[f"Lists of {length}"] = _group_figure(
            people.select(people.list_lengths == length),
            simulated.select(simulated.list_lengths == length),
            model_name,
        )
    return figures


def _record_figure(
    fit: "Fit", people: RecallData, simulated: RecallData, model_name: str
) -> str | None:
    """The image of the errors and times that the model predicts, or None if it predicts neither."""
    measures = []
    if fit.model.predicted.errors:
        measures += ["repeats", "intrusions"]
    if fit.model.predicted.times and people.has_column(TIME_COLUMN):
        measures.append("irt")
    if not measures:
        return None
    return _group_figure(people, simulated, model_name, measures)


def _group_figure(
    people: RecallData,
    simulated: RecallData,
    model_name: str,
    measures: Sequence[str] = (),
) -> str:
    """The image of people's mean curves, with the model's predictive bands."""
    curves = {}
    for name in measures or _shown_measures(people):
        measure = MEASURES[name]
        band = predictive_band(measure(simulated, by="repetition"))
        curves[name] = {"People": measure(people), model_name: band}
    return image(comparison_figure(curves))


def _subjects(fit: "Fit", data: RecallData) -> list[dict[str, Any]]:
    """Each subject's id, with their fitted values and diagnostics unless the fit was pooled."""
    fitted_subjects = pd.Index(fit.table["subject"].map(label_key))
    rows = fitted_subjects.get_indexer(data.subjects.map(label_key))
    values = fit.table.to_dict("records")
    diagnostics = fit.diagnostics.to_dict("records")
    subjects = []
    for subject, row in zip(data.subjects, rows, strict=True):
        # A subject who is not in the table has the row -1.
        if row >= 0:
            subjects.append({"id": subject, "fitted": values[row], **diagnostics[row]})
        else:
            subjects.append({"id": subject})
    return subjects
