"""Checks that lists can identify a model's values. A search returns numbers even if they cannot."""

from dataclasses import replace

import numpy as np

from reinstate.data import RecallData
from reinstate.errors import DataError, ModelError
from reinstate.fitting.search.space import Space
from reinstate.likelihood.events import prepare_events
from reinstate.likelihood.objective import make_engine
from reinstate.models import Model

NO_RECALL = "has no correct recall"
# How many random sets of values show whether a parameter has an effect.
TRIAL_VALUES = 4


def blank_subjects(model: Model, data: RecallData, *, separately: bool) -> dict[str, str]:
    """The subjects whose lists cannot identify their values, each with the reason.

    Args:
        separately: whether each subject's values must come from their own lists alone.
    """
    recalled = np.bincount(data.subject_index, data.correct.sum(axis=1))
    needs_recalls = False
    if (recalled == 0).any():
        needs_recalls = len(memory_parameters(model, data)) > 0
    confounded = model.confounded_coefficients(data, data.subject_index) if separately else {}
    reasons = {}
    for index, subject in enumerate(data.subjects):
        if index in confounded:
            reasons[str(subject)] = f"has no lists that identify {confounded[index]}"
        if recalled[index] == 0 and needs_recalls:
            reasons[str(subject)] = NO_RECALL
    return reasons


def memory_parameters(model: Model, data: RecallData) -> list[str]:
    """The free parameters that have no effect on the likelihood of the lists with no recall."""
    empty = data.correct.sum(axis=1) == 0
    events, space = prepare_events(model, data), Space(model)
    # The other lists stay, unscored, since a model may take a covariate from their recalls.
    events = replace(events, scored=events.scored & empty[:, None, None])
    engine = make_engine(model, data, events, np.zeros(len(data), dtype=int))
    values, _ = space.values(space.starts(TRIAL_VALUES, np.random.default_rng(0)))
    _, gradient = engine(values, np.zeros(TRIAL_VALUES, dtype=int), grad=True)
    names = []
    for parameter, slopes in zip(model.parameters, gradient.T, strict=True):
        if parameter.free and (slopes == 0).all():
            names.append(parameter.name)
    return names


def require_recalls(data: RecallData) -> None:
    """Refuse data in which nobody recalls anything."""
    if not data.correct.any():
        raise DataError(
            f"{data.source} has no correct recall, so there is nothing to fit: {data.summary()}. "
            "Check that recalled items are spelt or numbered as the studied ones are."
        )


def require_identified(model: Model, data: RecallData, *, separately: bool) -> None:
    """Refuse a fit in which no subject's values could be identified."""
    require_recalls(data)
    if not model.formula_covariates:
        return
    if separately and len(blank_subjects(model, data, separately=True)) == len(data.subjects):
        confounded = model.confounded_coefficients(data, data.subject_index)
        coefficient = next(iter(confounded.values()))
        raise ModelError(
            f"No subject's own lists identify {coefficient}: within each subject, its covariate is "
            "constant or follows from the formula's other terms. For a difference between "
            "subjects, such as age, take it out of the formula and give it as --groups COLUMN "
            "(in Python, method=Hierarchical(groups=...))."
        )
    everyone = np.zeros(len(data), dtype=int)
    confounded = model.confounded_coefficients(data, everyone)
    if confounded:
        raise ModelError(
            f"These lists do not identify {confounded[0]}: its covariate is constant, or follows "
            "from the formula's other terms. Take it out of the formula."
        )
