"""What the methods that fit a population of subjects have in common."""

from dataclasses import dataclass
from typing import ClassVar

import pandas as pd

from reinstate.data.run_file import Record
from reinstate.errors import ModelError
from reinstate.estimation import Method, Task
from reinstate.fitting.hierarchy.design import subject_design
from reinstate.runs.identity import digest


@dataclass(frozen=True, kw_only=True)
class PartialPooling(Method):
    """Each subject's values are drawn from a population that is fitted too.

    Attributes:
        groups: columns that are the same throughout a subject, as in "age_group + C(site)". Each
            parameter's mean gets a contrast for each. Conditions are the model's `formulas`.
    """

    GIVES_INTERVALS: ClassVar[bool] = True

    groups: str | None = None

    def check(self, task: Task) -> None:
        if task.pooled:
            raise ModelError(f"The method {self.NAME!r} has values for each subject. Drop pooled.")

    def identity(self, task: Task) -> Record:
        """A digest of the design, which tells one assignment to groups from another."""
        return {"groups": digest(subject_design(self.groups, task.data).matrix)}

    @classmethod
    def in_words(cls, settings: Record, outcome: Record, population: pd.DataFrame | None) -> str:
        sentences = [super().in_words(settings, outcome, population)]
        if settings["groups"]:
            sentences.append(f"Population means depended on {settings['groups']}.")
        if "reference" in outcome:
            sentences.append(f"The reference for means and contrasts was {outcome['reference']}.")
        return " ".join(sentences)

    @classmethod
    def cautions(cls, outcome: Record, population: pd.DataFrame | None) -> list[str]:
        if "reference" not in outcome:
            return []
        return [f"Group contrasts are differences from {outcome['reference']}."]
