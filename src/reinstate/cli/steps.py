"""Steps that several commands take: reading data, protecting inputs, running and reporting."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reinstate.cli.console import note, note_lines, printed_warnings
from reinstate.cli.settings import parse_pairs
from reinstate.errors import ReinstateError, StorageError

if TYPE_CHECKING:
    from reinstate.data import RecallData
    from reinstate.runs.folder import Folder, Result


def read_data(source: str, where: list[str] | None, reading: list[str] | None) -> "RecallData":
    """The lists that DATA and `--where` name. A description of them is printed."""
    from reinstate.data import read

    # Commands print what the library would log.
    logging.getLogger("reinstate").setLevel(logging.ERROR)
    data = read(source, **parse_pairs(reading or [], "--read"))
    if where:
        data = data.where(*where)
    note_lines(*f"{source}: {data.describe()}".split("\n"))
    return data


def keep_inputs(out: Path, *inputs: str | Path) -> None:
    """Refuse to write over a command's own input, even with `--overwrite`."""
    if not out.exists():
        return
    for path in inputs:
        if Path(path).exists() and out.samefile(path):
            raise StorageError(f"{out} is an input of this command. Name another file to write.")


def will_only_open(out: Path, overwrite: bool) -> bool:
    """Whether `out` holds a finished run, which a command will only open or refuse."""
    from reinstate.data.run_file import RUN

    return (out / RUN).exists() and not overwrite


def wrote_or_opened(out: Path, opened: bool) -> str:
    """The line that says what a command did with its folder."""
    if opened:
        return f"Opened the finished run in {out}. Give --overwrite to compute it again."
    return f"Wrote {out}"


def build_scheduler(
    address: str | None, ca_file: Path | None, cert: Path | None, key: Path | None
) -> Any:
    """What `--scheduler` and the `--tls` options name, as `scheduler=` takes it."""
    from reinstate.runs.scheduler import TLSAddress

    if not (ca_file or cert or key):
        return address
    if not (address and ca_file and cert):
        raise ReinstateError("TLS needs all of --scheduler, --tls-ca-file and --tls-cert.")
    return TLSAddress(address, ca_file, cert, key)


@contextmanager
def short_run(workers: int | None) -> Iterator[None]:
    """For work that has no folder: use this many cores, and print the library's warnings."""
    from reinstate.models.runtime import using_workers

    with printed_warnings(), using_workers(workers):
        yield


def add_report(
    kind: "Folder",
    out: Path,
    result: "Result",
    make_page: Callable[[], str],
    overwrite: bool,
    workers: int | None,
) -> None:
    """Add report.html to a finished run, and say whether it was written or an earlier one kept."""
    from reinstate.models.runtime import using_workers
    from reinstate.runs.folder import REPORT

    with using_workers(workers):
        written = kind.add_report(out, result.run, REPORT, make_page, overwrite)
    if written:
        note(f"Wrote {out / REPORT}")
    else:
        note(f"Kept {out / REPORT}, which is there already.")
