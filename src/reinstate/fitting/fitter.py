"""`fit`: one way in for every model and method."""

import dataclasses
import time
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from reinstate.data import RecallData
from reinstate.data.read import DataLike
from reinstate.errors import ModelError, ReinstateError, abridge, suggest
from reinstate.fitting.curves import CurveFit
from reinstate.fitting.estimation import estimate
from reinstate.fitting.evolution import DifferentialEvolution
from reinstate.fitting.multistart import MultiStart
from reinstate.fitting.problem import Estimates, Progress
from reinstate.fitting.record import describe_outcome, describe_run
from reinstate.fitting.result import Fit
from reinstate.fitting.supervised import POPULATION, TEST, VALIDATION, Trained, Training, train
from reinstate.likelihood.events import Events, prepare_events
from reinstate.likelihood.masks import MaskLike, resolve_masks
from reinstate.likelihood.objective import EngineName
from reinstate.likelihood.scoring import score_lists
from reinstate.models import Model, Seq2Seq
from reinstate.models.protocol import paired
from reinstate.models.values import POOLED

Method = MultiStart | DifferentialEvolution | CurveFit | Training


def make_method(model: Model, method: Method | str | None = None, **settings: Any) -> Method:
    """The method of that name, or else the model's usual one, with some settings changed."""
    suitable: list[Method] = [MultiStart(), DifferentialEvolution(), CurveFit()]
    if isinstance(model, Seq2Seq):
        suitable = [Training() if model.individual else POPULATION]
    named = {each.NAME: each for each in suitable}
    name = suitable[0].NAME if method is None else getattr(method, "NAME", method)
    if name not in named:
        raise ReinstateError(f"{model.name} has no method {name!r}. {suggest(name, named)}")
    chosen = named[name] if method is None or isinstance(method, str) else method
    if unknown := [key for key in settings if key not in vars(chosen)]:
        raise ReinstateError(f"The method {name!r} has no setting {unknown[0]!r}. Leave it out.")
    return dataclasses.replace(chosen, **settings)


def fit(
    model: Model,
    data: DataLike,
    *,
    pooled: bool = False,
    trial_mask: ArrayLike | None = None,
    mask: MaskLike = None,
    lb: float = 0.0,
    unordered: bool | int = False,
    method: Method | str | None = None,
    engine: EngineName = "auto",
    seed: int = 0,
    progress: Progress | None = None,
) -> Fit:
    """Find the parameter values, or the network's weights, that make the data most likely.

    Args:
        pooled: fit one set of values to everyone, not a set to each subject.
        trial_mask: True for each list to fit, as in `RecallData.select`.
        mask, lb, unordered: the likelihood, as in `score`.
        method: "multistart" (the default), "de" or "curves", or with settings a `MultiStart`,
            `DifferentialEvolution` or `CurveFit`. A network takes a `Training`.
        engine: "jax" puts CMR on the general path, as other models are, in place of its kernel.
        seed: the same seed gives the same fit.
        progress: called now and then with the fraction done.
    """
    started = time.perf_counter()
    model, data = paired(model, data)
    data = data if trial_mask is None else data.select(trial_mask)
    method = make_method(model, method)
    _refuse_mismatches(method, pooled, bool(resolve_masks(mask)), lb, unordered)
    progress = progress or (lambda _fraction: None)
    events = prepare_events(model, data, mask, lb, unordered, seed)
    groups = np.zeros(len(data), dtype=int) if pooled else data.subject_index
    subjects = pd.DataFrame({"subject": [POOLED] if pooled else data.subjects})
    counts = np.bincount(groups, events.counts).astype(int)
    if empty := abridge(subjects["subject"][counts == 0]):
        raise ModelError(
            f"The mask leaves no event to fit for subject {empty}. "
            "Leave out such subjects, or mask less."
        )

    if isinstance(method, Training):
        assert isinstance(model, Seq2Seq)
        found = _assess(train(model, data, events, method, seed, progress), data, events)
    else:
        found = estimate(model, data, events, groups, method, engine, seed, progress)
    progress(1.0)
    return Fit(
        model=found.model,
        table=subjects.join(found.table),
        diagnostics=subjects.assign(lists=np.bincount(groups), events=counts).join(
            found.diagnostics
        ),
        run=describe_run(model, data, pooled, mask, lb, unordered, method, seed),
        outcome=describe_outcome(model, data, found.engine, time.perf_counter() - started),
        masks=resolve_masks(mask),
        words=tuple(data.vocabulary) if "vectors" in model.options else (),
    )


def _refuse_mismatches(
    method: Method, pooled: bool, masked: bool, lb: float, unordered: bool | int
) -> None:
    if isinstance(method, Training) and (pooled or lb or unordered):
        raise ModelError(
            "A network is trained on ordered recalls, without pooled, lb or unordered. For one "
            "network that does not tell subjects apart, set subject_dimensions=0."
        )
    if isinstance(method, CurveFit) and (masked or unordered):
        raise ModelError("Curves are made from all recalls in order. Drop the mask and unordered.")


def _assess(trained: Trained, data: RecallData, events: Events) -> Estimates:
    """Each subject's NLL over all lists, and a list's mean NLL in the parts that were held out."""
    subjects = len(data.subjects)
    _, nll = score_lists(trained.model, data, events, np.empty((subjects, 0)))
    held_out = {
        f"{role}_nll": pd.Series(nll)
        .where(trained.roles == role)
        .groupby(data.subject_index)
        .mean()
        for role in (VALIDATION, TEST)
    }
    diagnostics = {
        "converged": np.resize(trained.converged, subjects),
        "at_bound": "",
        "epochs": np.resize(trained.epochs, subjects).astype(float),
    }
    table = pd.DataFrame({"nll": np.bincount(data.subject_index, nll)})
    return Estimates(trained.model, table, pd.DataFrame(diagnostics | held_out), "jax")
