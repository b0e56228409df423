"""Fitting models on some lists and scoring them on the others."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from reinstate.data import RecallData
from reinstate.data.files import PathLike
from reinstate.data.read import DataLike, read
from reinstate.data.run_file import Record
from reinstate.errors import DataError, ImpossibleEventError, ReinstateError
from reinstate.evaluation.candidates import Candidate, Models, candidates, criteria, same_events
from reinstate.evaluation.comparison import CHANCE, FOLDER, Comparison, load_comparison
from reinstate.evaluation.folds import NEVER, assign_folds
from reinstate.fitting import MultiStart
from reinstate.fitting.identification import NO_RECALL, require_recalls
from reinstate.fitting.request import Request
from reinstate.likelihood.events import removed_responses
from reinstate.models import CMR
from reinstate.models.runtime import using_workers
from reinstate.runs.identity import describe_inputs, digest, provenance
from reinstate.runs.jobs import Job, Runner
from reinstate.runs.journal import Journal, Piece, table_from, tables_as_piece
from reinstate.runs.lifecycle import Work, carry_out
from reinstate.runs.progress import Progress
from reinstate.runs.scheduler import Scheduler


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
    scheduler: Scheduler | None = None,
    workers: int | None = None,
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
        out, overwrite, scheduler, workers, progress: as in `fit`.
    """
    data = read(data)
    chosen = {label: each.for_fitting(data) for label, each in candidates(models, data).items()}
    chance = Candidate(chance_model(same_events(chosen)), MultiStart())
    fold, scheme = assign_folds(data, folds, test_column, seed, _conditions(chosen, data))
    requests = {
        label: Request(model, data, method, seed)
        for label, (model, method) in (chosen | {CHANCE: chance}).items()
    }
    tasks = []
    for number in np.unique(fold[fold != NEVER]):
        # A fit is given the training lists alone, so nothing in it can see a held-out recall.
        training, held_out = data.select(fold != number), data.select(fold == number)
        for label, whole in requests.items():
            tasks.append((label, _training_request(whole, training, held_out, scheme), held_out))
    run = {
        "models": {label: each.describe() for label, each in chosen.items()},
        "data": data.fingerprint(),
        **describe_inputs([each.model for each in chosen.values()], data),
        "held_out": scheme,
        "held_out_lists": int((fold != NEVER).sum()),
        "folds": digest(fold),
        "seed": seed,
    }
    outcome = provenance(data) | {"removed": removed_responses(chance.model, data)}
    compute = partial(_compare, tasks, run, outcome, scheduler)
    with using_workers(workers):
        return carry_out(Work(FOLDER, run, compute, load_comparison), out, overwrite, progress)


def _conditions(chosen: Mapping[str, Candidate], data: RecallData) -> list[str]:
    """The columns that some model's formula uses as a condition of whole lists."""
    covariates = [each for model, _ in chosen.values() for each in model.formula_covariates]
    columns = {each.column for each in covariates if each.levels}
    return sorted(column for column in columns if data.level(column) == "list")


def _training_request(
    whole: Request, training: RecallData, held_out: RecallData, scheme: str
) -> Request:
    """The fit to a fold's training lists, which must cover every level that the fold tests."""
    require_recalls(training)
    try:
        request = replace(whole, model=whole.model.for_fitting(training), data=training)
        if request.model.formula_covariates:
            request.model.inputs(held_out)
    except ReinstateError as error:
        problem = str(error)
    else:
        tested = set(held_out.subjects.astype(str)) - set(whole.blank)
        lacking = [who for who, why in request.blank.items() if who in tested and why != NO_RECALL]
        if not lacking:
            return request
        problem = f"Subject {lacking[0]} then {request.blank[lacking[0]]}."
    raise DataError(
        f"Holding out {scheme} would test {whole.model.name} on a level that it has never seen in "
        f"training. Hold out other lists, or change the formula. {problem}"
    )


def _compare(
    tasks: list[tuple[str, Request, RecallData]],
    run: Record,
    outcome: Record,
    scheduler: Scheduler | None,
    journal: Journal,
    progress: Progress | None,
) -> Comparison:
    runner, jobs = Runner(journal, scheduler, progress), dict[str, Job[Piece]]()
    for number, task in enumerate(tasks):
        jobs[f"fit-{number}"] = partial(_predict, *task, runner.inner(f"fit-{number}"))
    pieces = runner.pieces(jobs)

    table = table_from(pieces, "scores").reindex(
        columns=["model", "subject", "session", "list", "nll"]
    )
    # Every model must be judged on the same lists.
    table = table[
        ~table["subject"].astype(str).isin(np.concatenate([x["left_out"] for x in pieces]))
    ]
    table["model"] = pd.Categorical(table["model"], [*run["models"], CHANCE])
    table = table.sort_values(["model", "subject", "session", "list"], ignore_index=True)
    if table.empty:
        raise DataError("Every held-out list is of a subject who could not be fitted.")
    cautions = sorted({str(line) for piece in pieces for line in piece["cautions"]})
    fitted = table_from(pieces, "criteria")
    of_fits = fitted[fitted.pop("subject").isin(table["subject"])].groupby(
        ["model", "fit"], sort=False
    )
    totals = of_fits.sum(min_count=1).assign(parameters=of_fits["parameters"].first())
    criteria_by_model = totals.groupby("model", sort=False).mean()
    scores = table.astype({"model": "str"})
    return Comparison(scores, criteria_by_model, run, outcome | {"cautions": cautions})


def _predict(
    label: str, request: Request, held_out: RecallData, journal: Journal, progress: Progress
) -> Piece:
    fit = request.execute(journal, progress).without_blanks()
    try:
        scores = fit.score(fit.lists_with_values(held_out), per="list").assign(model=label)
    except ImpossibleEventError as error:
        raise ImpossibleEventError(
            f"{label} cannot be compared: its fit rules out a held-out event. Bound its parameters "
            f"away from that, as in cmr:stop_probability_scale=1e-6:1. {error.event}"
        ) from None
    about = {"model": label, "fit": fit.run["data"], "subject": fit.table["subject"]}
    return tables_as_piece(scores=scores, criteria=pd.DataFrame(about | criteria(fit))) | {
        "cautions": np.array([f"{label}: {line}" for line in fit.cautions()], str),
        "left_out": np.array(fit.left_out, str),
    }
