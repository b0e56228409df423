"""Data goes to standard output. Progress and notes go to standard error."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

LOGGED_STEPS = 4


def note(message: str) -> None:
    """Tell the user something. Control characters in their data are shown, not obeyed."""
    print("".join(c if c.isprintable() else repr(c)[1:-1] for c in message), file=sys.stderr)


@contextmanager
def printed_warnings() -> Iterator[None]:
    """Print what the library logs in this block, once each. Commands otherwise silence its log."""
    logger, printed = logging.getLogger("reinstate"), set()

    def print_once(record: logging.LogRecord) -> bool:
        if record.getMessage() not in printed:
            printed.add(record.getMessage())
            note(record.getMessage())
        return False

    level = logger.level
    logger.setLevel(logging.WARNING)
    logger.addFilter(print_once)
    try:
        yield
    finally:
        logger.removeFilter(print_once)
        logger.setLevel(level)


def note_release(outcome: dict[str, Any]) -> None:
    """Say so if a result is one that another release had saved, and was not computed now."""
    release = outcome["versions"]["reinstate"]
    if release != version("reinstate"):
        note(f"This result was saved by reinstate {release}. Give --overwrite to compute it again.")


def note_report(path: Path, written: bool) -> None:
    """Say whether a report was written, or an earlier one kept."""
    note(f"Wrote {path}" if written else f"Kept {path}, which is there already.")


def print_table(table: "pd.DataFrame") -> None:
    """Print CSV, in UTF-8 whatever the terminal's encoding, so that it can be read back."""
    from reinstate.data.delimited import format_csv

    sys.stdout.buffer.write(format_csv(table).encode())
    sys.stdout.flush()


def note_removed(removed: dict[str, int]) -> None:
    """Say how many responses a likelihood leaves out."""
    from reinstate.data.dataset import counted

    repeats, intrusions = (
        counted(removed["repeats"], "repeat"),
        counted(removed["intrusions"], "intrusion"),
    )
    note(f"Removed {repeats} and {intrusions} before scoring.")


@contextmanager
def progress(task: str) -> Iterator[Callable[[float], None]]:
    """A function that shows the fraction done: as a bar on a terminal, and as lines in a log."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

        columns = task, BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
        with Progress(*columns, console=Console(stderr=True)) as display:
            bar = display.add_task(task, total=1)
            yield lambda fraction: display.update(bar, completed=fraction)
        return

    logged = -1

    def log(fraction: float) -> None:
        nonlocal logged
        if int(fraction * LOGGED_STEPS) > logged:
            logged = int(fraction * LOGGED_STEPS)
            note(f"{task}: {logged / LOGGED_STEPS:.0%}")

    yield log
