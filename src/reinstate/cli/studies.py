"""Commands that run many fits."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import reinstate
from reinstate.cli import arguments as arg
from reinstate.cli.console import (
    note,
    note_release,
    note_removed,
    note_report,
    print_table,
    progress,
)
from reinstate.errors import ReinstateError

if TYPE_CHECKING:
    from reinstate.runs.folder import Folder

Models = Annotated[
    list[str], Option("--model", metavar="NAME", help=f"{arg.MODEL_HELP} Repeatable.")
]
Out = Annotated[Path, Option(metavar="DIR", help="The folder for the tables and report.html.")]


def compare(
    data: arg.Data,
    models: Models,
    out: Out,
    folds: Annotated[
        str | None, Option(metavar="K", help="How many folds (5), or a column such as session.")
    ] = None,
    test_column: Annotated[
        str | None, Option(metavar="COLUMN", help="Instead, hold out the lists where this is 1.")
    ] = None,
    where: arg.Where = None,
    reading: arg.Reading = None,
    vectors: arg.Vectors = None,
    workers: arg.Workers = None,
    scheduler: arg.Scheduler = None,
    tls_ca_file: arg.TlsCaFile = None,
    tls_cert: arg.TlsCert = None,
    tls_key: arg.TlsKey = None,
    seed: arg.Seed = 0,
    no_report: arg.NoReport = False,
    overwrite: arg.Overwrite = False,
) -> None:
    """Rank models on held-out lists, as CSV and a report."""
    lists = arg.read_data(data, where, reading)

    from reinstate.evaluation.comparison import FOLDER
    from reinstate.runs.folder import REPORT

    chosen = _entries(models, vectors, [], FOLDER, out, data)
    scheme = int(folds) if folds and folds.removeprefix("-").isdecimal() else folds
    with progress("Comparing") as show:
        result = reinstate.compare(
            chosen,
            lists,
            folds=scheme,
            test_column=test_column,
            seed=seed,
            out=out,
            overwrite=overwrite,
            scheduler=arg.build_scheduler(scheduler, tls_ca_file, tls_cert, tls_key),
            workers=workers,
            progress=show,
        )
    if not no_report:
        from reinstate.report.comparison_page import comparison_page

        draw = partial(comparison_page, result)
        note_report(out / REPORT, FOLDER.add_report(out, result.run, REPORT, draw, overwrite))
    note_release(result.outcome)
    note_removed(result.outcome["removed"])
    for line in (*result.outcome["cautions"], f"Wrote {out}"):
        note(line)
    print_table(result.ranking)


def recover(
    data: arg.Data,
    models: Models,
    out: Out,
    params: Annotated[
        list[Path] | None,
        Option(
            metavar="FILE.csv", help="True values, once for each model. By default, DATA's fits."
        ),
    ] = None,
    fits: Annotated[int, Option(help="How many people are simulated and fitted.")] = 100,
    lists: Annotated[
        str | None, Option(metavar="N,M", help="Lists a person, or several numbers to try.")
    ] = None,
    where: arg.Where = None,
    reading: arg.Reading = None,
    vectors: arg.Vectors = None,
    workers: arg.Workers = None,
    scheduler: arg.Scheduler = None,
    tls_ca_file: arg.TlsCaFile = None,
    tls_cert: arg.TlsCert = None,
    tls_key: arg.TlsKey = None,
    seed: arg.Seed = 0,
    no_report: arg.NoReport = False,
    overwrite: arg.Overwrite = False,
) -> None:
    """See whether known values and models are recovered on your design."""
    sizes = [each.strip() for each in lists.split(",")] if lists else []
    if not all(map(str.isdecimal, sizes)):
        raise ReinstateError(f"--lists takes whole numbers, as in 24,48,96, not {lists!r}.")
    design = arg.read_data(data, where, reading)

    from reinstate.evaluation.recovered import FOLDER
    from reinstate.models.values import read_values
    from reinstate.runs.folder import REPORT

    chosen = _entries(models, vectors, params or [], FOLDER, out, data)
    if params and len(params) != len(models):
        raise ReinstateError(f"Give --params for each of the {len(models)} models, or for none.")
    values = [
        read_values(chosen[spec][0], path) for spec, path in zip(models, params or [], strict=False)
    ]
    with progress("Recovering") as show:
        result = reinstate.recover(
            chosen,
            design,
            values,
            fits=fits,
            lists=[*map(int, sizes)],
            seed=seed,
            out=out,
            overwrite=overwrite,
            scheduler=arg.build_scheduler(scheduler, tls_ca_file, tls_cert, tls_key),
            workers=workers,
            progress=show,
        )
    if not no_report:
        from reinstate.report.recovery_page import recovery_page

        draw = partial(recovery_page, result)
        note_report(out / REPORT, FOLDER.add_report(out, result.run, REPORT, draw, overwrite))
    note_release(result.outcome)
    for line in (*result.outcome["cautions"], f"Wrote {out}"):
        note(line)
    print_table(result.summary)


def _entries(
    specs: list[str],
    vectors: str | None,
    params: list[Path],
    folder: "Folder",
    out: Path,
    data: str,
) -> dict[str, Any]:
    """Each `--model`'s model and method, under its own text as a label."""
    if len(set(specs)) < len(specs):
        raise ReinstateError("The same --model is given twice. Give each once.")
    for name in folder.all_files:
        arg.keep_inputs(out / name, data, *params)
    words, files = (
        vectors and reinstate.read_vectors(vectors),
        dict(zip(specs, params, strict=False)),
    )
    return {spec: arg.build_fitting(spec, None, words, files.get(spec)) for spec in specs}
