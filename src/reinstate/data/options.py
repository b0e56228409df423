"""What a user may say about a file, so that it can be read."""

import builtins
import dataclasses
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from reinstate.data.cells import label_key, word_key
from reinstate.errors import DataError, suggest

CHOICES = {"codes": ("positions", "words"), "blank_lines": ("lists", "skip")}
SEVERAL = ("study", "recall", "ignore", "padding", "intrusions", "repeats")
COLUMN_OPTIONS = ("subject", "session", "list", "trial_type", "position", "item")
TABLE_OPTIONS = (*COLUMN_OPTIONS, "study", "recall", "ignore")
CODE_OPTIONS = ("padding", "intrusions", "repeats")
MATRIX_OPTIONS = (*CODE_OPTIONS, "length", "presented", "subjects", "sessions", *CHOICES)


def how(setting: str) -> str:
    """An option, as a message offers it."""
    return f"--read {setting} (in Python, a keyword of read)"


@dataclass(frozen=True, kw_only=True)
class Reading:
    """The options of `read`, which describes them. Those in SEVERAL are sets of spellings."""

    subject: str | None = None
    session: str | None = None
    list: str | None = None
    trial_type: str | None = None
    position: str | None = None
    item: str | None = None
    study: frozenset[str] = frozenset()
    recall: frozenset[str] = frozenset()
    ignore: frozenset[str] = frozenset()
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
    given: tuple[str, ...] = ()
    # What the readers have to say, such as what they left out.
    notes: builtins.list[str] = dataclasses.field(default_factory=builtins.list)

    @classmethod
    def of(cls, options: dict[str, Any]) -> Self:
        """From keywords, or from the same as text."""
        known = [
            each.name for each in dataclasses.fields(cls) if each.name not in ("given", "notes")
        ]
        options = {name: value for name, value in options.items() if value is not None}
        for name, value in options.items():
            if name not in known:
                raise DataError(f"Reading has no option {name!r}. {suggest(name, known)}")
            choices = ("true", "false") if name == "skip_faulty" else CHOICES.get(name)
            if choices and word_key(value) not in choices:
                raise DataError(f"{name} cannot be {value!r}. {suggest(value, choices)}")
            if choices:
                options[name] = (
                    word_key(value) == "true" if name == "skip_faulty" else word_key(value)
                )
            elif name in SEVERAL:
                values = value if pd.api.types.is_list_like(value) else str(value).split(",")
                options[name] = frozenset(map(code_key, values))
        return cls(**options, given=tuple(options))

    @property
    def columns(self) -> dict[str, str]:
        """The user's name for each column that they have named."""
        return {name: getattr(self, name) for name in COLUMN_OPTIONS if name in self.given}

    def allow(self, source: str, kind: str, *names: str) -> None:
        """Refuse options that this kind of data has no use for."""
        if idle := [name for name in self.given if name not in (*names, "pool", "skip_faulty")]:
            raise DataError(f"{source} is read as {kind}, which takes no {idle[0]}. Leave it out.")


def code_key(cell: Any) -> str:
    """What spellings of one code share: 88 and "88.0", or "Study" and "study"."""
    return word_key(label_key(cell))
