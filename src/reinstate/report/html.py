"""What the HTML reports share: each is one file, with no script and nothing to fetch."""

import base64
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from reinstate.report.render import render
from reinstate.report.style import INK, ORANGE
from reinstate.runs.signature import signed


def render_page(template: str, **values: Any) -> str:
    """The HTML of a template filled in with these values, with all text escaped."""
    templates = Environment(
        loader=PackageLoader("reinstate.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.tests["blank"] = pd.isna
    page = templates.get_template(template).render(people_colour=INK, model_colour=ORANGE, **values)
    return signed(page)


def image(figure: Figure) -> str:
    """A figure as a data URL, for the `src` of an `img`."""
    return "data:image/svg+xml;base64," + base64.b64encode(render(figure, "svg")).decode()
