"""The commands that measure behaviour, with no model."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import reinstate
from reinstate.cli import arguments as arg
from reinstate.cli.console import note, print_table, printed_warnings
from reinstate.cli.settings import parse_settings
from reinstate.cli.steps import read_data


def analyze(
    data: arg.Data,
    measure: arg.Measure,
    by: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Split by this column. Repeatable.")
    ] = None,
    where: arg.Where = None,
    reading: arg.Reading = None,
    settings: arg.MeasureSettings = None,
    vectors: arg.Vectors = None,
    seed: arg.Seed = 0,
    summary: Annotated[
        bool, Option("--summary", help="Print means over subjects, with 95% intervals.")
    ] = False,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Also draw the curve, as .png, .svg or .pdf.")
    ] = None,
    overwrite: arg.Overwrite = False,
) -> None:
    """Print each subject's curve or score as CSV."""
    from reinstate.analysis import MEASURES
    from reinstate.data.files import write_file

    options = {"by": by} | _measure_options(measure, settings, vectors, seed)
    curve = MEASURES[measure](read_data(data, where, reading), **options)
    if plot:
        from reinstate.report.curves import render_curve

        file_format = plot.suffix.removeprefix(".").lower()
        write_file(plot, render_curve(curve, file_format), overwrite=overwrite)
    print_table(reinstate.summarize(curve) if summary else curve)


def contrast(
    data: arg.Data,
    measure: arg.Measure,
    by: Annotated[str, Option(metavar="COLUMN", help="The column whose levels are compared.")],
    split: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Compare them apart at each of its values. Repeatable."),
    ] = None,
    at: Annotated[
        list[str] | None,
        Option(metavar="POINTS", help="Test only these, as in lag=-1,1 or 'position<4'."),
    ] = None,
    where: arg.Where = None,
    reading: arg.Reading = None,
    settings: arg.MeasureSettings = None,
    vectors: arg.Vectors = None,
    seed: arg.Seed = 0,
) -> None:
    """Test whether a measure differs between conditions or groups, and print the tests as CSV."""
    options = _measure_options(measure, settings, vectors, seed)
    options.pop("by", None)
    lists = read_data(data, where, reading)
    with printed_warnings():
        table = reinstate.contrast(lists, measure, by, split=split or (), at=at or (), **options)
    tests = table["p"].count()
    if tests > 1:
        note(f"p, low and high are corrected for {tests:,} tests.")
    print_table(table)


def _measure_options(
    measure: str, settings: list[str] | None, vectors: str | None, seed: int
) -> dict[str, Any]:
    """The keywords for a measure: those of `--set`, and the vectors and seed if it takes them."""
    from reinstate.analysis.measures import require_settings, settings_of

    given = parse_settings(settings or [])
    require_settings(measure, given)
    shared = {"vectors": vectors, "seed": seed}
    return {name: value for name, value in shared.items() if name in settings_of(measure)} | given
