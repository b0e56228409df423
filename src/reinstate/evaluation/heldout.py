"""Fitting models on some lists and scoring them on the others."""

from functools import partial

import numpy as np
import pandas as pd

from reinstate.data import RecallData
from reinstate.data.files import PathLike
from reinstate.data.read import DataLike, read
from reinstate.errors import ImpossibleEventError
from reinstate.evaluation.candidates import Candidate, Models, candidates, criteria, same_events
from reinstate.evaluation.comparison import CHANCE, FOLDER, Comparison
from reinstate.evaluation.folds import NEVER, assign_folds
from reinstate.fitting import MultiStart
from reinstate.fitting.fitter import Request
from reinstate.fitting.jobs import Job, Runner
from reinstate.fitting.journal import Journal, Piece, table_from, tables_as_piece
from reinstate.fitting.problem import Progress
from reinstate.fitting.record import describe_inputs, digest, provenance
from reinstate.likelihood.events import removed_responses
from reinstate.models import CMR


def chance_model(allow_repeated_recalls: bool) -> CMR:
    """Every available item is equally likely, and stopping is fitted as in CMR."""
    idle = {p.name: 0 for p in CMR().parameters if not p.stopping}
    # Above zero, so that a subject who never stopped early in training can do so in the test.
    return CMR(
        **idle, stop_probability_scale=(1e-9, 1), allow_repeated_recalls=allow_repeated_recalls
    )


def compare(
    models: Models,
    data: DataLike,
    *,
    folds: int | str | None = None,
    test_column: str | None = None,
    seed: int = 0,
    out: PathLike | None = None,
    overwrite: bool = False,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Comparison:
    """Fit every model on the same folds, and score it on the held-out lists.

    Args:
        models: a sequence, or a mapping from labels to models. A pair such as
            `(CMR(), "hierarchical")` fits a model by another method than its usual one.
        folds: how many folds to deal each subject's lists into (5 by default), or a column such as
            "session", each of whose values is held out in turn.
        test_column: instead, hold out the lists where this column is 1.
        seed: for the folds and the fits.
        out, overwrite, scheduler, progress: as in `fit`.
    """
    data = read(data)
    chosen = candidates(models, data)
    chance = Candidate(chance_model(same_events(chosen)), MultiStart())
    fold, scheme = assign_folds(data, folds, test_column, seed)
    run = {
        "models": {label: each.describe() for label, each in chosen.items()},
        "data": data.fingerprint(),
        **describe_inputs([each.model for each in chosen.values()], data),
        "held_out": scheme,
        "held_out_lists": int((fold != NEVER).sum()),
        "folds": digest(fold),
        "seed": seed,
    }
    journal = Journal() if out is None else FOLDER.journal(out, run, overwrite=overwrite)
    runner, jobs = Runner(journal, scheduler, progress), dict[str, Job[Piece]]()
    chosen[CHANCE] = chance
    for number in np.unique(fold[fold != NEVER]):
        for label, (model, method) in chosen.items():
            # A fit is given the training lists alone, so nothing in it can see a held-out recall.
            name, request = (
                f"fit-{len(jobs)}",
                Request(model, data.select(fold != number), method, seed),
            )
            jobs[name] = partial(
                _predict, label, request, data.select(fold == number), runner.inner(name)
            )
    pieces = runner.pieces(jobs)

    table = table_from(pieces, "scores").reindex(
        columns=["model", "subject", "session", "list", "nll"]
    )
    # Every model must be judged on the same lists.
    table = table[~table["subject"].astype(str).isin(np.concatenate([x["failed"] for x in pieces]))]
    table["model"] = pd.Categorical(table["model"], list(chosen))
    table = table.sort_values(["model", "subject", "session", "list"], ignore_index=True)
    outcome = provenance(data) | {
        "removed": removed_responses(chance.model, data),
        "cautions": sorted({str(line) for piece in pieces for line in piece["cautions"]}),
    }
    fitted = table_from(pieces, "criteria")
    of_fits = fitted[fitted.pop("subject").isin(table["subject"])].groupby(
        ["model", "fit"], sort=False
    )
    totals = of_fits.sum(min_count=1).assign(parameters=of_fits["parameters"].first())
    result = Comparison(
        table.astype({"model": "str"}), totals.groupby("model", sort=False).mean(), run, outcome
    )
    if out is not None:
        result.save(out, overwrite=overwrite)
    return result


def _predict(
    label: str, request: Request, held_out: RecallData, journal: Journal, progress: Progress
) -> Piece:
    fit = request.execute(journal, None, progress)
    try:
        scores = fit.score(fit.without_failed(held_out), per="list").assign(model=label)
    except ImpossibleEventError as error:
        raise ImpossibleEventError(
            f"{label} cannot be compared: its fit rules out a held-out event. Bound its parameters "
            f"away from that, as in cmr:stop_probability_scale=1e-6:1. {error.event}"
        ) from None
    about = {"model": label, "fit": fit.run["data"], "subject": fit.table["subject"]}
    return tables_as_piece(scores=scores, criteria=pd.DataFrame(about | criteria(fit))) | {
        "cautions": np.array([f"{label}: {line}" for line in fit.cautions()], str),
        "failed": np.array(list(fit.outcome.get("failed", ())), str),
    }
