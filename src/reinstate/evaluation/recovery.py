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
from reinstate.data.splits import shuffled_ranks
from reinstate.data.synthetic import rearranged
from reinstate.errors import ModelError, ReinstateError, require_at_least
from reinstate.evaluation.candidates import Candidate, Models, candidates, criteria, same_events
from reinstate.evaluation.recovered import FOLDER, Recovery, load_recovery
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
        params: the true values, or a list with those of each model. By default, each subject's fit.
            A saved fit's `fits.csv` brings its options, and what it had fixed stays fixed.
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
        "params": truths and digest(list(truths.values())),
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
    truths: dict[str, np.ndarray],
    run: Record,
    scheduler: Scheduler | None,
    journal: Journal,
    progress: Progress | None,
) -> Recovery:
    fits, sizes, seed = run["fits"], run["lists"], run["seed"]
    runner, cautions = Runner(journal, scheduler, progress), list[str]()
    share = 0 if truths else 1 / (1 + len(sizes) * len(chosen))
    if not truths:
        data, truths, cautions = _fitted_truths(chosen, data, seed, runner.part("truth", 0, share))

    jobs, owners = dict[str, Job[Piece]](), np.arange(fits) % len(data.subjects)
    for size in sizes:
        design = _design(data, owners, size, seed)
        for number, (source, truth) in enumerate(truths.items()):
            stream = int(np.random.SeedSequence([seed, number, size or 0]).generate_state(1)[0])
            people = simulate_values(chosen[source].model, design, truth[owners], 1, stream)
            about = {
                "lists": size or int(np.median(np.bincount(design.subject_index))),
                "generated": source,
            }
            for label, candidate in chosen.items():
                name, request = (
                    f"fit-{len(jobs)}",
                    Request(candidate.model, people, candidate.method, seed),
                )
                own = truth[owners] if label == source else None
                jobs[name] = partial(
                    _refit, request, about | {"fitted": label}, own, runner.inner(name)
                )
    pieces = runner.part("", share, 1).pieces(jobs)
    cautions += [str(line) for piece in pieces for line in piece["cautions"]]
    outcome = provenance(data) | {"cautions": cautions}
    return Recovery(table_from(pieces, "values"), table_from(pieces, "scores"), run, outcome)


def _sizes(lists: Any, fits: int, seed: int, data: RecallData) -> list[Any]:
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
    """The models as the values mean them, the subjects who have values, and each model's values.

    A model keeps the centres of its true values when it is fitted again, so that the two compare.
    """
    for label, each in chosen.items():
        if not each.model.parameters:
            raise ModelError(f"{label} has no parameters to recover. Judge it with compare.")
    given = params if isinstance(params, list | tuple) else [params]
    if params is None or not len(given):
        same_events(chosen)
        return {label: each.for_fitting(data) for label, each in chosen.items()}, data, {}
    if len(given) != len(chosen):
        raise ModelError(f"Give values for each of the {len(chosen)} models, or for none.")
    ready, tables = {}, {}
    for (label, each), values in zip(chosen.items(), given, strict=True):
        model, data, rows = bind_to_data(each.model, data, values)
        ready[label], tables[label] = (
            Candidate(model, each.method),
            pd.DataFrame(rows, data.subjects),
        )
    same_events(ready)
    return (
        ready,
        data,
        {label: rows.loc[data.subjects].to_numpy() for label, rows in tables.items()},
    )


def _fitted_truths(
    chosen: Mapping[str, Candidate], data: RecallData, seed: int, runner: Runner
) -> tuple[RecallData, dict[str, np.ndarray], list[str]]:
    fitted = {}
    for done, (label, each) in enumerate(chosen.items()):
        part = runner.part(str(done), done / len(chosen), (done + 1) / len(chosen))
        request = Request(each.model, data, each.method, seed)
        fitted[label] = request.execute(part.journal, part.progress, part.scheduler)
    for fit in fitted.values():
        data = fit.lists_with_values(data)
    truths = {k: bind_to_data(fit.model, data, fit.table).values for k, fit in fitted.items()}
    return data, truths, [f"{k}: {line}" for k, fit in fitted.items() for line in fit.cautions()]


def _design(data: RecallData, owners: np.ndarray, size: int | None, seed: int) -> RecallData:
    """For each person, their subject's lists in a random order, going round again if too few."""
    order = np.lexsort((shuffled_ranks(data, seed)[0], data.subject_index))
    own = np.split(order, np.cumsum(np.bincount(data.subject_index))[:-1])
    rows = [np.sort(np.resize(own[owner], size or len(own[owner]))) for owner in owners]
    people = np.repeat(np.arange(len(owners)) + 1, [len(each) for each in rows])
    return rearranged(data, np.concatenate(rows), people)


def _refit(
    request: Request, about: dict, truth: np.ndarray | None, journal: Journal, progress: Progress
) -> Piece:
    fit = request.execute(journal, progress).without_blanks()
    people = fit.table["subject"].to_numpy()
    tables = {
        "scores": pd.DataFrame(about | {"person": people, "nll": fit.table["nll"], **criteria(fit)})
    }
    if truth is not None:
        space, found = Space(fit.model), fit.table[fit.model.parameter_names].to_numpy()
        error = (space.fractions(found) - space.fractions(truth[people - 1])) * space.width
        rows = {"lists": about["lists"], "model": about["fitted"], "person": people}
        tables["values"] = pd.concat(
            pd.DataFrame(
                rows
                | {
                    "parameter": p.name,
                    "true": truth[people - 1, n],
                    "fitted": found[:, n],
                    "scaled_error": error[:, n],
                }
            )
            for n, p in enumerate(fit.model.parameters)
            if p.free
        )
    where = "{fitted} on {lists} lists from {generated}: ".format_map(about)
    return tables_as_piece(**tables) | {
        "cautions": np.array([where + x for x in fit.cautions()], str)
    }
