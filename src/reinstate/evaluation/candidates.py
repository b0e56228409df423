"""Models that are set against one another, each with the method that fits it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from reinstate.data import RecallData
from reinstate.data.run_file import Record
from reinstate.errors import ModelError
from reinstate.estimation import Method
from reinstate.evaluation.comparison import CHANCE
from reinstate.fitting import Fit
from reinstate.fitting.methods import make_method
from reinstate.models import Model
from reinstate.models.protocol import require_model
from reinstate.models.saved import describe_model

Entry = Model | tuple[Model, Method | str]
Models = Model | Mapping[str, Entry] | Sequence[Entry]


class Candidate(NamedTuple):
    """A model and its method."""

    model: Model
    method: Method

    def for_fitting(self, data: RecallData) -> "Candidate":
        """The same, with the model ready to be fitted to these lists."""
        return Candidate(self.model.for_fitting(data), self.method)

    def describe(self) -> Record:
        """Two candidates are the same if this is."""
        return describe_model(self.model) | {"method": self.method.settings()}


def candidates(models: Models, data: RecallData) -> dict[str, Candidate]:
    """By label. An entry is a model, or a pair of a model and a method."""
    entries: Any = models.values() if isinstance(models, Mapping) else models
    given = [_candidate(x, data) for x in ([models] if isinstance(models, Model) else entries)]
    labels = list(models) if isinstance(models, Mapping) else [each.model.name for each in given]
    if not given or len({*labels, CHANCE}) != len(given) + 1:
        raise ModelError(
            f"Models need labels that differ from each other and from {CHANCE!r}, not {labels}. "
            "In Python, give a mapping from labels to models."
        )
    return dict(zip(map(str, labels), given, strict=True))


def _candidate(entry: Any, data: RecallData) -> Candidate:
    model, method = entry if isinstance(entry, tuple) and len(entry) == 2 else (entry, None)
    require_model(model)
    return Candidate(model, make_method(model, method).for_comparison(model, data))


def same_events(chosen: Mapping[str, Candidate]) -> bool:
    """Whether all score repeats. Refuses models whose NLLs would not be of the same outcomes."""
    for label, (model, _) in chosen.items():
        if model.can_intrude:
            raise ModelError(
                f"{label} spends probability on intrusions, which are removed before scoring, so "
                "its probabilities of the scored events do not sum to 1. Turn them off."
            )
    repeating = [label for label, each in chosen.items() if each.model.allow_repeated_recalls]
    if 0 < len(repeating) < len(chosen):
        raise ModelError(
            f"{repeating[0]} would be scored on repeated recalls, and other models would not. "
            "Set allow_repeated_recalls alike in all."
        )
    return bool(repeating)


def criteria(fit: Fit) -> dict[str, np.ndarray]:
    """Each subject's number of free parameters, AIC and BIC.

    They are of maximum likelihood, so pooling or early stopping has none.
    """
    free = np.nan
    if fit.method.MAXIMISES_LIKELIHOOD:
        free = sum(parameter.free for parameter in fit.model.parameters)
    nll, events = fit.table["nll"].to_numpy(), fit.diagnostics["events"].to_numpy()
    return {
        "parameters": np.full(len(nll), float(free)),
        "aic": 2 * nll + 2 * free,
        "bic": 2 * nll + free * np.log(events),
    }
