"""Reporting how much of a run is done."""

from collections.abc import Callable

# Called with the fraction of the work that is done.
Progress = Callable[[float], None]


def part_of(progress: Progress | None, start: float, end: float) -> Progress:
    """The progress of a part of the work, which runs from one fraction of the whole to another."""

    def report(fraction: float) -> None:
        if progress is not None:
            progress(start + fraction * (end - start))

    return report
