"""Commands that run many fits."""

from pathlib import Path
from typing import Annotated

from typer import Option

import reinstate
from reinstate.cli import arguments as arg
from reinstate.cli.console import note, note_removed, print_table, progress
from reinstate.errors import ReinstateError


def compare(
    data: arg.Data,
    models: Annotated[
        list[str], Option("--model", metavar="NAME", help=f"{arg.MODEL_HELP} Repeatable.")
    ],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for heldout.csv and report.html.")],
    folds: Annotated[
        str | None, Option(metavar="K", help="How many folds (5), or a column such as session.")
    ] = None,
    test_column: Annotated[
        str | None, Option(metavar="COLUMN", help="Instead, hold out the lists where this is 1.")
    ] = None,
    where: arg.Where = None,
    reading: arg.Reading = None,
    vectors: arg.Vectors = None,
    seed: arg.Seed = 0,
    no_report: arg.NoReport = False,
    overwrite: arg.Overwrite = False,
) -> None:
    """Rank models on held-out lists, as CSV and a report."""
    lists = arg.read_data(data, where, reading)

    from reinstate.evaluation.comparison import FOLDER
    from reinstate.evaluation.heldout import describe_comparison
    from reinstate.fitting.folder import REPORT

    if len(set(models)) < len(models):
        raise ReinstateError("The same --model is given twice. Give each once.")
    words = reinstate.read_vectors(vectors)
    chosen = {spec: arg.build_model(spec, None, words) for spec in models}
    scheme = int(folds) if folds and folds.removeprefix("-").isdecimal() else folds
    FOLDER.check(
        out, describe_comparison(chosen, lists, scheme, test_column, seed), overwrite=overwrite
    )
    for name in FOLDER.all_files:
        arg.keep_inputs(out / name, data)
    with progress("Comparing") as show:
        result = reinstate.compare(
            chosen, lists, folds=scheme, test_column=test_column, seed=seed, progress=show
        )
    result.save(out, overwrite=overwrite)
    if not no_report:
        reinstate.write_comparison_report(result, out / REPORT, overwrite=True)
    note_removed(result.outcome["removed"])
    for line in (*result.outcome["cautions"], f"Wrote {out}"):
        note(line)
    print_table(result.ranking)
