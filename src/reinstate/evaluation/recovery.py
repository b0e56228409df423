"""Parameter and model recovery: fit what known values have generated, on the user's own design."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from reinstate.data import RecallData
from reinstate.data.files import PathLike
from reinstate.data.read import DataLike, read
from reinstate.data.run_file import Record
from reinstate.data.sessions import session_order
from reinstate.data.splits import shuffled_ranks
from reinstate.data.synthetic import rearranged
from reinstate.errors import ModelError, ReinstateError, require_at_least
from reinstate.evaluation.candidates import (
    Candidate,
    Models,
    candidates,
    criteria,
    require_same_events,
)
from reinstate.evaluation.recovered import FOLDER, Recovery, load_recovery
from reinstate.evaluation.truths import Truths, fitted_truths, subject_of_each
from reinstate.fitting import Fit
from reinstate.fitting.request import Request
from reinstate.fitting.search.space import Space
from reinstate.models.runtime import using_workers
from reinstate.models.values import ParamsLike, bind_to_data
from reinstate.runs.identity import describe_inputs, digest, provenance
from reinstate.runs.jobs import Job, Runner
from reinstate.runs.journal import Journal, Piece, table_from, tables_as_piece
from reinstate.runs.lifecycle import Work, carry_out
from reinstate.runs.progress import Progress
from reinstate.runs.scheduler import Scheduler
from reinstate.simulation.sampling import MAX_STUDY_EVENTS, simulate_values


def recover(
    models: Models,
    data: DataLike,
    params: ParamsLike | Sequence[ParamsLike] = None,
    *,
    fits: int = 100,
    lists: int | Sequence[int] | None = None,
    seed: int = 0,
    out: PathLike | None = None,
    overwrite: bool = False,
    scheduler: Scheduler | None = None,
    workers: int | None = None,
    progress: Progress | None = None,
) -> Recovery:
    """Simulate people with each model, and fit every model to each of them.

    Args:
        models: one model, a sequence, or a mapping from labels to models.
        params: the true values, or a list with those of each model. By default they are drawn
            from the population that empirical Bayes fits to the data. A saved fit's `fits.csv`
            brings its options, and what it had fixed stays fixed.
        fits: how many people are simulated. They take the subjects' lists and values in turn.
        lists: how many lists each recalls, or several such numbers. By default, their subject's.
        out, overwrite, scheduler, workers, progress: as in `fit`.
    """
    data = read(data)
    sizes = _sizes(lists, fits, seed, data)
    chosen, data, truths = _given_truths(candidates(models, data), params, data)
    run = {
        "models": {label: each.describe() for label, each in chosen.items()},
        "data": data.fingerprint(),
        **describe_inputs([each.model for each in chosen.values()], data),
        "params": digest(list(truths.values())) if truths else {},
        "fits": int(fits),
        "lists": sizes,
        "seed": int(seed),
    }
    compute = partial(_recover, chosen, data, truths, run, scheduler)
    with using_workers(workers):
        return carry_out(Work(FOLDER, run, compute, load_recovery), out, overwrite, progress)


def _recover(
    chosen: Mapping[str, Candidate],
    data: RecallData,
    by_subject: dict[str, np.ndarray],
    run: Record,
    scheduler: Scheduler | None,
    journal: Journal,
    progress: Progress | None,
) -> Recovery:
    """The recovery study, after doing the fits that the journal does not have yet."""
    runner = Runner(journal, scheduler, progress)
    # The share of the work that goes into finding the true values.
    share = 0.0
    if by_subject:
        subjects = subject_of_each(run["fits"], data)
        values = {label: rows[subjects] for label, rows in by_subject.items()}
        truths = Truths(data, values, cautions=[], from_population=False)
    else:
        share = 1 / (1 + len(run["lists"]) * len(chosen))
        finding_truths = runner.part("truth", 0, share)
        truths = fitted_truths(chosen, data, run["fits"], run["seed"], finding_truths)

    jobs = _refitting_jobs(chosen, truths.data, truths.values, run, runner)
    pieces = runner.part("", share, 1).pieces(jobs)
    cautions = list(truths.cautions)
    for piece in pieces:
        cautions += [str(line) for line in piece["cautions"]]
    outcome = provenance(truths.data) | {"cautions": cautions}
    if truths.from_population:
        outcome["from_population"] = True
    return Recovery(table_from(pieces, "values"), table_from(pieces, "scores"), run, outcome)


def _refitting_jobs(
    chosen: Mapping[str, Candidate],
    data: RecallData,
    truths: dict[str, np.ndarray],
    run: Record,
    runner: Runner,
) -> dict[str, Job[Piece]]:
    """A job for each number of lists, model that generates the people, and model that fits them."""
    seed = run["seed"]
    subject_of_person = subject_of_each(run["fits"], data)
    keep_sessions = any(each.model.remembers for each in chosen.values())
    jobs: dict[str, Job[Piece]] = {}
    for size in run["lists"]:
        if keep_sessions:
            design = _design_of_sessions(data, subject_of_person, size)
        else:
            design = _design_of_lists(data, subject_of_person, size, seed)
        list_count = size or int(np.median(np.bincount(design.subject_index)))
        for number, (generated, truth) in enumerate(truths.items()):
            own_seed = int(np.random.SeedSequence([seed, number, size or 0]).generate_state(1)[0])
            people = simulate_values(chosen[generated].model, design, truth, 1, own_seed)
            for label, (model, method) in chosen.items():
                name = f"fit-{len(jobs)}"
                request = Request(model, people, method, seed)
                about = {"lists": list_count, "generated": generated, "fitted": label}
                own_truth = truth if label == generated else None
                jobs[name] = partial(_refit, request, about, own_truth, runner.inner(name))
    return jobs


def _sizes(lists: Any, fits: int, seed: int, data: RecallData) -> list[Any]:
    """The numbers of lists to try, ascending, or [None] for each subject's own number."""
    require_at_least(2, fits=fits)
    require_at_least(0, seed=seed)
    sizes = [] if lists is None else list(np.atleast_1d(lists))
    for size in sizes:
        require_at_least(1, lists=size)
    most = max(sizes, default=np.bincount(data.subject_index).max())
    if fits * most * data.presented.shape[1] > MAX_STUDY_EVENTS:
        raise ReinstateError(
            f"{fits:,} people with {most:,} lists are past the limit of {MAX_STUDY_EVENTS:,} study "
            "events in one simulation. Ask for fewer."
        )
    return sorted(set(map(int, sizes))) or [None]


def _given_truths(
    chosen: Mapping[str, Candidate], params: Any, data: RecallData
) -> tuple[dict[str, Candidate], RecallData, dict[str, np.ndarray]]:
    """The models with any options that their values bring, the subjects' lists, and the values.

    The lists are those of the subjects who have values. With no `params`, the values are empty.
    A model keeps the centres of its true values when it is fitted again, so that the two compare.
    """
    for label, each in chosen.items():
        if not each.model.parameters:
            raise ModelError(f"{label} has no parameters to recover. Judge it with compare.")
    given = params if isinstance(params, list | tuple) else [params]
    if params is None or not len(given):
        ready = {label: each.for_fitting(data) for label, each in chosen.items()}
        require_same_events(ready)
        return ready, data, {}
    if len(given) != len(chosen):
        raise ModelError(f"Give values for each of the {len(chosen)} models, or for none.")
    ready, tables = {}, {}
    for (label, each), values in zip(chosen.items(), given, strict=True):
        model, data, rows = bind_to_data(each.model, data, values)
        ready[label] = Candidate(model, each.method)
        tables[label] = pd.DataFrame(rows, data.subjects)
    require_same_events(ready)
    # By now the data have only the subjects who have values in every table.
    truths = {label: table.loc[data.subjects].to_numpy() for label, table in tables.items()}
    return ready, data, truths


def _design_of_lists(
    data: RecallData, subject_of_person: np.ndarray, size: int | None, seed: int
) -> RecallData:
    """For each person, a random choice of their subject's lists, going round again if too few."""
    ranks, _ = shuffled_ranks(data, seed)
    shuffled = _by_subject(data, np.lexsort((ranks, data.subject_index)))
    rows = []
    for subject in subject_of_person:
        own = shuffled[subject]
        rows.append(np.sort(np.resize(own, size or len(own))))
    return rearranged(data, np.concatenate(rows), _people(rows))


def _design_of_sessions(
    data: RecallData, subject_of_person: np.ndarray, size: int | None
) -> RecallData:
    """For each person, their subject's sessions in order, going round again if they are too few."""
    order = session_order(data)
    in_order = _by_subject(data, np.lexsort((order.number, order.session, data.subject_index)))
    rows, sessions = [], []
    for subject in subject_of_person:
        own = in_order[subject]
        starts_session = np.diff(order.session[own], prepend=-1) != 0
        rows.append(np.resize(own, size or len(own)))
        sessions.append(np.cumsum(np.resize(starts_session, size or len(own))))
    return rearranged(data, np.concatenate(rows), _people(rows), np.concatenate(sessions))


def _by_subject(data: RecallData, rows: np.ndarray) -> list[np.ndarray]:
    """Rows that are sorted by subject, split into those of each subject."""
    return np.split(rows, np.cumsum(np.bincount(data.subject_index))[:-1])


def _people(rows: list[np.ndarray]) -> np.ndarray:
    """The number, from 1, of the person whom each of these rows belongs to."""
    return np.repeat(np.arange(len(rows)) + 1, [len(own) for own in rows])


def _refit(
    request: Request, about: dict, truth: np.ndarray | None, journal: Journal, progress: Progress
) -> Piece:
    """One fit's rows of `Recovery.scores`, and of `Recovery.values` if its `truth` is given."""
    fit = request.execute(journal, progress).without_blanks()
    scores = {"person": fit.table["subject"].to_numpy(), "nll": fit.table["nll"], **criteria(fit)}
    tables = {"scores": pd.DataFrame(about | scores)}
    if truth is not None:
        tables["values"] = _true_and_fitted(fit, truth, about)
    where = f"{about['fitted']} on {about['lists']} lists from {about['generated']}"
    piece = tables_as_piece(**tables)
    piece["cautions"] = np.array([f"{where}: {line}" for line in fit.cautions()], str)
    return piece


def _true_and_fitted(fit: Fit, truth: np.ndarray, about: dict) -> pd.DataFrame:
    """A row for each free parameter and fitted person, given a row of true values a person."""
    people, space = fit.table["subject"].to_numpy(), Space(fit.model)
    true, fitted = truth[people - 1], fit.table[fit.model.parameter_names].to_numpy()
    scaled_error = (space.fractions(fitted) - space.fractions(true)) * space.width
    tables = []
    for column, parameter in enumerate(fit.model.parameters):
        if parameter.free:
            columns = {
                "lists": about["lists"],
                "model": about["fitted"],
                "person": people,
                "parameter": parameter.name,
                "true": true[:, column],
                "fitted": fitted[:, column],
                "scaled_error": scaled_error[:, column],
            }
            tables.append(pd.DataFrame(columns))
    return pd.concat(tables)
