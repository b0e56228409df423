"""The command `reproduce fig3`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from reinstate.cli.console import note_lines, print_table, progress
from reinstate.cli.steps import will_only_open, wrote_or_opened

if TYPE_CHECKING:
    from reinstate.data import RecallData


def run_fig3(
    lists: "RecallData | str",
    out: Path | None,
    vectors: str | None,
    quick: bool,
    run_options: dict[str, Any],
) -> None:
    """Make or open Figure 3's folder, and print the claims' verdicts and the table of tests.

    Args:
        run_options: the `seed`, `overwrite`, `workers` and `scheduler` of `reproduce_fig3`.
    """
    from reinstate.paper.claims import claim_lines
    from reinstate.paper.fig3 import QUICK, Budget, reproduce_fig3
    from reinstate.paper.fig3_page import likelihood_sentences
    from reinstate.runs.folder import REPORT

    out = out or Path("fig3")
    budget = QUICK if quick else Budget()
    opened = will_only_open(out, run_options["overwrite"])
    with progress("Figure 3") as show:
        fig3 = reproduce_fig3(
            lists, out, vectors=vectors, budget=budget, progress=show, **run_options
        )
    note_lines(*claim_lines(fig3.claims))
    if fig3.likelihood is not None:
        note_lines(*likelihood_sentences(fig3.likelihood))
    note_lines(*fig3.notes, wrote_or_opened(out, opened))
    if (out / REPORT).exists():
        note_lines(f"The claims and pictures are in {out / REPORT}")
    print_table(fig3.tests)
