"""What to tell a user whose file was not understood: the command most likely to read it."""

import os
import shlex
from collections.abc import Iterable, Mapping
from typing import Any

from reinstate.errors import AdvisedError, DataError

Options = Mapping[str, Any]
# The values that can be written on a command line.
PLAIN_VALUES = (str, int, os.PathLike)


class NotUnderstoodError(DataError):
    """A file needs other options. The message says what was found in it.

    `read` tries each of the `guesses`, the likeliest first, and offers those that work. A guess
    holds options to add to the user's own.
    """

    def __init__(self, message: str, guesses: Iterable[Options] = (), *, remedy: str = "") -> None:
        """`remedy` is general advice, which is left out if a guess is found to work."""
        super().__init__(f"{message} {remedy}".strip())
        self.finding = message
        self.guesses = guesses


def offer(
    error: NotUnderstoodError, source: Any, options: Options, result: str | DataError
) -> DataError:
    """The error with options in its message, and their `result`: a summary, or the next error."""
    if isinstance(result, DataError):
        advice = f"{error} The options below may be a start, though they stop at this: {result}"
    else:
        advice = f"{error.finding} The options below give {result}. Check that this is right."
    # An option that is a DataFrame or the like cannot be written out.
    can_be_typed = all(isinstance(value, PLAIN_VALUES) for value in options.values())
    keywords = ", ".join(
        f"{name}={value!r}" if isinstance(value, PLAIN_VALUES) else f"{name}=..."
        for name, value in options.items()
    )
    message = f"{advice} In Python: {keywords}."
    if isinstance(source, str | os.PathLike) and can_be_typed:
        return AdvisedError(f"{message} As a command:", _command(str(source), options))
    return DataError(message)


def _command(source: str, options: Options) -> str:
    """The command that reads a file with these options, quoted for a shell."""
    # A name that starts with a dash would be taken for an option.
    path = f"./{source}" if source.startswith("-") else source
    words = ["reinstate", "analyze", path, "--measure", "spc"]
    for name, value in options.items():
        words += ["--read", f"{name}={_as_typed(value)}"]
    return shlex.join(words)


def _as_typed(value: Any) -> str:
    """An option's value as it is typed on the command line."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(value)
