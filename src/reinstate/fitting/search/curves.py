"""Fitting to curves, not events: Bayesian optimisation over simulations, as the paper does."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from reinstate.analysis.distance import Grids, curve_grids, mean_of_known, scaled_error
from reinstate.data import RecallData
from reinstate.data.run_file import Record
from reinstate.errors import ModelError, require_at_least
from reinstate.estimation import Task
from reinstate.fitting.search.estimator import Search, result_tables
from reinstate.fitting.search.problem import Problem, Solution
from reinstate.fitting.search.space import Space
from reinstate.models import Model
from reinstate.runs.journal import Piece, tables_as_piece
from reinstate.runs.progress import Progress
from reinstate.simulation.sampling import simulate_values

# A search has converged if its last fifth gained less than this share of its loss.
CONVERGED_GAIN = 0.1


@dataclass(frozen=True, kw_only=True)
class CurveFit(Search):
    """Minimise the range-scaled RMSE of the SPC, PFR and lag-CRP, with Optuna's TPE sampler.

    It needs only simulations, and suits any model with up to about a dozen free parameters. For
    a model that can only sample, the fit's `nll` is blank.

    Attributes:
        steps: how many sets of values are tried for each subject.
        lists: about how many lists are simulated for each subject at each step. Every step uses
            the same random numbers, so that values are compared on equal luck.
    """

    NAME: ClassVar[str] = "curves"
    SUMMARY: ClassVar[str] = "matching curves"
    DESCRIPTION: ClassVar[str] = (
        "Values were found by matching simulated serial position, first-recall and lag-CRP curves, "
        "with {steps} steps of Bayesian optimisation."
    )
    MAXIMISES_LIKELIHOOD: ClassVar[bool] = False
    NEEDS_LIKELIHOOD: ClassVar[bool] = False
    NEEDS_GRADIENT: ClassVar[bool] = False

    steps: int = 300
    lists: int = 300

    def __post_init__(self) -> None:
        require_at_least(1, steps=self.steps, lists=self.lists)

    def check(self, task: Task) -> None:
        if task.masked or task.unordered:
            raise ModelError(
                "Curves are made from all recalls in order. Drop the mask and unordered."
            )

    def lists_in_a_job(self, task: Task) -> float:
        """The number of all the lists, since one simulation serves everyone."""
        return len(task.data)

    def identity(self, task: Task) -> Record:
        """An entry that says so, if the model has no likelihood."""
        return {} if task.has_likelihood else {"has_likelihood": False}

    def solve(self, problem: Problem, seed: int, progress: Progress) -> Solution:
        """Each group's best coordinates."""
        return self._search(problem.engine.model, problem.data, problem.group_count, seed, progress)

    def _fit(self, task: Task, groups: np.ndarray, progress: Progress) -> Piece:
        """The tables of these lists. Without a likelihood, their NLLs are blank."""
        if task.has_likelihood:
            return super()._fit(task, groups, progress)
        ids = np.unique(groups)
        solution = self._search(task.model, task.data, len(ids), task.seed, progress)
        values, _ = Space(task.model).values(solution.z)
        no_nll = np.full(len(ids), np.nan)
        table, diagnostics = result_tables(task.model, ids, values, no_nll, solution)
        return tables_as_piece(table=table, diagnostics=diagnostics)

    def _search(
        self, model: Model, data: RecallData, groups: int, seed: int, progress: Progress
    ) -> Solution:
        """Each group's best coordinates. Groups step together, so one simulation serves all."""
        # Imported here so that other methods do not wait for it.
        import optuna

        space = Space(model)
        free = np.flatnonzero(space.low < space.high)
        unit_range = {str(i): optuna.distributions.FloatDistribution(0, 1) for i in free}
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        studies = [
            optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
            for _ in range(groups)
        ]
        repeats = max(1, round(self.lists * len(data.subjects) / len(data)))

        observed = _group_curves(data, groups)
        tried = np.empty((self.steps, groups, len(space.low)))
        losses = np.empty((self.steps, groups))
        for step in range(self.steps):
            trials = [study.ask(unit_range) for study in studies]  # type: ignore[arg-type]
            fractions = np.zeros((groups, len(space.low)))
            for group, trial in enumerate(trials):
                fractions[group, free] = [trial.params[str(i)] for i in free]
            tried[step] = space.at_fraction(fractions)
            values, _ = space.values(tried[step])
            by_subject = np.broadcast_to(values, (len(data.subjects), len(space.low)))
            simulated = simulate_values(model, data, by_subject, repeats, seed)
            losses[step] = scaled_error(observed, _group_curves(simulated, groups))
            for study, trial, loss in zip(studies, trials, losses[step], strict=True):
                study.tell(trial, loss)
            progress((step + 1) / self.steps)

        best = losses.min(axis=0)
        best_before_last_fifth = losses[: self.steps * 4 // 5].min(axis=0, initial=np.inf)
        converged = best_before_last_fifth - best <= CONVERGED_GAIN * best
        z = tried[losses.argmin(axis=0), np.arange(groups)]
        return Solution(z, converged, {"curve_loss": best})


def _group_curves(data: RecallData, groups: int) -> Grids:
    """The curves with a row a group: each subject's, or their mean if all are one group."""
    grids = curve_grids(data, data.presented.shape[1])
    if groups > 1:
        return grids
    return {name: mean_of_known(grid, axis=0)[None] for name, grid in grids.items()}
