"""Maximum-likelihood fitting."""

import time
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from reinstate.data import RecallData
from reinstate.data.read import DataLike, read
from reinstate.errors import ModelError, ReinstateError, abridge, suggest
from reinstate.fitting.evolution import DifferentialEvolution
from reinstate.fitting.multistart import MultiStart
from reinstate.fitting.problem import Progress
from reinstate.fitting.record import describe_outcome, describe_run
from reinstate.fitting.result import Fit
from reinstate.fitting.space import Space
from reinstate.likelihood.engine import Engine
from reinstate.likelihood.events import prepare_events
from reinstate.likelihood.masks import MaskLike, resolve_masks
from reinstate.likelihood.objective import EngineName, explain_infinite, make_engine
from reinstate.models import Model
from reinstate.models.protocol import require_model
from reinstate.models.values import POOLED

Method = MultiStart | DifferentialEvolution
METHODS: dict[str, type[Method]] = {"multistart": MultiStart, "de": DifferentialEvolution}

# As fractions of a parameter's scale: near enough to try the bound itself, and to be flagged.
SNAP_WITHIN = 1e-4
FLAG_WITHIN = 1e-3
SNAP_COST = 1e-6


def make_method(name: str, **settings: Any) -> Method:
    """The search method of that name."""
    if name not in METHODS:
        raise ReinstateError(f"There is no method {name!r}. {suggest(name, METHODS)}")
    if unknown := [key for key in settings if key not in METHODS[name].__dataclass_fields__]:
        raise ReinstateError(f"The method {name!r} has no setting {unknown[0]!r}. Leave it out.")
    return METHODS[name](**settings)


def fit(
    model: Model,
    data: DataLike,
    *,
    pooled: bool = False,
    trial_mask: ArrayLike | None = None,
    mask: MaskLike = None,
    lb: float = 0.0,
    unordered: bool | int = False,
    method: Method | str = "multistart",
    engine: EngineName = "auto",
    seed: int = 0,
    progress: Progress | None = None,
) -> Fit:
    """Find the values of the model's free parameters that make the data most likely.

    Args:
        pooled: fit one set of values to everyone, not a set to each subject.
        trial_mask: True for each list to fit, as in `RecallData.select`.
        mask, lb, unordered: the likelihood, as in `score`.
        method: "multistart" or "de", or a `MultiStart` or `DifferentialEvolution` with settings.
        engine: "jax" puts CMR on the general path, as other models are, in place of its kernel.
        seed: the same seed gives the same fit.
        progress: called now and then with the fraction done.
    """
    started = time.perf_counter()
    require_model(model)
    data = read(data) if trial_mask is None else read(data).select(trial_mask)
    method = make_method(method) if isinstance(method, str) else method
    progress = progress or (lambda _fraction: None)
    if not any(parameter.free for parameter in model.parameters):
        raise ModelError(f"{model.name} has no free parameter to fit. Free one, or use score.")
    events = prepare_events(model, data, mask, lb, unordered, seed)
    groups = np.zeros(len(data), dtype=int) if pooled else data.subject_index
    subjects = pd.Index([POOLED]) if pooled else data.subjects
    counts = np.bincount(groups, events.counts).astype(int)
    if not counts.all():
        raise ModelError(
            f"The mask leaves no event to fit for subject {abridge(subjects[counts == 0])}. "
            "Leave out such subjects, or mask less."
        )

    scorer, space = make_engine(model, data, events, groups, engine), Space(model)
    solution = method.solve(scorer, space, len(subjects), seed, progress)
    values, nll = _settle(scorer, space, solution.z, data)
    names = np.array(model.parameter_names)
    at_bound = ~np.isnan(space.nearest_bound(values, FLAG_WITHIN))
    diagnostics = {
        "subject": subjects,
        "lists": np.bincount(groups),
        "events": counts,
        "converged": solution.converged,
        "at_bound": [" ".join(names[row]) for row in at_bound],
    }
    progress(1.0)
    return Fit(
        model=model,
        table=pd.DataFrame(
            {
                "subject": subjects,
                "nll": nll,
                **dict(zip(model.parameter_names, values.T, strict=True)),
            }
        ),
        diagnostics=pd.DataFrame(diagnostics),
        run=describe_run(model, data, pooled, mask, lb, unordered, method, seed),
        outcome=describe_outcome(model, data, scorer.NAME, time.perf_counter() - started),
        masks=resolve_masks(mask),
    )


def _settle(
    engine: Engine, space: Space, z: np.ndarray, data: RecallData
) -> tuple[np.ndarray, np.ndarray]:
    """Final values and their float64 NLLs. What is all but at a bound goes there, if no worse."""
    found, _ = space.values(z)
    bound = space.nearest_bound(found, SNAP_WITHIN)
    snapped = np.where(np.isnan(bound), found, bound)
    groups = np.tile(np.arange(len(z)), 2)
    nll, snapped_nll = np.split(engine(np.vstack([found, snapped]), groups)[0], 2)
    if np.isinf(nll).any():
        explain_infinite(engine, data, found)
    snap = snapped_nll <= nll + SNAP_COST
    return np.where(snap[:, None], snapped, found), np.where(snap, snapped_nll, nll)
