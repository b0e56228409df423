"""Parsing JSON, within a limit on its nesting."""

import json
import re
from typing import Any

import numpy as np

from reinstate.errors import DataError

MAX_NESTING = 50
NOT_BLANK = re.compile(r"\S")
# A string need not close, so that one pass is enough whatever the text.
STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)


def parse_json(text: str, source: str) -> Any:
    """The value of JSON text. Text that is not JSON raises `json.JSONDecodeError`."""
    _require_shallow(text, source)
    return json.loads(text)


def parse_json_values(text: str, source: str) -> list[Any]:
    """The JSON values that follow one another in a text, such as one on each line."""
    _require_shallow(text, source)
    decoder = json.JSONDecoder()
    values = []
    start = NOT_BLANK.search(text)
    while start is not None:
        value, end = decoder.raw_decode(text, start.start())
        values.append(value)
        start = NOT_BLANK.search(text, end)
    return values


def _require_shallow(text: str, source: str) -> None:
    """Refuse text whose brackets are nested past the limit."""
    if text.count("[") + text.count("{") > MAX_NESTING and _nesting(text) > MAX_NESTING:
        raise DataError(
            f"{source} has JSON that is nested past the limit of {MAX_NESTING} levels. Check that "
            "it is the right file."
        )


def _nesting(text: str) -> int:
    """The most brackets that are open at once, outside strings."""
    characters = np.frombuffer(STRING.sub("", text).encode(), dtype=np.uint8)
    opens = (characters == ord("[")) | (characters == ord("{"))
    closes = (characters == ord("]")) | (characters == ord("}"))
    steps = np.where(opens[opens | closes], 1, -1)
    return int(steps.cumsum().max(initial=0))
