"""The paper's claims as text, as a table and as a page."""

import base64

import numpy as np

from reinstate.paper.claims import (
    Claim,
    Picture,
    claim_lines,
    claims_page,
    claims_table,
    without_verdicts,
)

CLAIMS = [
    Claim("4A", "It recalls all.", "ours", np.True_, "recall 0.99"),
    Claim("4B", "It starts <first>.", "ours", None, "no network"),
    Claim("4A", "It recalls all.", "the paper's", False, "recall 0.50"),
]


def test_each_statement_is_printed_once_with_every_verdict():
    assert claim_lines(CLAIMS) == [
        "Figure 4A. It recalls all.",
        "  HOLDS (ours): recall 0.99",
        "  FAILS (the paper's): recall 0.50",
        "Figure 4B. It starts <first>.",
        "  NOT TESTED (ours): no network",
    ]
    assert claims_table(CLAIMS)["verdict"].tolist() == ["holds", "not tested", "fails"]


def test_the_page_holds_its_pictures_and_escapes_text():
    page = claims_page("Figure 4", CLAIMS, [Picture("Curves", b"picture")], ["Seed 0."])
    assert page.count("It recalls all.") == 1
    assert "It starts &lt;first&gt;." in page
    assert base64.b64encode(b"picture").decode() in page
    assert page.index("holds</b>") < page.index("fails</span>") < page.index("not tested</span>")


def test_a_quick_run_gives_no_verdicts():
    table = claims_table(without_verdicts(CLAIMS))
    assert set(table["verdict"]) == {"not tested"}
    assert table["evidence"].str.startswith("A quick run").all()
