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
from reinstate.estimation import Estimates, Method, Task
from reinstate.fitting import storage
from reinstate.fitting.identification import (
    blank_subjects,
    memory_parameters,
    require_identified,
    require_recalls,
)
from reinstate.fitting.result import Fit, load
from reinstate.likelihood.events import missing_history, prepare_events, removed_responses
from reinstate.likelihood.masks import MASKS, MaskLike, mask_name, resolve_masks
from reinstate.likelihood.objective import EngineName
from reinstate.likelihood.scoring import score_lists
from reinstate.models import Model
from reinstate.models.edits import describe_code
from reinstate.models.registry import is_built_in
from reinstate.models.saved import as_json, describe_model
from reinstate.models.values import POOLED
from reinstate.runs.identity import describe_inputs, digest, provenance
from reinstate.runs.jobs import Runner
from reinstate.runs.journal import Journal
from reinstate.runs.lifecycle import Work
from reinstate.runs.progress import Progress
from reinstate.runs.scheduler import Scheduler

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
        model, method = self.model, self.method
        if not model.has_weights and not any(parameter.free for parameter in model.parameters):
            raise ModelError(f"{model.name} has no free parameter to fit. Free one, or use score.")
        method.check(self.task)
        if self.intervals and not (method.MAXIMISES_LIKELIHOOD or method.GIVES_INTERVALS):
            raise ModelError(
                f"Intervals are of a maximised likelihood, which the method {method.NAME!r} does "
                "not give."
            )
        require_recalls(self.data)
        require_identified(model, self.data, self._idle, separately=self.separately)

    @property
    def separately(self) -> bool:
        """Whether each subject's values come from their own lists alone."""
        return self.method.SEPARATE and not self.pooled

    @cached_property
    def task(self) -> Task:
        """What the method is given."""
        return Task(
            self.model,
            self.data,
            prepare_events(self.model, self.data, self.mask, self.lb, self.unordered, self.seed),
            seed=self.seed,
            pooled=self.pooled,
            masked=bool(resolve_masks(self.mask)),
            unordered=bool(self.unordered),
            intervals=self.intervals,
            engine=self.engine,
        )

    @cached_property
    def blank(self) -> dict[str, str]:
        """The subjects whose lists cannot identify their values, each with the reason."""
        if self.pooled or not self.model.parameters:
            return {}
        return blank_subjects(self.model, self.data, self._idle, separately=self.separately)

    @cached_property
    def _idle(self) -> dict[str, list[str]]:
        """For each subject with no scored recall, the parameters that have no effect for them."""
        return memory_parameters(self.model, self.data, self.mask)

    @cached_property
    def run(self) -> Record:
        """Two fits are the same if this is."""
        masks = [mask_name(each) for each in resolve_masks(self.mask)]
        run = {
            "model": describe_model(self.model),
            "data": self.data.fingerprint(),
            **describe_inputs([self.model], self.data),
            "pooled": bool(self.pooled),
            "masks": masks,
            "lb": self.lb,
            "unordered": self.unordered,
            "method": self.method.settings(),
            "seed": self.seed,
            **self.method.identity(self.task),
        }
        if any(name not in MASKS for name in masks):
            # A function's name says nothing of what it does.
            run["scored"] = digest(self.task.events.scored[:, 0])
        if self.intervals and not self.method.GIVES_INTERVALS:
            run["intervals"] = True
        if self.blank:
            run["blank"] = self.blank
        return as_json(run)

    def work(self, scheduler: Scheduler | None = None) -> Work[Fit]:
        """This fit, as a run that a folder can hold."""
        return Work(
            storage.FOLDER, self.run, partial(self.execute, scheduler=scheduler), self._load
        )

    def _load(self, folder: Path) -> Fit:
        return dataclasses.replace(load(folder, model=self.model), masks=resolve_masks(self.mask))

    def execute(
        self, journal: Journal, progress: Progress | None, scheduler: Scheduler | None = None
    ) -> Fit:
        """The fit, after doing the work that the journal does not have yet."""
        started, runner = time.perf_counter(), Runner(journal, scheduler, progress)
        # First, since it checks the model's inputs, whose faults are no one subject's failure.
        run = self.run
        subjects = pd.Index([POOLED] if self.pooled else self.data.subjects, name="subject")
        names, groups = subjects.astype(str), self.task.groups
        counts = np.bincount(groups, self.task.events.counts).astype(int)
        if empty := abridge(subjects[counts == 0]):
            raise ModelError(
                f"The mask leaves no event to fit for subject {empty}. "
                "Leave out such subjects, or mask less."
            )
        for subject, reason in self.blank.items():
            log.warning(
                "Subject %s %s, so their memory parameters are left blank.", subject, reason
            )

        skipped = names.isin(self.blank.keys() - self._fitted_without_recalls)
        task = self.task.select(~skipped[groups])
        found = self.method.estimate(task, runner)
        if self.method.SEPARATE and not is_built_in(self.model):
            _require_same_nll(found, task)
        runner.report(1.0)

        fitted = subjects[~skipped]
        outcome = provenance(self.data) | {
            "removed": removed_responses(self.model, self.data),
            "engine": found.engine,
            "seconds": round(time.perf_counter() - started, 2),
        }
        if warning := missing_history(self.model, self.data):
            outcome["missing_history"] = warning
        if not is_built_in(self.model):
            outcome["model_code"] = describe_code(found.model, self.data)
        failed = {str(fitted[group]): error for group, error in found.failed.items()}
        for subject, error in failed.items():
            log.warning("The fit of subject %s failed, and is left out. %s", subject, error)
        if failed:
            outcome["failed"] = failed
        sizes = pd.DataFrame({"subject": subjects, "lists": np.bincount(groups), "events": counts})
        table, diagnostics, profiles = self._tables(found, fitted, sizes[~names.isin(list(failed))])
        return Fit(
            model=found.model,
            table=table,
            diagnostics=diagnostics,
            run=run,
            outcome=outcome | found.outcome,
            masks=resolve_masks(self.mask),
            words=tuple(self.data.vocabulary) if self.model.USES_VECTORS else (),
            profiles=profiles,
            population=found.population,
            _netcdf=found.netcdf,
        )

    @property
    def _fitted_without_recalls(self) -> list[str]:
        """Fitted alone, a subject with no recall still has an NLL and a probability of stopping."""
        return list(self._idle) if self.separately else []

    def _tables(
        self, found: Estimates, fitted: pd.Index, sizes: pd.DataFrame
    ) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame | None]:
        """The fit's table, diagnostics and profiles, with a row for each subject of `sizes`."""

        def with_subjects(table: pd.DataFrame) -> pd.DataFrame:
            return table.set_axis(fitted[table.index]).reset_index()

        table = sizes[["subject"]].merge(with_subjects(found.table), how="left")
        diagnostics = sizes.merge(with_subjects(found.diagnostics), how="left", on="subject")
        diagnostics = diagnostics.fillna({"converged": False, "at_bound": "", "unidentified": ""})
        profiles = None if found.profiles is None else with_subjects(found.profiles)
        for subject in self._fitted_without_recalls:
            names = self._idle[subject]
            limits = [f"{name}_{end}" for name in names for end in ("low", "high")]
            row = table["subject"].astype(str) == subject
            table.loc[row, table.columns.isin([*names, *limits])] = np.nan
            diagnostics.loc[row, "at_bound"] = ""
            if profiles is not None:
                profiles = profiles[profiles["subject"].astype(str) != subject]
        for covariate in reversed(self.model.formula_covariates):
            if not covariate.levels:
                place = list(table.columns).index(covariate.parameter) + 1
                table.insert(place, covariate.centre_column, covariate.centre)
        return table, diagnostics.astype({"converged": bool}), profiles


def _require_same_nll(found: Estimates, task: Task) -> None:
    """Refuse a fit whose NLL is not what `score` gives for its values, on the general path."""
    kept = np.isin(task.groups, found.table.index)
    groups, task = task.groups[kept], task.select(kept)
    first_lists = np.unique(task.data.subject_index, return_index=True)[1]
    values = found.table.loc[groups[first_lists], found.model.parameter_names].to_numpy()
    by_list = score_lists(found.model, task.data, task.events, values)[1]
    scored = pd.Series(by_list).groupby(groups).sum()
    if not np.allclose(found.table["nll"], scored, rtol=NLL_TOLERANCE, atol=NLL_TOLERANCE):
        raise ModelError(
            f"The fit of {found.model.name} gave an NLL of {found.table['nll'].sum():,.3f}, and "
            f"scoring its values gives {scored.sum():,.3f}. Subjects are fitted a few at a time, "
            "so what a model takes from a list must not depend on the other lists, or on chance. "
            "Compute such features beforehand, as a column of the data."
        )
