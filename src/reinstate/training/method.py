"""What the methods for networks share."""

import abc
from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np
import pandas as pd

from reinstate.errors import ModelError
from reinstate.estimation import Estimates, Method, Task
from reinstate.likelihood.scoring import score_lists
from reinstate.models import Model
from reinstate.models.networks import NetworkModel
from reinstate.runs.jobs import Runner

TRAIN, VALIDATION, TEST = "train", "validation", "test"


class Trained(NamedTuple):
    """The trained model, each list's role, and each network's epochs and early stop."""

    model: NetworkModel
    roles: np.ndarray
    epochs: np.ndarray
    converged: np.ndarray


@dataclass(frozen=True, kw_only=True)
class NetworkMethod(Method):
    """A method that finds a network's weights."""

    @classmethod
    def suits(cls, model: Model) -> bool:
        return model.has_weights

    def check(self, task: Task) -> None:
        if task.pooled or task.events.lb or task.unordered:
            raise ModelError(
                "A network is trained on ordered recalls, without pooled, lb or unordered. For one "
                "network that does not tell subjects apart, set subject_dimensions=0."
            )
        if task.model.remembers:
            raise ModelError(
                f"{type(task.model).__name__} defines init, to carry memory from list to list, but "
                "a network is trained on each list alone. Remove init, and give what earlier lists "
                "should tell it as features."
            )

    @abc.abstractmethod
    def train(self, model: NetworkModel, task: Task, runner: Runner) -> Trained:
        """The model, after learning from the task's lists."""

    def estimate(self, task: Task, runner: Runner) -> Estimates:
        """Each subject's NLL over all lists, and a list's mean NLL in the parts held out."""
        trained = self.train(cast(NetworkModel, task.model), task, runner)
        data = task.data
        subjects = len(data.subjects)
        _, nll = score_lists(trained.model, data, task.events, np.empty((subjects, 0)))
        diagnostics = pd.DataFrame(
            {
                "converged": np.resize(trained.converged, subjects),
                "at_bound": "",
                "epochs": np.resize(trained.epochs, subjects).astype(float),
            }
        )
        for role in (VALIDATION, TEST):
            of_role = pd.Series(nll).where(trained.roles == role)
            diagnostics[f"{role}_nll"] = of_role.groupby(data.subject_index).mean()
        table = pd.DataFrame({"nll": np.bincount(data.subject_index, nll)})
        return Estimates(trained.model, table, diagnostics, "jax")
