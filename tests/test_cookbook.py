"""The cookbook's pages run on the real data, and their fitted models show the known effects."""

import runpy
from pathlib import Path

import matplotlib
import pandas as pd
import pytest
from matplotlib import pyplot
from test_docs import PAGES, ROOT, blocks

from reinstate import MultiStart


@pytest.fixture
def cook(shared, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    # The effects do not depend on finding the very best optimum.
    monkeypatch.setattr(MultiStart, "usual_for", lambda model: MultiStart(starts=8))
    for path in (shared / "data").glob("*/*.*"):
        Path(path.name).symlink_to(path)

    def run(name):
        code = "\n".join(blocks(PAGES[ROOT / f"docs/cookbook/{name}.md"], "python"))
        Path("example.py").write_text(code, encoding="utf-8")
        return runpy.run_path("example.py")

    yield run
    pyplot.close("all")


def convert_howard_kahana():
    """Five lines a list, and a blank: a header, word ids, recalled positions, their ids, times."""
    rows = []
    conditions = {
        "Immed": ("immediate", 0, 0),
        "Delay": ("delayed", 0, 1),
        "Ltr3": ("continual", 1, 1),
    }
    for name, condition in conditions.items():
        lines = [line.split() for line in Path(f"{name}.dat").read_text().splitlines()]
        headers = [
            n for n in range(len(lines) - 2) if len(lines[n]) == 4 and not (n and lines[n - 1])
        ]
        for start in headers:
            (subject, *_), words, recalled = lines[start : start + 3]
            assert len(words) == 12
            responses = [words[int(p) - 1] if 1 <= int(p) <= 12 else "?" for p in recalled]
            for phase, items in (("study", words), ("recall", responses)):
                about = f"{name}{subject}", start, phase
                rows += [(*about, place, item, *condition) for place, item in enumerate(items, 1)]
    columns = ["subject", "list", "trial_type", "position", "item", "condition", "between", "after"]
    pd.DataFrame(rows, columns=columns).to_csv("howard_kahana.csv", index=False)


def test_recency_is_lost_after_a_delay_and_returns_with_continual_distraction(cook):
    convert_howard_kahana()
    recency = cook("distraction")["recency"]
    for source in ("People", "CMR"):
        assert recency[source]["delayed"] < recency[source]["immediate"] / 2
        assert recency[source]["continual"] > recency[source]["delayed"] * 1.5


@pytest.mark.slow
def test_longer_lists_give_more_words_and_a_smaller_share(cook):
    recalled = cook("list-length")["recalled"]
    assert recalled["People"].round(2).tolist() == [0.64, 0.34, 0.20]
    for _, share in recalled.items():
        assert (share.pct_change().dropna() < -0.2).all()
        assert ((share * share.index).pct_change().dropna() > 0.05).all()


@pytest.mark.slow
def test_semantics_improve_held_out_likelihood(cook):
    page = cook("semantics")
    best = page["comparison"].pairs.iloc[0]
    assert (best["better"], best["worse"]) == ("cmr-semantic", "cmr")
    assert best["difference"] < -2 * best["se"]
    assert page["clustering"]["cmr-semantic"] > 0.53
