"""Fitting models on some lists and scoring them on the others."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from reinstate.data import RecallData
from reinstate.data.read import DataLike, read
from reinstate.errors import ImpossibleEventError, ModelError
from reinstate.evaluation.comparison import CHANCE, Comparison
from reinstate.evaluation.folds import NEVER, assign_folds
from reinstate.fitting import Fit, fit
from reinstate.fitting.fitter import Method, make_method
from reinstate.fitting.problem import Progress, part_of
from reinstate.fitting.record import Record, describe_inputs, describe_model, provenance
from reinstate.likelihood.events import removed_responses
from reinstate.models import CMR, Model, Seq2Seq
from reinstate.models.protocol import require_model

Models = Mapping[str, Model] | Sequence[Model]


def chance_model(allow_repeated_recalls: bool) -> CMR:
    """Every available item is equally likely, and stopping is fitted as in CMR."""
    idle = {p.name: 0 for p in CMR().parameters if not p.stopping}
    # Above zero, so that a subject who never stopped early in training can do so in the test.
    return CMR(
        **idle, stop_probability_scale=(1e-9, 1), allow_repeated_recalls=allow_repeated_recalls
    )


def describe_comparison(
    models: Models, data: RecallData, folds: int | str | None, test_column: str | None, seed: int
) -> Record:
    """All that was asked for. Two comparisons are the same if this is."""
    fold, scheme = assign_folds(data, folds, test_column, seed)
    labelled = _labelled(models, data)
    return {
        "models": {label: describe_model(model) for label, model in labelled.items()},
        "data": data.fingerprint(),
        **describe_inputs(labelled.values(), data),
        "held_out": scheme,
        "held_out_lists": int((fold != NEVER).sum()),
        "seed": seed,
    }


def compare(
    models: Models,
    data: DataLike,
    *,
    folds: int | str | None = None,
    test_column: str | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Comparison:
    """Fit every model by its usual method on the same folds, and score it on the held-out lists.

    Args:
        models: a sequence, or a mapping from labels to models.
        folds: how many folds to deal each subject's lists into (5 by default), or a column such as
            "session", each of whose values is held out in turn.
        test_column: instead, hold out the lists where this column is 1.
        seed: for the folds and the fits.
        progress: called now and then with the fraction done.
    """
    data = read(data)
    labelled = _labelled(models, data)
    repeats = _same_events(labelled)
    fold, _ = assign_folds(data, folds, test_column, seed)
    labelled[CHANCE] = chance_model(repeats)
    jobs = [(number, label) for number in np.unique(fold[fold != NEVER]) for label in labelled]
    scores, fits, cautions = [], [], set[str]()
    for done, (number, label) in enumerate(jobs):
        model, held_out = labelled[label], data.select(fold == number)
        # `fit` is given the training lists alone, so nothing in it can see a held-out recall.
        fitted = fit(
            model,
            data.select(fold != number),
            method=_method(model, data),
            seed=seed,
            progress=part_of(progress, done / len(jobs), (done + 1) / len(jobs)),
        )
        scores.append(_score(label, fitted, held_out))
        fits.append({"model": label, **_information_criteria(fitted)})
        cautions.update(f"{label}: {caution}" for caution in fitted.cautions())

    table = pd.concat(scores).reindex(columns=["model", "subject", "session", "list", "nll"])
    table["model"] = pd.Categorical(table["model"], list(labelled))
    table = table.sort_values(["model", "subject", "session", "list"], ignore_index=True)
    outcome = provenance(data) | {
        "removed": removed_responses(labelled[CHANCE], data),
        "cautions": sorted(cautions),
    }
    return Comparison(
        scores=table.astype({"model": "str"}),
        criteria=pd.DataFrame(fits).groupby("model", sort=False).mean(),
        run=describe_comparison(models, data, folds, test_column, seed),
        outcome=outcome,
    )


def _labelled(models: Models, data: RecallData) -> dict[str, Model]:
    given = list(
        models.values()
        if isinstance(models, Mapping)
        else [models]
        if isinstance(models, Model)
        else models
    )
    for model in given:
        require_model(model)
    labels = list(models) if isinstance(models, Mapping) else [model.name for model in given]
    if not given or len({*labels, CHANCE}) != len(given) + 1:
        raise ModelError(
            f"Models need labels that differ from each other and from {CHANCE!r}, not {labels}. "
            "In Python, give a mapping from labels to models."
        )
    return {str(label): each.for_data(data) for label, each in zip(labels, given, strict=True)}


def _same_events(models: dict[str, Model]) -> bool:
    """Whether all score repeats. Refuses models whose NLLs would not be of the same outcomes."""
    for label, model in models.items():
        if model.can_intrude:
            raise ModelError(
                f"{label} spends probability on intrusions, which are removed before scoring, so "
                "its probabilities of the scored events do not sum to 1. Turn them off."
            )
    repeating = [label for label, model in models.items() if model.allow_repeated_recalls]
    if 0 < len(repeating) < len(models):
        raise ModelError(
            f"{repeating[0]} would be scored on repeated recalls, and other models would not. "
            "Set allow_repeated_recalls alike in all."
        )
    return bool(repeating)


def _method(model: Model, data: RecallData) -> Method:
    if not isinstance(model, Seq2Seq):
        return make_method(model)
    # The inverse embedding must be able to name every word of the experiment's pool.
    words = data.vocabulary if model.readout == "inverse" else []
    return make_method(model, test=0, words=words)


def _score(label: str, fitted: Fit, held_out: RecallData) -> pd.DataFrame:
    try:
        return fitted.score(held_out, per="list").assign(model=label)
    except ImpossibleEventError as error:
        raise ImpossibleEventError(
            f"{label} cannot be compared: its fit rules out a held-out event. Bound its parameters "
            f"away from that, as in cmr:stop_probability_scale=1e-6:1. {error.event}"
        ) from None


def _information_criteria(fitted: Fit) -> dict[str, float]:
    """Of maximum-likelihood fits only: early stopping leaves a network no count of parameters."""
    if isinstance(fitted.model, Seq2Seq):
        return dict.fromkeys(("parameters", "aic", "bic"), np.nan)
    free, nll = sum(p.free for p in fitted.model.parameters), fitted.table["nll"]
    aic, bic = 2 * nll + 2 * free, 2 * nll + free * np.log(fitted.diagnostics["events"])
    return {"parameters": free, "aic": aic.sum(), "bic": bic.sum()}
