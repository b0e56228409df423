"""`fit`: one way in for every model and method."""

import dataclasses
import time
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from reinstate.data import RecallData
from reinstate.data.files import PathLike
from reinstate.data.read import DataLike, log
from reinstate.errors import ModelError, abridge
from reinstate.fitting.adaptation import Adaptation
from reinstate.fitting.curves import CurveFit
from reinstate.fitting.estimation import Estimator
from reinstate.fitting.hierarchy import Hierarchical
from reinstate.fitting.jobs import Runner
from reinstate.fitting.journal import Journal
from reinstate.fitting.methods import Method, make_method
from reinstate.fitting.problem import Estimates, Progress
from reinstate.fitting.record import Record, describe_outcome, describe_run
from reinstate.fitting.result import Fit
from reinstate.fitting.storage import FOLDER
from reinstate.fitting.supervised import TEST, VALIDATION, Trained, Training, train
from reinstate.likelihood.events import Events, prepare_events
from reinstate.likelihood.masks import MaskLike, resolve_masks
from reinstate.likelihood.objective import EngineName
from reinstate.likelihood.scoring import score_lists
from reinstate.models import Model
from reinstate.models.networks import NetworkModel
from reinstate.models.protocol import paired
from reinstate.models.values import POOLED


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
    intervals: bool = False,
    engine: EngineName = "auto",
    seed: int = 0,
    out: PathLike | None = None,
    overwrite: bool = False,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Fit:
    """Find the parameter values, or the network's weights, that make the data most likely.

    Args:
        pooled: fit one set of values to everyone, not a set to each subject.
        trial_mask: True for each list to fit, as in `RecallData.select`.
        mask, lb, unordered: the likelihood, as in `score`.
        method: "multistart" (the default), "de", "curves" or "hierarchical", or with settings a
            `MultiStart`, `DifferentialEvolution`, `CurveFit` or `Hierarchical`. A network takes a
            `Training`, and one that is trained already takes "adapt".
        intervals: add each parameter's 95% profile-likelihood interval.
        engine: "jax" puts CMR on the general path, as other models are, in place of its kernel.
        seed: the same seed gives the same fit.
        out: a folder to save in as the work goes. After an interruption, the same call resumes.
        scheduler: the address of a Dask scheduler, whose workers then do the work.
        progress: called now and then with the fraction done.
    """
    model, data = paired(model, data)
    data = data if trial_mask is None else data.select(trial_mask)
    request = Request(
        model,
        data,
        make_method(model, method),
        seed,
        pooled,
        mask,
        lb,
        unordered,
        intervals,
        engine,
    )
    journal = Journal() if out is None else FOLDER.journal(out, request.run, overwrite=overwrite)
    result = request.execute(journal, scheduler, progress)
    if out is not None:
        result.save(out, overwrite=overwrite)
    return result


@dataclasses.dataclass(frozen=True)
class Request:
    """All that decides a fit, as `fit` describes it."""

    model: Model
    data: RecallData
    method: Method
    seed: int = 0
    pooled: bool = False
    mask: MaskLike = None
    lb: float = 0.0
    unordered: bool | int = False
    intervals: bool = False
    engine: EngineName = "auto"

    def __post_init__(self) -> None:
        name, varied = self.method.NAME, self.pooled or self.lb or self.unordered
        trains = isinstance(self.method, Training | Adaptation)
        mismatches = {
            "A network is trained on ordered recalls, without pooled, lb or unordered. For one "
            "network that does not tell subjects apart, set subject_dimensions=0.": trains
            and varied,
            "Curves are made from all recalls in order. Drop the mask and unordered.": (
                isinstance(self.method, CurveFit) and (resolve_masks(self.mask) or self.unordered)
            ),
            f"Intervals are of a maximised likelihood, which the method {name!r} does not give.": (
                self.intervals and (trains or isinstance(self.method, CurveFit))
            ),
            "A hierarchical fit has values for each subject. Drop pooled.": (
                isinstance(self.method, Hierarchical) and self.pooled
            ),
            f"{self.model.name} has no free parameter to fit. Free one, or use score.": (
                not trains and not any(parameter.free for parameter in self.model.parameters)
            ),
        }
        for problem in (problem for problem, applies in mismatches.items() if applies):
            raise ModelError(problem)

    @cached_property
    def events(self) -> Events:
        """What is scored."""
        return prepare_events(self.model, self.data, self.mask, self.lb, self.unordered, self.seed)

    @cached_property
    def run(self) -> Record:
        """Two fits are the same if this is."""
        likelihood = self.pooled, self.mask, self.lb, self.unordered
        run = describe_run(self.model, self.data, self.events, *likelihood, self.method, self.seed)
        if isinstance(self.method, Hierarchical | Adaptation):
            run |= self.method.describe(self.model, self.data)
        # A hierarchical fit has its credible intervals either way.
        profiled = self.intervals and not isinstance(self.method, Hierarchical)
        return run | ({"intervals": True} if profiled else {})

    def execute(self, journal: Journal, scheduler: str | None, progress: Progress | None) -> Fit:
        """Do the work that the journal does not have yet."""
        started, data, runner = time.perf_counter(), self.data, Runner(journal, scheduler, progress)
        # First, since it checks the model's inputs, whose faults are no one subject's failure.
        run = self.run
        groups = np.zeros(len(data), dtype=int) if self.pooled else data.subject_index
        subjects = pd.DataFrame({"subject": [POOLED] if self.pooled else data.subjects})
        counts = np.bincount(groups, self.events.counts).astype(int)
        if empty := abridge(subjects["subject"][counts == 0]):
            raise ModelError(
                f"The mask leaves no event to fit for subject {empty}. "
                "Leave out such subjects, or mask less."
            )
        found = self._estimates(groups, runner)
        runner.report(1.0)

        def named(table: Any, **more: np.ndarray) -> pd.DataFrame:
            return subjects.assign(**more).join(table, how="inner").reset_index(drop=True)

        outcome = describe_outcome(self.model, data, found.engine, time.perf_counter() - started)
        failed = {str(subjects["subject"][group]): error for group, error in found.failed.items()}
        for subject, error in failed.items():
            log.warning("The fit of subject %s failed, and is left out. %s", subject, error)
        return Fit(
            model=found.model,
            table=named(found.table),
            diagnostics=named(found.diagnostics, lists=np.bincount(groups), events=counts),
            run=run,
            outcome=outcome | found.outcome | ({"failed": failed} if failed else {}),
            masks=resolve_masks(self.mask),
            words=tuple(data.vocabulary) if "vectors" in self.model.options else (),
            profiles=None if found.profiles is None else named(found.profiles),
            population=found.population,
            _netcdf=found.netcdf,
        )

    def _estimates(self, groups: np.ndarray, runner: Runner) -> Estimates:
        model, data, events, method, seed = (
            self.model,
            self.data,
            self.events,
            self.method,
            self.seed,
        )
        if isinstance(method, Training | Adaptation):
            assert isinstance(model, NetworkModel)
            if isinstance(method, Adaptation):
                return _assess(method.adapt(model, data, events), data, events)
            return _assess(train(model, data, events, method, seed, runner), data, events)
        if isinstance(method, Hierarchical):
            return method.estimate(model, data, events, self.engine, seed, runner)
        estimator = Estimator(model, method, self.engine, self.intervals, seed)
        return estimator.estimate(data, events, groups, runner)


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
