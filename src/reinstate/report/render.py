"""Turning a figure into the bytes of a file."""

import io

from matplotlib import rc_context
from matplotlib.figure import Figure

from reinstate.errors import ReinstateError, suggest

# For each format, the metadata that leaves out the date.
UNDATED: dict[str, dict] = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}


def render(figure: Figure, file_format: str) -> bytes:
    """A figure as the bytes of a "png", "svg" or "pdf" file, the same bytes each time."""
    if file_format not in UNDATED:
        raise ReinstateError(
            f"A plot cannot be saved as {file_format!r}. {suggest(file_format, UNDATED)}"
        )
    image = io.BytesIO()
    # Without a fixed salt, the ids in an SVG are random.
    with rc_context({"svg.hashsalt": "reinstate"}):
        figure.savefig(image, format=file_format, dpi=200, metadata=UNDATED[file_format])
    return image.getvalue()
