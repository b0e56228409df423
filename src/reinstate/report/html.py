"""What the HTML reports share: each is one file, with no script and nothing to fetch."""

import base64
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from reinstate.report.curves import COLOURS, render


def render_page(template: str, **values: Any) -> str:
    """A template filled in, with all text escaped."""
    templates = Environment(
        loader=PackageLoader("reinstate.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template(template).render(colours=COLOURS, **values)


def image(figure: Figure) -> str:
    """A figure as the source of an `img`."""
    return "data:image/svg+xml;base64," + base64.b64encode(render(figure, "svg")).decode()
