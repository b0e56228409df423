"""Parsing JSON, within a limit on its nesting."""

import json
import re
from typing import Any

import numpy as np

from reinstate.errors import DataError

MAX_NESTING = 50
# A string need not close, so that one pass is enough whatever the text.
STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)


def parse_json(text: str, source: str) -> Any:
    """The value of JSON text. Text that is not JSON raises `json.JSONDecodeError`."""
    if text.count("[") + text.count("{") > MAX_NESTING and _nesting(text) > MAX_NESTING:
        raise DataError(
            f"{source} has JSON that is nested past the limit of {MAX_NESTING} levels. Check that "
            "it is the right file."
        )
    return json.loads(text)


def _nesting(text: str) -> int:
    """The most brackets that are open at once, outside strings."""
    characters = np.frombuffer(STRING.sub("", text).encode(), dtype=np.uint8)
    opens = (characters == ord("[")) | (characters == ord("{"))
    closes = (characters == ord("]")) | (characters == ord("}"))
    steps = np.where(opens[opens | closes], 1, -1)
    return int(steps.cumsum().max(initial=0))
