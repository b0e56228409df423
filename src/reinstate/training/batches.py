"""Lists in mini-batches, and a network's loss on them."""

from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from reinstate.data import RecallData
from reinstate.likelihood.events import Events
from reinstate.models import Model, StudyList

# Keeps the loss finite where float32 has rounded a probability to zero.
LEAST_PROBABILITY = 1e-30


class Lists(NamedTuple):
    """What was studied, the events of its recall, and which of them count, a row a list."""

    study: StudyList
    events: Any
    scored: Any

    @classmethod
    def of(cls, model: Model, data: RecallData, events: Events) -> "Lists":
        """As this model sees them."""
        study = StudyList(cast(Array, data.presented), model.features(data), data.has_repeats)
        return cls(study, events.recalls[:, 0].astype(np.int32), events.scored[:, 0])

    def take(self, rows: np.ndarray | slice) -> "Lists":
        """Some of them."""
        return jax.tree.map(lambda field: field[rows], self)

    def batches(self, rows: np.ndarray, size: int) -> Iterator["Lists"]:
        """Copies, in few shapes, since each is compiled. Padding lists score nothing."""
        padded, usual = np.resize(rows, -(-len(rows) // size) * size), self.study.items.shape[1] + 1
        for start in range(0, len(rows), size):
            study, events, scored = self.take(padded[start : start + size])
            scored[len(rows) - start :] = False
            # Only repeats make a recall longer than its list, and few batches have such a recall.
            width = None if scored[:, usual:].any() else usual
            yield Lists(study, events[:, :width], scored[:, :width])


def total_nll(network: Any, inverse: Any, batch: Lists, wiring: Hashable) -> Array:
    """Of a batch's scored events."""
    of_lists = jax.vmap(lambda *row: network.probabilities(wiring, inverse, *row))
    probabilities = of_lists(batch.study, batch.events)
    return -jnp.where(batch.scored, jnp.log(probabilities + LEAST_PROBABILITY), 0).sum()
