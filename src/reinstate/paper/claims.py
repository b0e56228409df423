"""The paper's claims with their verdicts: as lines of text, as a table, and as a page."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import pandas as pd

from reinstate.report.html import render_page

VERDICTS = {True: "holds", False: "fails", None: "not tested"}


@dataclass(frozen=True)
class Claim:
    """One thing that the paper says, and what one method makes of it.

    Attributes:
        figure: where the paper shows it, such as "4B".
        statement: what the paper says, as a sentence.
        method: how it was tested, in a few words, such as "the paper's method".
        holds: the verdict, or None if the run cannot decide it.
        evidence: the numbers behind the verdict, with what they had to reach.
    """

    figure: str
    statement: str
    method: str
    holds: bool | None
    evidence: str

    @property
    def verdict(self) -> str:
        """The verdict in words: "holds", "fails" or "not tested"."""
        return VERDICTS[self.holds]


class Picture(NamedTuple):
    """A picture for the page. `png` is the content of its file, as `render` gives it."""

    title: str
    png: bytes
    caption: str = ""


def without_verdicts(claims: Sequence[Claim]) -> list[Claim]:
    """The claims as not tested, for a quick run, whose small budget decides nothing."""
    undecided = []
    for claim in claims:
        evidence = f"A quick run decides nothing. It gave: {claim.evidence}"
        undecided.append(replace(claim, holds=None, evidence=evidence))
    return undecided


def claim_lines(claims: Sequence[Claim]) -> list[str]:
    """Lines to print: each statement once, and under it the verdict of each method."""
    lines = []
    for (figure, statement), verdicts in _by_statement(claims).items():
        lines.append(f"Figure {figure}. {statement}")
        for claim in verdicts:
            lines.append(f"  {claim.verdict.upper()} ({claim.method}): {claim.evidence}")
    return lines


def claims_table(claims: Sequence[Claim]) -> pd.DataFrame:
    """A row for each claim, with `figure`, `claim`, `method`, `verdict` and `evidence`."""
    rows = [
        (claim.figure, claim.statement, claim.method, claim.verdict, claim.evidence)
        for claim in claims
    ]
    return pd.DataFrame(rows, columns=["figure", "claim", "method", "verdict", "evidence"])


def claims_page(
    title: str, claims: Sequence[Claim], pictures: Sequence[Picture], notes: Sequence[str] = ()
) -> str:
    """The HTML of one page: the `notes` as paragraphs, a table of the claims, and the pictures."""
    images = []
    for picture in pictures:
        source = "data:image/png;base64," + base64.b64encode(picture.png).decode()
        images.append({"title": picture.title, "source": source, "caption": picture.caption})
    return render_page(
        "claims.html", title=title, notes=notes, statements=_by_statement(claims), images=images
    )


def _by_statement(claims: Sequence[Claim]) -> dict[tuple[str, str], list[Claim]]:
    """The claims that share each figure and statement, in order of first appearance."""
    groups: dict[tuple[str, str], list[Claim]] = {}
    for claim in claims:
        groups.setdefault((claim.figure, claim.statement), []).append(claim)
    return groups
