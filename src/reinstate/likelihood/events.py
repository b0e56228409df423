"""Which events a likelihood covers."""

from dataclasses import dataclass
from numbers import Real

import numpy as np

from reinstate.data import RecallData
from reinstate.data.dataset import through_stop
from reinstate.data.sessions import History, count_after_gaps
from reinstate.errors import ModelError, require_at_least
from reinstate.likelihood.masks import (
    Mask,
    MaskLike,
    apply_mask,
    exclude_termination,
    resolve_masks,
)
from reinstate.likelihood.orders import recall_orders
from reinstate.models import Model
from reinstate.models.observed import Observed, item_codes, observed_responses
from reinstate.models.sharing import take_rows

DEFAULT_ORDERS = 256


@dataclass(frozen=True)
class Events:
    """Each list's recalls and its one stop, ready to score.

    The sequence likelihood has one order a list. The order-free likelihood has many.

    Attributes:
        recalls: (lists, orders, events) outcomes, then the stop and padding as 0.
        scored: shaped alike, whether each event counts.
        log_weight: (lists, orders) the log of each order's weight in its list's probability.
        lb: what is added to each probability before its log is taken.
        times, time_left: shaped like `recalls`, as in `Observed`.
    """

    recalls: np.ndarray
    scored: np.ndarray
    log_weight: np.ndarray
    lb: float
    times: np.ndarray | None = None
    time_left: np.ndarray | None = None

    @property
    def observed(self) -> Observed:
        """The outcomes with their times."""
        return Observed(self.recalls, self.times, self.time_left)

    @property
    def counts(self) -> np.ndarray:
        """The number of scored events in each list."""
        return self.scored[:, 0].sum(axis=1)

    def take(self, lists: np.ndarray) -> "Events":
        """The events of some lists, without needless padding."""
        width = np.count_nonzero(self.recalls[lists, 0], axis=1).max() + 1
        wanted = np.s_[lists, :, :width]
        recalls, times, time_left = take_rows(self.observed, wanted)
        log_weight = self.log_weight[lists]
        return Events(recalls, self.scored[wanted], log_weight, self.lb, times, time_left)


def removed_responses(model: Model, data: RecallData) -> dict[str, int]:
    """How many repeats and intrusions are removed before this model is scored."""
    if model.predicted.errors:
        return {"repeats": 0, "intrusions": 0}
    removed = data.error_counts()
    if model.allow_repeated_recalls:
        removed["repeats"] = 0
    return removed


def missing_history(model: Model, data: RecallData) -> str | None:
    """A warning if the model remembers earlier lists and the data lack some, or else None."""
    count = count_after_gaps(data) if model.remembers else 0
    if not count:
        return None
    return (
        f"For {count:,} of the {len(data):,} lists, earlier lists of the session may be missing "
        f"from the data. {model.name} takes the lists that are there as consecutive."
    )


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
    if not unordered:
        data.require_order("the sequence likelihood")
    masks = resolve_masks(mask)
    observed = observed_responses(model, data)
    scored = through_stop(observed.outcomes)
    for each in masks:
        scored &= apply_mask(each, data.presented, item_codes(model, data))
    if not unordered:
        return _in_one_order(observed, scored, float(lb))

    _require_order_free(model, masks)
    most = DEFAULT_ORDERS if unordered is True else int(unordered)
    orders, log_weight = recall_orders(observed.outcomes, data.list_lengths, most, seed)
    return Events(orders, np.broadcast_to(scored[:, None], orders.shape), log_weight, float(lb))


def events_in_history(model: Model, history: History, events: Events) -> Events:
    """The events of all of `history.data`. Only those of its chosen lists, `events`, are scored."""
    if len(history.data) == len(history.chosen):
        return events
    observed = observed_responses(model, history.data)
    scored = np.zeros(observed.outcomes.shape, dtype=bool)
    scored[history.chosen, : events.scored.shape[2]] = events.scored[:, 0]
    return _in_one_order(observed, scored, events.lb)


def _in_one_order(observed: Observed, scored: np.ndarray, lb: float) -> Events:
    """The events of the sequence likelihood, from (lists, events) arrays."""
    recalls, times, time_left = take_rows(observed, np.s_[:, None])
    return Events(recalls, scored[:, None], np.zeros((len(scored), 1)), lb, times, time_left)


def _require_order_free(model: Model, masks: tuple[Mask, ...]) -> None:
    """Refuse the order-free likelihood for a model or a mask that needs the order of recall."""
    if model.remembers or model.predicted.errors or model.predicted.times:
        raise ModelError(
            f"The order-free likelihood scores the set of items recalled from one list, and "
            f"{model.name} predicts errors or times, or remembers earlier lists. Score it in order."
        )
    if model.allow_repeated_recalls or any(each is not exclude_termination for each in masks):
        raise ModelError(
            "The order-free likelihood scores the set of items recalled, so it cannot score "
            "repeats or mask any event but the stop. Drop those options, or the order-free one."
        )
