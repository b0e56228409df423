"""Models that are set against one another, each with the method that fits it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from reinstate.data import RecallData
from reinstate.data.cells import word_key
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
        """The model and the method's settings, as a run's identity has them."""
        return describe_model(self.model) | {"method": self.method.settings()}


def candidates(models: Models, data: RecallData) -> dict[str, Candidate]:
    """The candidates by label. An entry is a model, or a pair of a model and a method."""
    if isinstance(models, Mapping):
        given = [_candidate(entry, data) for entry in models.values()]
        labels = list(models)
    else:
        entries = [models] if isinstance(models, Model) else models
        given = [_candidate(entry, data) for entry in entries]
        labels = [each.model.name for each in given]
    if not labels or CHANCE in labels or len(set(labels)) < len(labels):
        raise ModelError(
            f"Models need labels that differ from each other and from {CHANCE!r}, not {labels}. "
            "In Python, give a mapping from labels to models."
        )
    return dict(zip(map(str, labels), given, strict=True))


def _candidate(entry: Any, data: RecallData) -> Candidate:
    model, method = entry, None
    if isinstance(entry, tuple) and len(entry) == 2:
        model, method = entry
    require_model(model)
    return Candidate(model, make_method(model, method).for_comparison(model, data))


def require_same_events(chosen: Mapping[str, Candidate]) -> None:
    """Refuse models, ready for their data, whose NLLs would not be of the same events."""
    for label, (model, _) in chosen.items():
        if model.can_intrude:
            raise ModelError(
                f"{label} spends probability on intrusions, which are removed before scoring, so "
                "its probabilities of the scored events do not sum to 1. Turn them off."
            )
    first, *others = chosen
    for other in others:
        _require_alike(first, chosen[first].model, other, chosen[other].model)


def _require_alike(label: str, model: Model, other_label: str, other: Model) -> None:
    """Refuse two models that are scored on different events, and say how they differ."""
    if _events_in_words(model) != _events_in_words(other):
        raise ModelError(
            f"{label} is scored on {_events_in_words(model)}, and {other_label} on "
            f"{_events_in_words(other)}, so their NLLs cannot be compared. Give all models the "
            "same events and deadline."
        )
    if model.predicted.errors:
        pool = {word_key(word) for word in model.predicted.pool}
        if pool != {word_key(word) for word in other.predicted.pool}:
            raise ModelError(
                f"{label} and {other_label} have different pools of words, so their NLLs cannot be "
                "compared. Give all models the same pool."
            )
    elif model.allow_repeated_recalls != other.allow_repeated_recalls:
        repeating = label if model.allow_repeated_recalls else other_label
        raise ModelError(
            f"{repeating} would be scored on repeated recalls, and other models would not. "
            "Set allow_repeated_recalls alike in all."
        )


def _events_in_words(model: Model) -> str:
    """Such as "recalls and errors with their times, up to a deadline of 75.0 s"."""
    predicted = model.predicted
    words = "recalls and errors" if predicted.errors else "recalls"
    words += " with their times" if predicted.times else " without times"
    if predicted.deadline is not None:
        words += f", up to a deadline of {predicted.deadline} s"
    return words


def criteria(fit: Fit) -> dict[str, np.ndarray]:
    """Each subject's number of free parameters, AIC and BIC.

    AIC = 2·NLL + 2k and BIC = 2·NLL + k·log(events), for k free parameters. They assume a
    maximised likelihood, so they are NaN for other methods, such as partial pooling.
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
