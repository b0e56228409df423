"""Whether some lists can tell a model's values at all. A search would return numbers anyway."""

import numpy as np

from reinstate.data import RecallData
from reinstate.errors import DataError, ModelError
from reinstate.models import Model

NO_RECALL = "has no correct recall"


def unfit_subjects(model: Model, data: RecallData, *, separately: bool) -> dict[str, str]:
    """The subjects who can be given no values, each with the reason.

    Args:
        separately: whether each subject's values must come from their own lists alone.
    """
    recalled = np.bincount(data.subject_index, data.correct.sum(axis=1))
    confounded = model.confounded_coefficients(data, data.subject_index) if separately else {}
    reasons = {}
    for index, subject in enumerate(data.subjects):
        if recalled[index] == 0:
            reasons[str(subject)] = NO_RECALL
        elif index in confounded:
            reasons[str(subject)] = f"has no lists that identify {confounded[index]}"
    return reasons


def require_recalls(data: RecallData) -> None:
    """Refuse data in which nobody recalls anything."""
    if not data.correct.any():
        raise DataError(
            f"{data.source} has no correct recall, so there is nothing to fit: {data.summary()}. "
            "Check that recalled items are spelt or numbered as the studied ones are."
        )


def require_identified(model: Model, data: RecallData, *, separately: bool) -> None:
    """Refuse a fit that could give values to nobody."""
    require_recalls(data)
    if not model.formula_covariates:
        return
    if separately and len(unfit_subjects(model, data, separately=True)) == len(data.subjects):
        confounded = model.confounded_coefficients(data, data.subject_index)
        coefficient = next(iter(confounded.values()))
        raise ModelError(
            f"No subject's own lists identify {coefficient}: within each subject, its covariate is "
            "constant or follows from the formula's other terms. For a difference between "
            "subjects, such as age, take it out of the formula and give it as --groups COLUMN "
            "(in Python, method=Hierarchical(groups=...))."
        )
    if confounded := model.confounded_coefficients(data, np.zeros(len(data), dtype=int)):
        raise ModelError(
            f"These lists do not identify {confounded[0]}: its covariate is constant, or follows "
            "from the formula's other terms. Take it out of the formula."
        )
