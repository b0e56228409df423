"""The negative log-likelihood (NLL) of data under given parameter values."""

import jax
import numpy as np
import pandas as pd

from reinstate.data import RecallData
from reinstate.data.read import DataLike, read
from reinstate.errors import ImpossibleEventError, ModelError, ReinstateError, suggest
from reinstate.likelihood.events import Events, prepare_events, removed_responses
from reinstate.likelihood.general import EventProbabilities, list_nll
from reinstate.likelihood.masks import MaskLike
from reinstate.models import Model
from reinstate.models.sharing import NO_DISTRIBUTION, map_lists, outcome_count
from reinstate.models.values import ParamsLike, bind_to_data

LEVELS = ("event", "list", "subject", "total")


def score(
    model: Model,
    data: DataLike,
    params: ParamsLike = None,
    *,
    per: str = "subject",
    mask: MaskLike = None,
    lb: float = 0.0,
    unordered: bool | int = False,
    seed: int = 0,
) -> pd.DataFrame:
    """NLL = −Σ log(P(event | earlier events) + lb), over each list's recalls and its stop.

    Repeats and intrusions are removed first, and counted in the result's `attrs["removed"]`.
    An NLL that needs values which a fit left blank is blank too.
    If a network takes some subjects for the
    average one, since it was not trained on them, the column `unknown_subject` marks them.

    Args:
        params: a mapping for everyone, or a table or CSV file with a row a subject.
        per: what a row of the result is: "event", "list", "subject" or "total".
        mask: "first-recall", "termination", a function `mask(presented, recalls)` that is true
            for the events to keep, or several of these.
        lb: added to every probability. Without it, an impossible event is an error.
        unordered: score the set of items recalled, summing over its orders. A number sets how many
            orders are sampled for a set that has more.
        seed: for sampling those orders.
    """
    if per not in LEVELS:
        raise ReinstateError(f"A score cannot be per {per!r}. {suggest(per, LEVELS)}")
    if unordered and per == "event":
        raise ModelError("The order-free likelihood has no single events. Score it per list.")
    everyone = read(data)
    model, data, values = bind_to_data(model, everyone, params, to_score=True)
    events = prepare_events(model, data, mask, lb, unordered, seed)
    probabilities, nll = score_lists(model, data, events, values)
    by_list = data.keys.assign(nll=nll, events=events.counts)
    by_list = everyone.keys.merge(by_list, how="left").fillna({"events": 0})
    by_list = by_list.astype({"events": int})
    if per == "event":
        scored = events.scored[:, 0]
        probability = probabilities[:, 0][scored]
        table = data.event_keys(events.recalls[:, 0], scored)
        table = table.assign(probability=probability, nll=0 - np.log(probability + lb))
    elif per == "list":
        table = by_list
    elif per == "subject":
        by_subject = by_list.groupby("subject", sort=False)[["nll", "events"]]
        table = by_subject.sum(min_count=1).reset_index()
    else:
        table = pd.DataFrame({"nll": [nll.sum()], "events": [events.counts.sum()]})
    if len(unknown := data.subjects[model.unknown_subjects(data)]):
        table["unknown_subject"] = True if per == "total" else table["subject"].isin(unknown)
    table.attrs["removed"] = removed_responses(model, data)
    return table


def score_lists(
    model: Model, data: RecallData, events: Events, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each event's probability and each list's NLL, given a row of values for each subject."""
    of_list = EventProbabilities(outcome_count(model, data.presented.shape[1]))
    probabilities = map_lists(model, of_list, data, values, events.recalls)
    with jax.enable_x64(True):
        nll = np.asarray(list_nll(probabilities, events.scored, events.log_weight, events.lb))
    if len(failed := np.flatnonzero(~np.isfinite(nll))):
        raise _name_impossible(data, events, probabilities, failed)
    return probabilities, nll + 0.0


def _name_impossible(
    data: RecallData, events: Events, probabilities: np.ndarray, failed: np.ndarray
) -> ImpossibleEventError:
    index = failed[0]
    bounded = probabilities[index] + events.lb
    order, output = np.argwhere(events.scored[index] & ~((bounded > 0) & (bounded < np.inf)))[0]
    item, probability = events.recalls[index, order, output], probabilities[index, order, output]
    event = f"recalling {data.words[index, item - 1]!r} (position {item})" if item else "stopping"
    remedy = (
        "Change the parameters, mask such events, or set a lower bound (lb)."
        if probability == 0
        else f"A model's {NO_DISTRIBUTION}."
    )
    others = f" {len(failed) - 1} more lists have such an event." if len(failed) > 1 else ""
    return ImpossibleEventError(
        f"{data.source}, {data.describe_list(index)}: the model gives {event} at output "
        f"{output + 1} the probability {probability:g}.{others}",
        remedy,
    )
