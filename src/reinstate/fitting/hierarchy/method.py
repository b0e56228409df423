"""The hierarchical method of `fit`."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np
import pandas as pd

from reinstate.data import RecallData
from reinstate.data.run_file import Record
from reinstate.errors import require_at_least, require_between
from reinstate.fitting.estimation import Estimator
from reinstate.fitting.hierarchy import inference
from reinstate.fitting.jobs import Runner
from reinstate.fitting.journal import Journal, Piece
from reinstate.fitting.multistart import MultiStart
from reinstate.fitting.problem import Estimates, Progress, part_of
from reinstate.fitting.record import digest
from reinstate.likelihood.events import Events
from reinstate.likelihood.objective import EngineName, make_engine
from reinstate.likelihood.scoring import score_lists
from reinstate.models import Model
from reinstate.models.runtime import precision


@dataclass(frozen=True, kw_only=True)
class Hierarchical:
    """Partial pooling: each subject's values are drawn from a population that is fitted too.

    Attributes:
        groups: columns that are the same throughout a subject, as in "age_group + C(site)". Each
            parameter's mean gets a contrast for each. Conditions are the model's `formulas`.
        chains: on the kernel, eight cost the same as one.
        warmup, draws: steps of each chain that tune the step size, and that are kept.
        thin: steps for each draw that is kept.
        target_accept: a higher one gives shorter steps, and fewer divergences.
        depth: a step takes at most 2^depth gradients.
    """

    NAME: ClassVar[str] = "hierarchical"

    groups: str | None = None
    chains: int = 8
    warmup: int = 50
    draws: int = 240
    thin: int = 3
    target_accept: float = 0.8
    depth: int = 5

    def __post_init__(self) -> None:
        require_at_least(2, chains=self.chains)
        require_at_least(1, warmup=self.warmup, thin=self.thin, depth=self.depth)
        require_at_least(max(4, self.chains), draws=self.draws)
        require_between(0, 1, exclusive=True, target_accept=self.target_accept)

    def describe(self, _model: Model, data: RecallData) -> Record:
        """What tells one assignment to groups from another."""
        from reinstate.fitting.hierarchy.population import subject_design

        return {"groups": digest(subject_design(self.groups, data).matrix)}

    def estimate(
        self,
        model: Model,
        data: RecallData,
        events: Events,
        engine: EngineName,
        seed: int,
        runner: Runner,
    ) -> Estimates:
        """Each subject's posterior mean in log odds, as values, with 95% credible intervals."""
        # Imported here so that other methods do not wait for SciPy and ArviZ.
        from reinstate.fitting.hierarchy import posterior
        from reinstate.fitting.hierarchy.population import Population, subject_design

        inference.arviz()
        terms, design, reference = subject_design(self.groups, data)
        job = partial(
            self._draws, model, data, events, engine, design, seed, runner.inner("chains")
        )
        (draws,) = runner.part("", 0, 0.9).pieces({"draws": job})
        population = Population(
            make_engine(model, data, events, data.subject_index, engine), design
        )
        values = population.values(draws["x"].astype(float))
        flat = values.reshape(-1, *values.shape[2:])
        by_list = np.stack(
            [score_lists(model, data, events, each)[1].astype(np.float32) for each in flat]
        )

        centre = population.values(draws["x"].mean(axis=(0, 1), dtype=float))
        table = pd.DataFrame(centre, columns=model.parameter_names)
        table.insert(
            0, "nll", np.bincount(data.subject_index, score_lists(model, data, events, centre)[1])
        )
        for name, (low, high) in zip(
            model.parameter_names,
            np.quantile(flat, [0.025, 0.975], axis=0).transpose(2, 0, 1),
            strict=True,
        ):
            table[f"{name}_low"], table[f"{name}_high"] = low, high
        r_hat, ess = inference.convergence(draws["x"])
        diagnostics = {
            "converged": r_hat.max(axis=1) < inference.MOST_R_HAT,
            "at_bound": "",
            "r_hat": r_hat.max(axis=1),
            "ess": ess.min(axis=1),
        }
        outcome: Record = {
            "divergences": int(draws["diverging"].sum()),
            "draws": draws["diverging"].size,
        }
        summary = posterior.population_table(population, terms, draws)
        if reference:
            outcome["reference"] = reference
            summary["reference"] = np.where(summary["term"] == posterior.SPREAD, "", reference)
        return Estimates(
            model,
            table,
            pd.DataFrame(diagnostics),
            population.engine.NAME,
            population=summary,
            netcdf=inference.to_bytes(
                posterior.inference_data(
                    population, terms, data, draws, by_list.reshape(*values.shape[:2], -1)
                )
            ),
            outcome=outcome,
        )

    def _draws(
        self,
        model: Model,
        data: RecallData,
        events: Events,
        engine: EngineName,
        design: np.ndarray,
        seed: int,
        journal: Journal,
        progress: Progress,
    ) -> Piece:
        from reinstate.fitting.hierarchy.guide import Guide, approximate
        from reinstate.fitting.hierarchy.population import Population
        from reinstate.fitting.hierarchy.sampler import sample

        population = Population(
            make_engine(model, data, events, data.subject_index, engine), design
        )
        if (saved := journal.get("guide")) is None:
            everyone = np.zeros(len(data), dtype=int)
            pooled = Estimator(model, MultiStart(), engine, False, seed).estimate(
                data, events, everyone, Runner()
            )
            start = population.to_x(pooled.table[model.parameter_names].to_numpy()[0], 1e-6)
            mean, reach = population.prior_mean[0], 2 * population.prior_sd[0]
            saved = approximate(population, start.clip(mean - reach, mean + reach), seed)._asdict()
            journal.put("guide", saved)
        with precision(False):
            return sample(
                population, Guide(**saved), self, seed, journal, part_of(progress, 0.03, 1)
            )
