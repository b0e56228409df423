"""A result as a notebook shows it."""

import html
from collections.abc import Iterable

import pandas as pd


def as_html(lines: Iterable[str], table: pd.DataFrame) -> str:
    """The HTML of some paragraphs and a table."""
    paragraphs = "".join(f"<p>{html.escape(line)}</p>" for line in lines)
    rows = table.to_html(index=False, max_rows=30, na_rep="", float_format="{:.4g}".format)
    return paragraphs + rows
