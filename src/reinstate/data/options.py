"""What a user may say about a file, so that it can be read."""

import builtins
import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from reinstate.data.cells import label_key, word_key
from reinstate.errors import DataError, suggest

CHOICES = {
    "codes": ("positions", "words"),
    "blank_lines": ("lists", "skip"),
    "unanswered": ("empty", "skip"),
}
SWITCHES = ("skip_faulty", "missing_lists", "spelling", "fill_down")
FOR_EVERY_FORMAT = ("pool", "skip_faulty", "missing_lists", "spelling", "language", "corrections")
MULTI_VALUED = ("study", "recall", "ignore", "padding", "intrusions", "repeats")
COLUMN_OPTIONS = ("subject", "session", "list", "trial_type", "position", "item")
TABLE_OPTIONS = (*COLUMN_OPTIONS, "study", "recall", "ignore", "fill_down")
CODE_OPTIONS = ("padding", "intrusions", "repeats")
MATRIX_ONLY_OPTIONS = ("length", "presented", "subjects", "sessions", "codes", "blank_lines")
MATRIX_OPTIONS = (*CODE_OPTIONS, *MATRIX_ONLY_OPTIONS)
# For tables with a row a studied word, and for those with words in columns of their own.
OUTCOME_OPTIONS = ("output", "recalled")
WORD_OPTIONS = ("study_words", "recall_words", "key", "unanswered")


def how_to_give(setting: str) -> str:
    """The words that tell a user how to give an option of `read`, such as `length=N`."""
    return f"--read {setting} (in Python, a keyword of read)"


@dataclass(frozen=True, kw_only=True)
class Reading:
    """The options of `read`, which describes them, and the notes that reading gathers.

    An option that takes several values is kept as a set of their `code_key`s. `given` has the
    names of the options that the user gave.
    """

    subject: str | None = None
    session: str | None = None
    list: str | None = None
    trial_type: str | None = None
    position: str | None = None
    item: str | None = None
    study: frozenset[str] = frozenset()
    recall: frozenset[str] = frozenset()
    ignore: frozenset[str] = frozenset()
    study_words: Any = None
    recall_words: Any = None
    key: Any = None
    unanswered: str | None = None
    output: str | None = None
    recalled: str | None = None
    spelling: bool = False
    language: str | None = None
    corrections: Any = None
    fill_down: bool = False
    files: str | None = None
    recalls: str | None = None
    sheet: str | None = None
    variable: str | None = None
    experiment: str | None = None
    length: Any = None
    presented: Any = None
    subjects: Any = None
    sessions: Any = None
    codes: str | None = None
    blank_lines: str | None = None
    padding: frozenset[str] = frozenset()
    intrusions: frozenset[str] = frozenset()
    repeats: frozenset[str] = frozenset()
    pool: Any = None
    skip_faulty: bool = False
    missing_lists: bool | None = None
    given: tuple[str, ...] = ()
    # What the readers have to say, such as what they left out.
    notes: builtins.list[str] = dataclasses.field(default_factory=builtins.list)

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> Self:
        """The options in these keywords, whose values may be text from the command line."""
        known = [
            each.name for each in dataclasses.fields(cls) if each.name not in ("given", "notes")
        ]
        parsed = {}
        for name, value in options.items():
            if value is None:
                continue
            if name not in known:
                raise DataError(f"Reading has no option {name!r}. {suggest(name, known)}")
            parsed[name] = _parsed(name, value)
        return cls(**parsed, given=tuple(parsed))

    @property
    def columns(self) -> dict[str, str]:
        """The user's name for each column that they have named."""
        return {name: getattr(self, name) for name in COLUMN_OPTIONS if name in self.given}

    def gives_any(self, names: tuple[str, ...]) -> bool:
        """Whether the user gave any of these options."""
        return any(name in names for name in self.given)

    def note_once(self, note: str) -> None:
        """Add a note, unless another file has given the same one."""
        if note not in self.notes:
            self.notes.append(note)

    def allow_only(self, source: str, kind: str, *names: str) -> None:
        """Refuse any option but these, and those that every format takes."""
        for name in self.given:
            if name not in names and name not in FOR_EVERY_FORMAT:
                raise DataError(f"{source} is read as {kind}, which takes no {name}. Leave it out.")


def _parsed(name: str, value: Any) -> Any:
    """An option's value in the type that `Reading` keeps it in."""
    if name in SWITCHES:
        return _choice(name, value, ("true", "false")) == "true"
    if name in CHOICES:
        return _choice(name, value, CHOICES[name])
    if name in MULTI_VALUED:
        values = value if pd.api.types.is_list_like(value) else str(value).split(",")
        return frozenset(map(code_key, values))
    return value


def _choice(name: str, value: Any, choices: tuple[str, ...]) -> str:
    """The choice that a value spells, in lower case. Any other value is refused."""
    if word_key(value) not in choices:
        raise DataError(f"{name} cannot be {value!r}. {suggest(value, choices)}")
    return word_key(value)


def code_key(cell: Any) -> str:
    """A code in one standard spelling, so that 88 equals "88.0", and "Study" equals "study"."""
    return word_key(label_key(cell))
