"""The commands that write a data set, or its spelling corrections, to a file."""

from pathlib import Path
from typing import Annotated

from typer import Option

from reinstate.cli import arguments as arg
from reinstate.cli.console import note
from reinstate.cli.settings import parse_pairs
from reinstate.cli.steps import keep_inputs, read_data


def convert(
    data: arg.Data,
    out: Annotated[
        Path,
        Option(
            metavar="FILE", help="The long table as .csv, .tsv, .json or .parquet, or jaxcmr's .h5."
        ),
    ],
    where: arg.Where = None,
    reading: arg.Reading = None,
    overwrite: arg.Overwrite = False,
) -> None:
    """Write data in another format."""
    _keep_files_read(out, data, reading)
    read_data(data, where, reading).write(out, overwrite=overwrite)
    note(f"Wrote {out}")


def corrections(
    data: arg.Data,
    out: Annotated[Path, Option(metavar="FILE.csv", help="The table of corrections to write.")],
    reading: arg.Reading = None,
    overwrite: arg.Overwrite = False,
) -> None:
    """Write the spelling corrections, to review and give back with --read corrections=FILE."""
    from reinstate.data.delimited import write_csv

    _keep_files_read(out, data, reading)
    options = parse_pairs(reading or [], "--read") | {"spelling": "true"}
    table = read_data(
        data, None, [f"{name}={value}" for name, value in options.items()]
    ).corrections
    assert table is not None
    write_csv(table, out, overwrite=overwrite)
    note(f"Wrote {out}. Edit its column correction, and give it as --read corrections={out}")


def _keep_files_read(out: Path, data: str, reading: list[str] | None) -> None:
    """Refuse to write over DATA, or over a file that an option names."""
    keep_inputs(out, data, *parse_pairs(reading or [], "--read").values())
