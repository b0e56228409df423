"""Plots of groups: where their points are, and that their labels can be read."""

from itertools import pairwise

import numpy as np
import pytest
from builders import long_table
from matplotlib import pyplot
from matplotlib.figure import Figure

import reinstate


@pytest.fixture(autouse=True)
def no_windows():
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


def grouped(count, name="{}"):
    """Two subjects with a list in each of this many groups."""
    table = long_table(*[("abc", "abz", subject) for subject in (1, 2) for _ in range(count)])
    return table.assign(group=(table["list"] % count).map(name.format))


@pytest.mark.parametrize("own_axes", [False, True])
@pytest.mark.parametrize(("count", "name"), [(7, "{}"), (7, "a long condition {}"), (120, "{}")])
def test_tick_labels_do_not_overlap(count, name, own_axes):
    ax = Figure(layout="constrained").subplots() if own_axes else None
    ax = reinstate.plot(reinstate.intrusions(grouped(count, name), by="group"), ax=ax)
    ax.figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in ax.get_xticklabels()]
    assert len(boxes) >= 7
    assert all(left.x1 < right.x0 for left, right in pairwise(boxes))


def test_a_long_legend_stands_beside_the_curves():
    ax = reinstate.plot(reinstate.spc(grouped(40), by="group"))
    ax.figure.draw_without_rendering()
    legend, figure = ax.get_legend().get_window_extent(), ax.figure.bbox
    assert ax.bbox.x1 <= legend.x0 < legend.x1 <= figure.x1
    assert legend.y0 >= 0
    assert len(ax.lines) == 40
    assert ax.get_legend().get_title().get_text() == "The first 35 of 40 groups"


def test_scores_stand_at_the_ticks_of_their_groups():
    table = long_table(("a", "a"), ("a", "aa"), ("a", "aaaa"))
    table["dose"] = table["list"].map({1: 10, 2: None, 3: 2})
    table["arm"] = table["list"].map({1: "x", 2: "x", 3: "y"})
    ax = reinstate.plot(reinstate.repeats(table, by=["dose", "arm"]))
    assert [label.get_text() for label in ax.get_xticklabels()] == ["2.0", "10.0", "nan"]
    assert [text.get_text() for text in ax.get_legend().texts] == ["arm x", "arm y"]
    points = {round(x): y for line in ax.lines for x, y in line.get_xydata()}
    assert points == {0: 0.75, 1: 0, 2: 0.5}


@pytest.mark.parametrize("name", ["low", "high", "subjects"])
def test_a_group_may_be_named_as_a_column_of_the_summary(name):
    table = long_table(("ab", "a"), ("ab", "b"), ("ab", "ab", 2), ("ab", "", 2))
    curve = reinstate.spc(table.assign(**{name: table["list"] % 2}), by=name)
    for shown, label in ((curve, name), (reinstate.summarize(curve), f"by_{name}")):
        ax = reinstate.plot(shown)
        np.testing.assert_array_equal([line.get_ydata() for line in ax.lines], [[0, 0.5], [1, 0.5]])
        assert [text.get_text() for text in ax.get_legend().texts] == [f"{label} 0", f"{label} 1"]
