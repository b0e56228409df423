"""One fit that has been asked for: its checks, its identity, and carrying it out."""

import dataclasses
import time
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd

from reinstate.data import RecallData
from reinstate.data.read import log
from reinstate.data.run_file import Record
from reinstate.errors import ModelError, abridge
from reinstate.fitting import storage
from reinstate.fitting.adaptation import Adaptation
from reinstate.fitting.curves import CurveFit
from reinstate.fitting.estimation import Estimator
from reinstate.fitting.hierarchy import Hierarchical
from reinstate.fitting.identification import (
    NO_RECALL,
    blank_subjects,
    memory_parameters,
    require_identified,
)
from reinstate.fitting.jobs import Runner
from reinstate.fitting.journal import Journal
from reinstate.fitting.lifecycle import Work
from reinstate.fitting.methods import Method
from reinstate.fitting.problem import Estimates, Progress
from reinstate.fitting.record import describe_outcome, describe_run
from reinstate.fitting.result import Fit, load
from reinstate.fitting.supervised import TEST, VALIDATION, Trained, Training, train
from reinstate.likelihood.events import Events, prepare_events
from reinstate.likelihood.masks import MaskLike, resolve_masks
from reinstate.likelihood.objective import EngineName
from reinstate.likelihood.scoring import score_lists
from reinstate.models import Model
from reinstate.models.networks import NetworkModel
from reinstate.models.registry import is_built_in
from reinstate.models.saved import has_vectors
from reinstate.models.values import POOLED

# How far a fitted NLL may lie from the general path's, as a share of it. Rounding is far less.
NLL_TOLERANCE = 1e-6


@dataclasses.dataclass(frozen=True)
class Request:
    """All that decides a fit, as `fit` describes it. The model is ready for the data."""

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
        trains = isinstance(self.method, Training | Adaptation)
        fits_curves = isinstance(self.method, CurveFit)
        if trains and (self.pooled or self.lb or self.unordered):
            raise ModelError(
                "A network is trained on ordered recalls, without pooled, lb or unordered. For one "
                "network that does not tell subjects apart, set subject_dimensions=0."
            )
        if fits_curves and (resolve_masks(self.mask) or self.unordered):
            raise ModelError(
                "Curves are made from all recalls in order. Drop the mask and unordered."
            )
        if self.intervals and (trains or fits_curves):
            raise ModelError(
                "Intervals are of a maximised likelihood, which the method "
                f"{self.method.NAME!r} does not give."
            )
        if isinstance(self.method, Hierarchical) and self.pooled:
            raise ModelError("A hierarchical fit has values for each subject. Drop pooled.")
        if not trains and not any(parameter.free for parameter in self.model.parameters):
            raise ModelError(
                f"{self.model.name} has no free parameter to fit. Free one, or use score."
            )
        require_identified(self.model, self.data, separately=self.separately)

    @property
    def separately(self) -> bool:
        """Whether each subject's values come from their own lists alone."""
        return not (self.pooled or isinstance(self.method, Hierarchical | Training | Adaptation))

    @cached_property
    def events(self) -> Events:
        """What is scored."""
        return prepare_events(self.model, self.data, self.mask, self.lb, self.unordered, self.seed)

    @cached_property
    def blank(self) -> dict[str, str]:
        """The subjects whose lists cannot identify their values, each with the reason."""
        if self.pooled or not self.model.parameters:
            return {}
        return blank_subjects(self.model, self.data, separately=self.separately)

    @cached_property
    def run(self) -> Record:
        """Two fits are the same if this is."""
        likelihood = self.pooled, self.mask, self.lb, self.unordered
        run = describe_run(self.model, self.data, self.events, *likelihood, self.method, self.seed)
        if isinstance(self.method, Hierarchical | Adaptation):
            run |= self.method.describe(self.model, self.data)
        # A hierarchical fit has its credible intervals either way.
        if self.intervals and not isinstance(self.method, Hierarchical):
            run["intervals"] = True
        if self.blank:
            run["blank"] = self.blank
        return run

    def work(self, scheduler: str | None = None) -> Work[Fit]:
        """This fit, as a run that a folder can hold."""
        return Work(
            storage.FOLDER, self.run, partial(self.execute, scheduler=scheduler), self._load
        )

    def _load(self, folder: Path) -> Fit:
        return dataclasses.replace(load(folder, model=self.model), masks=resolve_masks(self.mask))

    def execute(
        self, journal: Journal, progress: Progress | None, scheduler: str | None = None
    ) -> Fit:
        """The fit, after doing the work that the journal does not have yet."""
        started, runner = time.perf_counter(), Runner(journal, scheduler, progress)
        # First, since it checks the model's inputs, whose faults are no one subject's failure.
        run = self.run
        if self.pooled:
            subjects, groups = pd.Index([POOLED]), np.zeros(len(self.data), dtype=int)
        else:
            subjects, groups = self.data.subjects, self.data.subject_index
        counts = np.bincount(groups, self.events.counts).astype(int)
        if empty := abridge(subjects[counts == 0]):
            raise ModelError(
                f"The mask leaves no event to fit for subject {empty}. "
                "Leave out such subjects, or mask less."
            )
        for subject, reason in self.blank.items():
            log.warning(
                "Subject %s %s, so their memory parameters are left blank.", subject, reason
            )

        # Alone, a subject with no recall still has an NLL and a probability of stopping.
        no_recall = [who for who, why in self.blank.items() if why == NO_RECALL and self.separately]
        skipped = subjects.astype(str).isin(self.blank.keys() - no_recall)
        found = self._estimates(~skipped[groups], runner)
        runner.report(1.0)
        outcome = describe_outcome(
            self.model, self.data, found.engine, time.perf_counter() - started
        )
        fitted = subjects[~skipped].rename("subject")
        failed = {str(fitted[group]): error for group, error in found.failed.items()}
        for subject, error in failed.items():
            log.warning("The fit of subject %s failed, and is left out. %s", subject, error)
        if failed:
            outcome["failed"] = failed

        def with_subjects(table: pd.DataFrame) -> pd.DataFrame:
            return table.set_axis(fitted[table.index]).reset_index()

        rows = pd.DataFrame({"subject": subjects, "lists": np.bincount(groups), "events": counts})
        rows = rows[~subjects.astype(str).isin(list(failed))]
        table = rows[["subject"]].merge(with_subjects(found.table), how="left")
        diagnostics = rows.merge(with_subjects(found.diagnostics), how="left", on="subject")
        diagnostics = diagnostics.fillna({"converged": False, "at_bound": "", "unidentified": ""})
        profiles = None if found.profiles is None else with_subjects(found.profiles)
        if no_recall:
            names = memory_parameters(self.model, self.data)
            limits = [f"{name}_{end}" for name in names for end in ("low", "high")]
            rows_to_blank = table["subject"].astype(str).isin(no_recall)
            table.loc[rows_to_blank, table.columns.isin([*names, *limits])] = np.nan
            diagnostics.loc[rows_to_blank, "at_bound"] = ""
            if profiles is not None:
                profiles = profiles[~profiles["subject"].astype(str).isin(no_recall)]
        for covariate in reversed(self.model.formula_covariates):
            if not covariate.levels:
                place = list(table.columns).index(covariate.parameter) + 1
                table.insert(place, covariate.centre_column, covariate.centre)
        return Fit(
            model=found.model,
            table=table,
            diagnostics=diagnostics.astype({"converged": bool}),
            run=run,
            outcome=outcome | found.outcome,
            masks=resolve_masks(self.mask),
            words=tuple(self.data.vocabulary) if has_vectors(self.model) else (),
            profiles=profiles,
            population=found.population,
            _netcdf=found.netcdf,
        )

    def _estimates(self, lists: np.ndarray, runner: Runner) -> Estimates:
        """What the method finds from the lists that are marked."""
        model, method, data, events = self.model, self.method, self.data, self.events
        if not lists.all():
            data, events = data.select(lists), events.take(lists)
        if isinstance(method, Training | Adaptation):
            assert isinstance(model, NetworkModel)
            if isinstance(method, Adaptation):
                return _assess(method.adapt(model, data, events), data, events)
            return _assess(train(model, data, events, method, self.seed, runner), data, events)
        if isinstance(method, Hierarchical):
            return method.estimate(model, data, events, self.engine, self.seed, runner)
        groups = np.zeros(len(data), dtype=int) if self.pooled else data.subject_index
        estimator = Estimator(model, method, self.engine, self.intervals, self.seed)
        found = estimator.estimate(data, events, groups, runner)
        if not is_built_in(model):
            _require_same_nll(found, data, events, groups)
        return found


def _require_same_nll(
    found: Estimates, data: RecallData, events: Events, groups: np.ndarray
) -> None:
    """Refuse a fit whose NLL is not what `score` gives for its values."""
    kept = np.isin(groups, found.table.index)
    if not kept.all():
        data, events, groups = data.select(kept), events.take(kept), groups[kept]
    first_lists = np.unique(data.subject_index, return_index=True)[1]
    values = found.table.loc[groups[first_lists], found.model.parameter_names].to_numpy()
    scored = pd.Series(score_lists(found.model, data, events, values)[1]).groupby(groups).sum()
    if not np.allclose(found.table["nll"], scored, rtol=NLL_TOLERANCE, atol=NLL_TOLERANCE):
        raise ModelError(
            f"The fit of {found.model.name} gave an NLL of {found.table['nll'].sum():,.3f}, and "
            f"scoring its values gives {scored.sum():,.3f}. Subjects are fitted a few at a time, "
            "so what a model takes from a list must not depend on the other lists, or on chance. "
            "Compute such features beforehand, as a column of the data."
        )


def _assess(trained: Trained, data: RecallData, events: Events) -> Estimates:
    """Each subject's NLL over all lists, and a list's mean NLL in the parts that were held out."""
    subjects = len(data.subjects)
    _, nll = score_lists(trained.model, data, events, np.empty((subjects, 0)))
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
