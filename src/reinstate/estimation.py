"""What every fitting method answers: which models suit it, what it estimates, and what it is.

A new method is a subclass of `Method` in a file of its own, and a line in `fitting/methods.py`.
"""

import abc
import dataclasses
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from reinstate.data import RecallData
from reinstate.data.run_file import Record
from reinstate.likelihood.events import Events
from reinstate.likelihood.objective import EngineName
from reinstate.models import Model
from reinstate.models.code import has_likelihood
from reinstate.models.saved import as_json
from reinstate.runs.jobs import Runner


@dataclass(frozen=True)
class Task:
    """What a method is to fit, as `fit` describes it.

    Attributes:
        events: those of the data that are scored.
        masked, unordered: whether any mask was given, and whether recall order is ignored.
    """

    model: Model
    data: RecallData
    events: Events
    seed: int = 0
    pooled: bool = False
    masked: bool = False
    unordered: bool = False
    intervals: bool = False
    engine: EngineName = "auto"

    @property
    def groups(self) -> np.ndarray:
        """For each list, the row of the fit that it belongs to: its subject's, or the only one."""
        return np.zeros(len(self.data), dtype=int) if self.pooled else self.data.subject_index

    @cached_property
    def has_likelihood(self) -> bool:
        """False if the model can only sample."""
        return has_likelihood(self.model, self.data)

    def select(self, lists: np.ndarray) -> "Task":
        """The same, for the lists that are marked."""
        if lists.all():
            return self
        return dataclasses.replace(
            self, data=self.data.select(lists), events=self.events.take(lists)
        )


@dataclass(frozen=True)
class Estimates:
    """What a method has found. `Fit` describes the tables, which are here indexed by group.

    Attributes:
        engine: the name of the engine that computed the likelihood.
        failed: the error of each group whose fit failed.
        outcome: what else `run.json` should say.
        netcdf: a posterior's draws, as the bytes of a file.
    """

    model: Model
    table: pd.DataFrame
    diagnostics: pd.DataFrame
    engine: str
    failed: dict[int, str] = field(default_factory=dict)
    outcome: Record = field(default_factory=dict)
    profiles: pd.DataFrame | None = None
    population: pd.DataFrame | None = None
    netcdf: bytes | None = None


@dataclass(frozen=True, kw_only=True)
class Method(abc.ABC):
    """A way to fit a model. A subclass's fields are its settings.

    Attributes:
        NAME: its name in commands and saved fits.
        SUMMARY: how a report says that a model was fitted, after "by".
        DESCRIPTION: its sentences in a methods paragraph, with its settings in braces.
        SEPARATE: whether each subject's values come from their own lists alone, unless pooled.
        MAXIMISES_LIKELIHOOD: whether its NLL is a minimum, so that AIC, BIC and profiles apply.
        NEEDS_LIKELIHOOD: False if it can also fit a model that can only sample.
        NEEDS_GRADIENT: False if it does without the likelihood's gradient.
        GIVES_INTERVALS: whether its values have intervals without being asked.
    """

    NAME: ClassVar[str] = ""
    SUMMARY: ClassVar[str] = "a method of your own"
    DESCRIPTION: ClassVar[str] = "It was fitted by the method {name}."
    SEPARATE: ClassVar[bool] = False
    MAXIMISES_LIKELIHOOD: ClassVar[bool] = False
    NEEDS_LIKELIHOOD: ClassVar[bool] = True
    NEEDS_GRADIENT: ClassVar[bool] = True
    GIVES_INTERVALS: ClassVar[bool] = False

    @classmethod
    def suits(cls, model: Model) -> bool:
        """Whether it can fit this model. By default, one with parameters and not weights."""
        return not model.has_weights

    @classmethod
    def usual_for(cls, model: Model) -> Self:
        """The method with the settings that suit this model."""
        return cls()

    def check(self, task: Task) -> None:  # noqa: B027
        """Raise a `ModelError` if the task asks for something that it cannot do."""

    @abc.abstractmethod
    def estimate(self, task: Task, runner: Runner) -> Estimates:
        """Do the fit, as jobs of the runner."""

    def settings(self) -> Record:
        """Its name and settings, as `run.json` has them."""
        return as_json({"name": self.NAME, **dataclasses.asdict(self)})

    def identity(self, task: Task) -> Record:
        """Anything besides its settings, the model and the lists that decides its result."""
        return {}

    def for_comparison(self, model: Model, data: RecallData) -> Self:
        """The method as it is used on the training lists of some folds of these data."""
        return self

    @classmethod
    def in_words(cls, settings: Record, outcome: Record, population: pd.DataFrame | None) -> str:
        """How a fit was made, for a methods paragraph."""
        return cls.DESCRIPTION.format_map(settings)

    @classmethod
    def cautions(cls, outcome: Record, population: pd.DataFrame | None) -> list[str]:
        """Warnings about a fit that are particular to this method, most serious first."""
        return []

    def replace(self, **settings: Any) -> Self:
        """The same method with some settings changed."""
        return dataclasses.replace(self, **settings)
