"""The hierarchical method of `fit`."""

from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np
import pandas as pd

from reinstate.data.dataset import counted
from reinstate.data.run_file import Record
from reinstate.errors import ModelError, abridge, require_at_least, require_between
from reinstate.estimation import Estimates, Method, Task
from reinstate.fitting.hierarchy import inference
from reinstate.fitting.search.multistart import MultiStart
from reinstate.likelihood.objective import make_engine
from reinstate.likelihood.scoring import score_lists
from reinstate.models.runtime import precision
from reinstate.runs.identity import digest
from reinstate.runs.jobs import Runner
from reinstate.runs.journal import Journal, Piece
from reinstate.runs.progress import Progress, part_of


@dataclass(frozen=True, kw_only=True)
class Hierarchical(Method):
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
    SUMMARY: ClassVar[str] = "hierarchical Bayes"
    DESCRIPTION: ClassVar[str] = (
        "Subjects' values were modelled as normal in log odds within their bounds, and the "
        "posterior was sampled by NUTS ({chains} chains of {draws} draws, thinned by {thin}, "
        "after {warmup} steps of warm-up). Intervals are central 95% credible intervals."
    )
    GIVES_INTERVALS: ClassVar[bool] = True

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

    def check(self, task: Task) -> None:
        if task.pooled:
            raise ModelError("A hierarchical fit has values for each subject. Drop pooled.")

    @classmethod
    def in_words(cls, settings: Record, outcome: Record, population: pd.DataFrame | None) -> str:
        assert population is not None
        sentences = [super().in_words(settings, outcome, population)]
        if settings["groups"]:
            sentences.append(f"Population means depended on {settings['groups']}.")
        if "reference" in outcome:
            sentences.append(f"The reference for means and contrasts was {outcome['reference']}.")
        sentences.append(
            f"For the population, R-hat was at most {population['r_hat'].max():.3f} and the "
            f"effective sample size at least {population['ess'].min():.0f}, with "
            f"{counted(outcome['divergences'], 'divergent draw')}."
        )
        return " ".join(sentences)

    @classmethod
    def cautions(cls, outcome: Record, population: pd.DataFrame | None) -> list[str]:
        assert population is not None
        names, lines = population["parameter"] + " (" + population["term"] + ")", []
        # An R-hat that could not be computed counts as high.
        high_r_hat = names[~(population["r_hat"] < inference.MOST_R_HAT)]
        if len(high_r_hat):
            lines.append(
                f"NOT CONVERGED: R-hat is {inference.MOST_R_HAT} or more for "
                f"{abridge(high_r_hat, 12)}. Do not report these before taking more draws."
            )
        if outcome["divergences"]:
            lines.append(
                f"DIVERGENCES: {outcome['divergences']:,} of {outcome['draws']:,} draws diverged, "
                "so part of the posterior may have been missed. Raise target_accept."
            )
        low_ess = names[population["ess"] < inference.LEAST_ESS]
        if len(low_ess):
            lines.append(
                f"The effective sample size is under {inference.LEAST_ESS} for "
                f"{abridge(low_ess, 12)}. Take more draws."
            )
        if "reference" in outcome:
            lines.append(f"Group contrasts are differences from {outcome['reference']}.")
        return lines

    def identity(self, task: Task) -> Record:
        """What tells one assignment to groups from another."""
        from reinstate.fitting.hierarchy.population import subject_design

        return {"groups": digest(subject_design(self.groups, task.data).matrix)}

    def estimate(self, task: Task, runner: Runner) -> Estimates:
        """Each subject's posterior mean in log odds, as values, with 95% credible intervals."""
        # Imported here so that other methods do not wait for SciPy and ArviZ.
        from reinstate.fitting.hierarchy import posterior
        from reinstate.fitting.hierarchy.population import Population, subject_design

        inference.arviz()
        model, data, events, engine = task.model, task.data, task.events, task.engine
        terms, design, reference = subject_design(self.groups, data)
        job = partial(self._draws, task, design, runner.inner("chains"))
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

    def _draws(self, task: Task, design: np.ndarray, journal: Journal, progress: Progress) -> Piece:
        from reinstate.fitting.hierarchy.guide import Guide, approximate
        from reinstate.fitting.hierarchy.population import Population
        from reinstate.fitting.hierarchy.sampler import sample

        model, data, events, engine, seed = (
            task.model,
            task.data,
            task.events,
            task.engine,
            task.seed,
        )
        population = Population(
            make_engine(model, data, events, data.subject_index, engine), design
        )
        if (saved := journal.get("guide")) is None:
            pooled = MultiStart().estimate(replace(task, pooled=True, intervals=False), Runner())
            start = population.to_x(pooled.table[model.parameter_names].to_numpy()[0], 1e-6)
            mean, reach = population.prior_mean[0], 2 * population.prior_sd[0]
            saved = approximate(population, start.clip(mean - reach, mean + reach), seed)._asdict()
            journal.put("guide", saved)
        with precision(False):
            return sample(
                population, Guide(**saved), self, seed, journal, part_of(progress, 0.03, 1)
            )
