"""Checks that lists can identify a model's values. A search returns numbers even if they cannot."""

import numpy as np

from reinstate.data import RecallData
from reinstate.errors import DataError, ModelError, abridge
from reinstate.fitting.search.space import Space
from reinstate.likelihood.events import prepare_events
from reinstate.likelihood.masks import MaskLike
from reinstate.likelihood.objective import make_engine
from reinstate.models import Model

NO_RECALL = "has no correct recall"
NO_SCORED_RECALL = "has no recall that the mask keeps"
# How many random sets of values show whether a parameter has an effect.
TRIAL_VALUES = 4


class UnidentifiedError(ModelError):
    """The lists do not identify this `coefficient` of a formula."""

    def __init__(self, message: str, coefficient: str = "") -> None:
        super().__init__(message)
        self.coefficient = coefficient


def blank_subjects(
    model: Model, data: RecallData, idle: dict[str, list[str]], *, separately: bool
) -> dict[str, str]:
    """The subjects whose lists cannot identify their values, each with the reason.

    Args:
        idle: what `memory_parameters` gives.
        separately: whether each subject's values must come from their own lists alone.
    """
    recalled = np.bincount(data.subject_index, data.correct.sum(axis=1))
    confounded = model.confounded_coefficients(data, data.subject_index) if separately else {}
    reasons = {}
    for index, subject in enumerate(map(str, data.subjects)):
        if subject in idle:
            reasons[subject] = NO_RECALL if recalled[index] == 0 else NO_SCORED_RECALL
        elif index in confounded:
            reasons[subject] = f"has no lists that identify {confounded[index]}"
    return reasons


def memory_parameters(model: Model, data: RecallData, mask: MaskLike) -> dict[str, list[str]]:
    """For each subject with no scored recall, the free parameters that do not affect their NLL.

    A subject whose NLL depends on every free parameter is left out.
    """
    if not model.parameters:
        return {}
    has_recall = data.correct.any(axis=1)
    if mask:
        events = prepare_events(model, data, mask)
        has_recall &= (events.scored & (events.recalls != 0)).any(axis=(1, 2))
    subjects = np.flatnonzero(np.bincount(data.subject_index, has_recall) == 0)
    if len(subjects) == 0:
        return {}

    # The other subjects stay in the data, since a model may take a covariate from their recalls.
    engine = make_engine(model, data, prepare_events(model, data, mask), data.subject_index)
    space = Space(model)
    values, _ = space.values(space.starts(TRIAL_VALUES, np.random.default_rng(0)))
    idle = {}
    for index in subjects.tolist():
        _, gradient = engine(values, np.full(TRIAL_VALUES, index), grad=True)
        names = []
        for parameter, slopes in zip(model.parameters, gradient.T, strict=True):
            if parameter.free and (slopes == 0).all():
                names.append(parameter.name)
        if names:
            idle[str(data.subjects[index])] = names
    return idle


def require_recalls(data: RecallData) -> None:
    """Refuse data in which nobody recalls anything."""
    if not data.correct.any():
        raise DataError(
            f"{data.source} has no correct recall, so there is nothing to fit: {data.summary()}. "
            "Check that recalled items are spelt or numbered as the studied ones are."
        )


def require_identified(
    model: Model, data: RecallData, idle: dict[str, list[str]], *, separately: bool
) -> None:
    """Refuse a fit in which no subject's values could be identified. See `blank_subjects`."""
    if len(idle) == len(data.subjects):
        names = next(iter(idle.values()))
        raise ModelError(
            f"The mask leaves no recall to fit, so nothing identifies {abridge(names, 15)}. "
            "Fix those parameters, or mask less."
        )
    if not model.formula_covariates:
        return
    everyone = np.zeros(len(data), dtype=int)
    confounded = model.confounded_coefficients(data, everyone)
    if confounded:
        raise UnidentifiedError(
            f"These lists do not identify {confounded[0]}: its covariate is constant, or follows "
            "from the formula's other terms. Drop that term from the formula.",
            confounded[0],
        )
    if separately and len(blank_subjects(model, data, idle, separately=True)) == len(data.subjects):
        confounded = model.confounded_coefficients(data, data.subject_index)
        coefficient = next(iter(confounded.values()))
        raise UnidentifiedError(
            f"No subject's own lists identify {coefficient}: within each subject, its covariate is "
            "constant or follows from the formula's other terms. Drop that term from the formula. "
            "If it is a difference between subjects, such as age, give it as --groups COLUMN "
            "(in Python, method=Hierarchical(groups=...)).",
            coefficient,
        )
