"""The manual's examples run, and its tables and links are true."""

import re
import runpy
from pathlib import Path

import matplotlib
import pytest
from matplotlib import pyplot

import reinstate

ROOT = Path(__file__).resolve().parents[1]
PAGES = {
    path: path.read_text(encoding="utf-8")
    for path in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]
}
SLOW_PAGES = (
    "comparing.md",
    "fitting.md",
    "own-model.md",
    "own-variant.md",
    "seq2seq.md",
    "uncertainty.md",
    "whole-record.md",
)


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, marks=[pytest.mark.slow] if page.name in SLOW_PAGES else [])
        for page in sorted(PAGES)
        if blocks(PAGES[page], "python") and page.parent.name != "cookbook"
    ],
    ids=lambda p: p.name,
)
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    Path("example.py").write_text("\n".join(blocks(PAGES[page], "python")), encoding="utf-8")
    try:
        assert runpy.run_path("example.py")["reinstate"] is reinstate
    finally:
        pyplot.close("all")


def test_links_lead_somewhere():
    for page, text in PAGES.items():
        for path, anchor in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", text):
            target = (page.parent / path).resolve()
            assert target.exists(), f"{page.name} links to {path}"
            headings = re.findall(r"^#+ (.*)", PAGES.get(target, ""), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
            assert anchor in ["", *slugs], f"{page.name} links to {path}#{anchor}"


def test_the_parameter_table_is_the_models():
    for p in reinstate.CMR().parameters:
        row = f"| `{p.name}` | {p.symbol} | {p.bounds[0]:g} to {p.bounds[1]:g} | {p.meaning} |"
        assert row in PAGES[ROOT / "docs/cmr.md"]


def test_the_reference_has_every_public_name_and_the_variants_page_their_parameters():
    named = set(re.findall(r"`(\w+)[`(]", PAGES[ROOT / "docs/api.md"]))
    assert set(reinstate.__all__) <= named
    for p in reinstate.CMR(distraction=True, delay=True, source="task").parameters[11:]:
        row = f"| `{p.name}` | {p.symbol} | {p.bounds[0]:g} to {p.bounds[1]:g} | {p.meaning} |"
        assert row in PAGES[ROOT / "docs/variants.md"]
