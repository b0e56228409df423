"""Which events a likelihood covers."""

from dataclasses import dataclass
from numbers import Real

import numpy as np

from reinstate.data import RecallData
from reinstate.data.dataset import through_stop
from reinstate.errors import ModelError, require_at_least
from reinstate.likelihood.masks import MaskLike, apply_mask, exclude_termination, resolve_masks
from reinstate.likelihood.orders import recall_orders
from reinstate.models import Model

DEFAULT_ORDERS = 256


@dataclass(frozen=True)
class Events:
    """Each list's recalls and its one stop, ready to score.

    The sequence likelihood has one order a list. The order-free likelihood has many.

    Attributes:
        recalls: (lists, orders, events) item codes, then the stop and padding as 0.
        scored: shaped alike, whether each event counts.
        log_weight: (lists, orders) the log of each order's weight in its list's probability.
        lb: what is added to each probability before its log is taken.
    """

    recalls: np.ndarray
    scored: np.ndarray
    log_weight: np.ndarray
    lb: float

    def take(self, lists: np.ndarray) -> "Events":
        """Those of some lists, without needless padding."""
        recalls = self.recalls[lists]
        width = np.count_nonzero(recalls[:, 0], axis=1).max() + 1
        scored = self.scored[lists, :, :width]
        return Events(recalls[:, :, :width], scored, self.log_weight[lists], self.lb)

    @property
    def counts(self) -> np.ndarray:
        """The number of scored events in each list."""
        return self.scored[:, 0].sum(axis=1)


def removed_responses(model: Model, data: RecallData) -> dict[str, int]:
    """How many repeats and intrusions are removed before this model is scored."""
    return data.error_counts() | ({"repeats": 0} if model.allow_repeated_recalls else {})


def prepare_events(
    model: Model,
    data: RecallData,
    mask: MaskLike = None,
    lb: float = 0.0,
    unordered: bool | int = False,
    seed: int = 0,
) -> Events:
    """The events of `data` that `model` can be asked about. `score` describes the options."""
    if not (isinstance(lb, Real) and 0 <= lb < 1):
        raise ModelError(f"lb must be at least 0 and below 1, such as 1e-7, not {lb}.")
    require_at_least(0, unordered=unordered, seed=seed)
    masks = resolve_masks(mask)
    recalls = data.cleaned_recalls(keep_repeats=model.allow_repeated_recalls).astype(np.int16)
    scored = through_stop(recalls)
    for each in masks:
        scored &= apply_mask(each, data.presented, recalls)
    if not unordered:
        return Events(recalls[:, None], scored[:, None], np.zeros((len(data), 1)), float(lb))

    if model.allow_repeated_recalls or any(each is not exclude_termination for each in masks):
        raise ModelError(
            "The order-free likelihood scores the set of items recalled, so it cannot score "
            "repeats or mask any event but the stop. Drop those options, or the order-free one."
        )
    most = DEFAULT_ORDERS if unordered is True else int(unordered)
    orders, log_weight = recall_orders(recalls, data.list_lengths, most, seed)
    return Events(orders, np.broadcast_to(scored[:, None], orders.shape), log_weight, float(lb))
