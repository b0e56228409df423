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
        """A digest of the weights, which tells one starting network from another."""
        return {"weights": digest(cast(NetworkModel, task.model).trained)}

    def train(self, model: NetworkModel, task: Task, runner: Runner) -> Trained:
        """The model, with these subjects added to those that it knows."""
        data, weights = task.data, model.trained
        is_known = weights.roster.subject_rows(data) >= 0
        if is_known.any():
            raise ModelError(
                f"The network was trained on a subject {abridge(data.subjects[is_known])} already. "
                "Give new subjects ids of their own."
            )
        if len(weights.roster.subjects) < 2 or model.subject_dimensions == 0:
            raise ModelError("Adapting needs a network with vectors for at least two subjects.")

        new_subjects = tuple(label_key(subject) for subject in data.subjects)
        roster = dataclasses.replace(
            weights.roster, subjects=weights.roster.subjects + new_subjects
        )
        model = model.with_weights(Weights(weights.networks, weights.inverse, roster))
        lists = Lists.of(model, data, task.events)
        batches = list(lists.batches(np.arange(len(data)), BATCH))
        adapt = partial(self._adapt, weights.inverse, batches, model.wiring, len(new_subjects))
        results = in_parallel(adapt, weights.networks, precise=False)

        networks = tuple(network for network, _ in results)
        steps = np.array([steps for _, steps in results])
        return Trained(
            model.with_weights(Weights(networks, weights.inverse, roster)),
            roles=np.full(len(data), TRAIN),
            epochs=np.array([steps.mean()]),
            converged=np.array([(steps < self.steps).all()]),
        )

    def _adapt(
        self, inverse: Any, batches: list[Lists], wiring: Hashable, count: int, network: Any
    ) -> tuple[Any, int]:
        """The network with vectors for `count` new subjects, and the iterations that it took.

        A new vector is m + z·B, where m is the mean of the trained subjects' vectors and BᵀB their
        covariance. The prior on z is then a standard normal, and the loss is NLL + ½·|z|².
        """
        # Imported here so that other methods do not wait for it.
        from scipy.optimize import minimize

        known = np.asarray(network.subjects, dtype=float)
        mean = known.mean(axis=0)
        _, singular_values, axes = np.linalg.svd(known - mean, full_matrices=False)
        basis = singular_values[:, None] * axes / np.sqrt(len(known) - 1)

        def subject_vectors(z: np.ndarray) -> np.ndarray:
            return np.vstack([known, mean + z.reshape(count, -1) @ basis]).astype(np.float32)

        def loss_and_gradient(z: np.ndarray) -> tuple[float, np.ndarray]:
            vectors = subject_vectors(z)
            results = [_nll_and_gradient(vectors, network, inverse, b, wiring) for b in batches]
            nll = np.sum([nll for nll, _ in results], dtype=float)
            d_vectors = np.sum([gradient for _, gradient in results], axis=0, dtype=float)
            d_z = (d_vectors[len(known) :] @ basis.T).ravel()
            return nll + z @ z / 2, d_z + z

        start = np.zeros(count * len(basis))
        options = {"maxiter": self.steps, "ftol": 1e-6}
        best = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options=options)
        return _with_subjects(network, jnp.asarray(subject_vectors(best.x))), best.nit


def _with_subjects(network: Any, subjects: Array) -> Any:
    """The network, with these subject vectors."""
    return eqx.tree_at(lambda each: each.subjects, network, subjects)


@partial(jax.jit, static_argnames="wiring")
@jax.value_and_grad
def _nll_and_gradient(
    subjects: Array, network: Any, inverse: Any, batch: Lists, wiring: Hashable
) -> Array:
    """The batch's NLL, to which the decorator adds its gradient in the subject vectors."""
    return total_nll(_with_subjects(network, subjects), inverse, batch, wiring)
