"""The commands that work on one data set and one model."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

import reinstate
from reinstate.cli import arguments as arg
from reinstate.cli.console import (
    note,
    note_outcome,
    note_removed,
    print_table,
    progress,
)
from reinstate.cli.models import build_model_and_method, build_model_and_values, load_fit
from reinstate.cli.steps import (
    add_report,
    build_scheduler,
    keep_inputs,
    read_data,
    short_run,
    will_only_open,
    wrote_or_opened,
)


def fit(
    data: arg.Data,
    model: arg.ModelName,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for fits.csv and report.html.")],
    where: arg.Where = None,
    reading: arg.Reading = None,
    settings: arg.Settings = None,
    vectors: arg.Vectors = None,
    pooled: Annotated[bool, Option("--pooled", help="Fit one set of values to everyone.")] = False,
    exclude: arg.Exclude = None,
    lb: arg.LowerBound = 0.0,
    unordered: arg.Unordered = False,
    method: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="multistart (the default), empirical-bayes, hierarchical, de or curves. Give its "
            "settings as --set method.NAME=VALUE.",
        ),
    ] = None,
    intervals: Annotated[
        bool, Option("--intervals", help="Add 95% profile-likelihood intervals.")
    ] = False,
    groups: Annotated[
        str | None,
        Option(
            metavar="COLUMN", help="Contrast these groups, by empirical-bayes or else hierarchical."
        ),
    ] = None,
    adapt: Annotated[
        Path | None, Option(metavar="DIR", help="Adapt this trained network to DATA's subjects.")
    ] = None,
    starts: Annotated[int | None, Option(help="How many starts multistart makes.")] = None,
    steps: Annotated[
        int | None, Option(help="The most steps that a search takes, or epochs that training does.")
    ] = None,
    workers: arg.Workers = None,
    scheduler: arg.Scheduler = None,
    tls_ca_file: arg.TlsCaFile = None,
    tls_cert: arg.TlsCert = None,
    tls_key: arg.TlsKey = None,
    seed: arg.Seed = 0,
    no_report: arg.NoReport = False,
    overwrite: arg.Overwrite = False,
) -> None:
    """Fit a model, and write a report."""
    lists = read_data(data, where, reading)

    from reinstate.fitting.storage import FOLDER
    from reinstate.models.saved import FITS

    if groups and not method:
        method = "hierarchical"
    if adapt and not method:
        method = "adapt"
    params = adapt / FITS if adapt else None
    chosen, fitting_method = build_model_and_method(
        model, settings, vectors, params, method=method, starts=starts, steps=steps, groups=groups
    )
    for name in FOLDER.all_files:
        keep_inputs(out / name, data)
        if adapt:
            keep_inputs(out / name, adapt / name)
    opened = will_only_open(out, overwrite)
    with progress(f"Fitting {chosen.name}") as show:
        result = reinstate.fit(
            chosen,
            lists,
            pooled=pooled,
            mask=exclude,
            lb=lb,
            unordered=unordered,
            method=fitting_method,
            intervals=intervals,
            seed=seed,
            out=out,
            overwrite=overwrite,
            scheduler=build_scheduler(scheduler, tls_ca_file, tls_cert, tls_key),
            workers=workers,
            progress=show,
        )
    verb = "Saved fit:" if opened else "Fitted"
    note_outcome(result.outcome, f"{verb} {result.summary()}.", *result.cautions())
    note(wrote_or_opened(out if opened else out / FITS, opened))
    if not no_report:
        from reinstate.report.fit_page import fit_page

        add_report(FOLDER, out, result, partial(fit_page, result, lists, seed), overwrite, workers)
    if result.population is not None:
        print_table(result.population)


def score(
    data: arg.Data,
    model: arg.ModelName,
    params: arg.Params,
    where: arg.Where = None,
    reading: arg.Reading = None,
    settings: arg.Settings = None,
    vectors: arg.Vectors = None,
    per: Annotated[str, Option(metavar="ROW", help="event, list, subject or total.")] = "subject",
    exclude: arg.Exclude = None,
    lb: arg.LowerBound = 0.0,
    unordered: arg.Unordered = False,
    workers: arg.Workers = None,
    seed: arg.Seed = 0,
) -> None:
    """Print the negative log-likelihood at given values, as CSV."""
    lists = read_data(data, where, reading)
    chosen, values = build_model_and_values(model, settings, vectors, params)

    from reinstate.likelihood.scoring import note_fitted_likelihood

    with short_run(workers):
        note_fitted_likelihood(params, exclude, lb, unordered)
        table = reinstate.score(
            chosen, lists, values, per=per, mask=exclude, lb=lb, unordered=unordered, seed=seed
        )
    note_removed(table.attrs["removed"])
    print_table(table)


def simulate(
    data: arg.Data,
    model: arg.ModelName,
    params: arg.Params,
    out: Annotated[Path, Option(metavar="FILE.csv", help="The long table to write.")],
    repeats: Annotated[int, Option(help="How many times each list is recalled.")] = 1,
    where: arg.Where = None,
    reading: arg.Reading = None,
    settings: arg.Settings = None,
    vectors: arg.Vectors = None,
    workers: arg.Workers = None,
    seed: arg.Seed = 0,
    overwrite: arg.Overwrite = False,
) -> None:
    """Let a model study and recall the lists of a data set."""
    keep_inputs(out, data, params)
    lists = read_data(data, where, reading)
    chosen, values = build_model_and_values(model, settings, vectors, params)
    with short_run(workers):
        simulated = reinstate.simulate(chosen, lists, values, repeats=repeats, seed=seed)
    simulated.write(out, overwrite=overwrite)
    note(f"Wrote {out}: {simulated.summary()}")


def report(
    data: arg.Data,
    folder: Annotated[Path, Option("--fit", metavar="DIR", help="The folder of a saved fit.")],
    out: Annotated[
        Path | None, Option(metavar="FILE.html", help="By default, report.html in that folder.")
    ] = None,
    model: Annotated[
        str | None, Option(metavar="FILE.py:Class", help="The model, if it is your own.")
    ] = None,
    where: arg.Where = None,
    reading: arg.Reading = None,
    vectors: arg.Vectors = None,
    workers: arg.Workers = None,
    seed: arg.Seed = 0,
    overwrite: arg.Overwrite = False,
) -> None:
    """Write the report of a saved fit."""
    from reinstate.runs.folder import REPORT

    out = out or folder / REPORT
    keep_inputs(out, data)
    saved = load_fit(folder, model, vectors)
    lists = read_data(data, where, reading)
    with short_run(workers):
        reinstate.write_report(saved, lists, out, seed=seed, overwrite=overwrite)
    note(f"Wrote {out}")
