import re
from html.parser import HTMLParser

import numpy as np
import pytest
from builders import dataset, long_table
from matplotlib.figure import Figure

import reinstate
from reinstate.report import sparklines
from reinstate.report.render import render


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.text += text

    def of_class(self, name):
        return [attributes for _, attributes in self.tags if attributes.get("class") == name]


def test_the_report_is_self_contained_and_draws_each_subjects_data(tmp_path, few, few_fit):
    few_fit.save(tmp_path)
    reinstate.write_report(reinstate.load(tmp_path), few, tmp_path / "report.html")
    page = Page(tmp_path / "report.html")
    links = [value for _, tag in page.tags for key, value in tag.items() if key in ("src", "href")]
    assert sum(link.startswith("data:image/svg") for link in links) == 2
    assert all(link.startswith(("data:", "#")) for link in links)
    assert f"{few_fit.table['nll'].sum():,.1f}" in page.text
    assert len(page.of_class("flag")) == few_fit.at_bound().sum().sum() > 0
    assert not page.of_class("caution")
    paths = [tag["d"] for tag in page.of_class("people") if "d" in tag]
    assert len(paths) == 3 * 4
    heights = np.array(re.findall(r" ([\d.]+)", paths[4]), dtype=float)
    drawn = (sparklines.BOTTOM - heights) / (sparklines.BOTTOM - sparklines.TOP)
    np.testing.assert_allclose(drawn, reinstate.spc(few.select(subject=64))["value"], atol=1e-3)


def test_users_text_stays_text_and_folders_stay_private(tmp_path):
    name = "<script>alert(1)</script>{{ 7*7 }}"
    (tmp_path / "secret").mkdir()
    source = tmp_path / "secret" / "<b>lists.csv"
    dataset(("abc", "cb", name), ("abcde", "e", "other")).write(source)
    fit = reinstate.fit(reinstate.CMR(), source, method=reinstate.MultiStart(steps=1))
    fit.save(tmp_path / "run")
    reinstate.write_report(fit, source, tmp_path / "run" / "report.html")
    page = Page(tmp_path / "run" / "report.html")
    assert "script" not in [tag for tag, _ in page.tags]
    assert name in page.text
    assert "<b>lists.csv" in page.text
    assert len(page.of_class("flag severe")) == 2
    assert "Lists of 3" in page.text
    assert "Lists of 5" in page.text
    assert not any("secret" in path.read_text() for path in (tmp_path / "run").iterdir())


def test_a_pooled_fit_on_other_lists_says_so(tmp_path, few):
    fit = reinstate.fit(reinstate.CMR(), few, pooled=True, mask="termination")
    reinstate.write_report(fit, dataset(("a", "a")), tmp_path / "report.html")
    text = Page(tmp_path / "report.html").text
    assert "other lists than those fitted" in text
    assert "Stops were not scored" in text


def test_a_plot_shows_the_summary(few):
    crp = reinstate.lag_crp(few)
    ax = reinstate.plot(crp, ax=Figure().subplots(), max_lag=3)
    expected = reinstate.summarize(crp).query("abs(lag) <= 3")
    np.testing.assert_array_equal(ax.lines[0].get_xydata(), expected[["lag", "value"]])
    assert ax.get_xlabel() == "Lag"


def test_legends_keep_users_text():
    table = long_table(("ab", "a"), ("ab", "b"))
    curve = reinstate.spc(table.assign(_pay=np.repeat([r"$\oops$", "none"], 3)), by="_pay")
    ax = reinstate.plot(curve, ax=Figure().subplots())
    assert [text.get_text() for text in ax.get_legend().texts] == [r"_pay $\oops$", "_pay none"]
    assert render(ax.figure, "png").startswith(b"\x89PNG")
    with pytest.raises(reinstate.ReinstateError, match="png, svg, pdf"):
        render(ax.figure, "doc")
