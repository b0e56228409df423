"""Fitting to curves, not events: Bayesian optimisation over simulations, as the paper does."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from reinstate.analysis.distance import Grids, curve_grids, mean_of_known, scaled_error
from reinstate.data import RecallData
from reinstate.errors import ModelError, require_at_least
from reinstate.estimation import Task
from reinstate.fitting.search.estimator import Search
from reinstate.fitting.search.problem import Problem, Solution
from reinstate.runs.progress import Progress
from reinstate.simulation.sampling import simulate_values

# A search has come to rest if its last fifth gained less than this share of its loss.
RESTING_GAIN = 0.1


@dataclass(frozen=True, kw_only=True)
class CurveFit(Search):
    """Minimise the range-scaled RMSE of the SPC, PFR and lag-CRP, with Optuna's TPE sampler.

    It needs only simulations, and suits any model with up to about a dozen free parameters.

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
        """All of them, since one simulation serves everyone."""
        return len(task.data)

    def solve(self, problem: Problem, seed: int, progress: Progress) -> Solution:
        """All groups' searches step together, so that one simulation serves them all."""
        # Imported here so that other methods do not wait for it.
        import optuna

        data, space, groups = problem.data, problem.space, problem.group_count
        free = np.flatnonzero(space.low < space.high)
        unit_range = {str(i): optuna.distributions.FloatDistribution(0, 1) for i in free}
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        studies = [
            optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
            for _ in range(groups)
        ]
        repeats = max(1, round(self.lists * len(data.subjects) / len(data)))

        def curves(data: RecallData) -> Grids:
            grids = curve_grids(data, data.presented.shape[1])
            pooled = {name: mean_of_known(grid, axis=0)[None] for name, grid in grids.items()}
            return pooled if groups == 1 else grids

        observed = curves(data)
        tried, losses = (
            np.zeros((self.steps, groups, len(space.low))),
            np.empty((self.steps, groups)),
        )
        for step, z in enumerate(tried):
            trials = [study.ask(unit_range) for study in studies]  # type: ignore[arg-type]
            z[:, free] = [[trial.params[str(i)] for i in free] for trial in trials]
            z[:] = space.at_fraction(z)
            values = np.broadcast_to(space.values(z)[0], (len(data.subjects), len(space.low)))
            simulated = simulate_values(problem.engine.model, data, values, repeats, seed)
            losses[step] = scaled_error(observed, curves(simulated))
            for study, trial, loss in zip(studies, trials, losses[step], strict=True):
                study.tell(trial, loss)
            progress((step + 1) / self.steps)
        best, earlier = (
            losses.min(axis=0),
            losses[: self.steps * 4 // 5].min(axis=0, initial=np.inf),
        )
        z = tried[losses.argmin(axis=0), np.arange(groups)]
        return Solution(z, earlier - best <= RESTING_GAIN * best, {"curve_loss": best})
