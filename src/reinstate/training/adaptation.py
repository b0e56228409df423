"""Fitting a trained network to new subjects, by their vectors alone."""

import dataclasses
from collections.abc import Hashable
from functools import partial
from typing import Any, ClassVar, cast

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from reinstate.data.cells import label_key
from reinstate.data.run_file import Record
from reinstate.errors import ModelError, abridge, require_at_least
from reinstate.estimation import Task
from reinstate.models import Model
from reinstate.models.networks import NetworkModel, Weights
from reinstate.models.runtime import in_parallel
from reinstate.runs.identity import digest
from reinstate.runs.jobs import Runner
from reinstate.training.batches import Lists, total_nll
from reinstate.training.method import TRAIN, NetworkMethod, Trained

BATCH = 64


@dataclasses.dataclass(frozen=True, kw_only=True)
class Adaptation(NetworkMethod):
    """Find each new subject's most probable vector, taking the trained subjects' as the prior.

    Attributes:
        steps: the most iterations of L-BFGS.
    """

    NAME: ClassVar[str] = "adapt"
    SUMMARY: ClassVar[str] = "adapting a trained network"
    DESCRIPTION: ClassVar[str] = (
        "It had been trained on other subjects, and only these subjects' vectors were fitted."
    )

    steps: int = 100

    def __post_init__(self) -> None:
        require_at_least(1, steps=self.steps)

    @classmethod
    def suits(cls, model: Model) -> bool:
        return model.has_weights and not model.personal

    def identity(self, task: Task) -> Record:
        """What tells one starting network from another."""
        return {"weights": digest(cast(NetworkModel, task.model).trained)}

    def train(self, model: NetworkModel, task: Task, runner: Runner) -> Trained:
        """The model, with these subjects added to those that it knows."""
        old, data, events = model.trained, task.data, task.events
        if (known := old.roster.subject_rows(data) >= 0).any():
            raise ModelError(
                f"The network was trained on a subject {abridge(data.subjects[known])} already. "
                "Give new subjects ids of their own."
            )
        if min(len(old.roster.subjects) - 1, model.subject_dimensions) < 1:
            raise ModelError("Adapting needs a network with vectors for at least two subjects.")
        subjects = (*old.roster.subjects, *map(label_key, data.subjects))
        roster = dataclasses.replace(old.roster, subjects=subjects)
        lists = Lists.of(
            model.with_weights(Weights(old.networks, old.inverse, roster)), data, events
        )
        batches = list(lists.batches(np.arange(len(data)), BATCH))
        one = partial(self._adapted, old.inverse, batches, model.wiring, len(data.subjects))
        networks, steps, converged = zip(
            *in_parallel(one, old.networks, precise=False), strict=True
        )
        adapted = model.with_weights(Weights(networks, old.inverse, roster))
        return Trained(
            adapted,
            np.full(len(data), TRAIN),
            np.array([np.mean(steps)]),
            np.array([all(converged)]),
        )

    def _adapted(
        self, inverse: Any, batches: list[Lists], wiring: Hashable, count: int, network: Any
    ) -> tuple[Any, int, bool]:
        from scipy.optimize import minimize

        known = np.asarray(network.subjects, dtype=float)
        mean = known.mean(axis=0)
        _, sizes, axes = np.linalg.svd(known - mean, full_matrices=False)
        # In these coordinates the prior is a standard normal.
        basis = sizes[:, None] * axes / np.sqrt(len(known) - 1)

        def table(z: np.ndarray) -> np.ndarray:
            return np.vstack([known, mean + z.reshape(count, -1) @ basis]).astype(np.float32)

        def loss(z: np.ndarray) -> tuple[float, np.ndarray]:
            parts = [_nll_and_slope(table(z), network, inverse, each, wiring) for each in batches]
            nll, slope = (np.sum(each, axis=0, dtype=float) for each in zip(*parts, strict=True))
            return nll + z @ z / 2, (slope[len(known) :] @ basis.T).ravel() + z

        limits = {"maxiter": self.steps, "ftol": 1e-6}
        best = minimize(
            loss, np.zeros(count * len(basis)), jac=True, method="L-BFGS-B", options=limits
        )
        return _with_subjects(network, jnp.asarray(table(best.x))), best.nit, best.nit < self.steps


def _with_subjects(network: Any, subjects: Array) -> Any:
    return eqx.tree_at(lambda each: each.subjects, network, subjects)


@partial(jax.jit, static_argnames="wiring")
@jax.value_and_grad
def _nll_and_slope(
    subjects: Array, network: Any, inverse: Any, batch: Lists, wiring: Hashable
) -> Array:
    return total_nll(_with_subjects(network, subjects), inverse, batch, wiring)
