"""A fit in words."""

import html
from collections.abc import Iterable
from itertools import groupby
from typing import TYPE_CHECKING

import pandas as pd

from reinstate.data.dataset import counted
from reinstate.errors import abridge
from reinstate.fitting.hierarchy.inference import LEAST_ESS, MOST_R_HAT

if TYPE_CHECKING:
    from reinstate.fitting.result import Fit

# In nats.
NOTABLY_BETTER = 0.1
# A parameter is called unidentified if it is so for this share of the subjects.
MANY = 0.25
SEARCHES = {
    "multistart": "Values were found by maximum likelihood, with BFGS from {starts} starts.",
    "de": "Values were found by maximum likelihood, with differential evolution ({population} "
    "members a parameter, at most {steps} generations).",
    "curves": "Values were found by matching simulated serial position, first-recall and lag-CRP "
    "curves, with {steps} steps of Bayesian optimisation.",
    "hierarchical": "Subjects' values were modelled as normal in log odds within their bounds, and "
    "the posterior was sampled by NUTS ({chains} chains of {draws} draws, thinned by {thin}, "
    "after {warmup} steps of warm-up). Intervals are central 95% credible intervals.",
    "adam": "It was trained by Adam (learning rate {learning_rate:g}, batches of {batch} lists), "
    "and stopped early on {validation:.0%} of each subject's lists.",
    "adapt": "It had been trained on other subjects, and only these subjects' vectors were fitted.",
}
EXCLUDED = {"first-recall": "each list's first event", "termination": "each list's stop"}


def cautions(fit: "Fit") -> list[str]:
    """The gravest first."""
    diagnostics, failed = fit.diagnostics, fit.outcome.get("failed", {})

    def subjects(which: pd.Series) -> str:
        return abridge(diagnostics.loc[which, "subject"], 20)

    lines = [
        f"The fit of subject {who} failed, and is left out. {why}" for who, why in failed.items()
    ]
    for subject, reason in fit.run.get("blank", {}).items():
        lines.append(f"Subject {subject} {reason}, so their memory parameters are left blank.")
    if fit.population is not None:
        lines += _of_sampling(fit.population, fit.outcome)
    remedy = "Allow it more steps" if fit.population is None else "Take more draws"
    unsettled = subjects(~diagnostics["converged"])
    if "reference" in fit.outcome:
        lines.append(f"Group contrasts are differences from {fit.outcome['reference']}.")
    bettered = subjects(diagnostics.get("better_by", 0 * diagnostics["lists"]) > NOTABLY_BETTER)
    shares = fit.unidentified().mean()
    vague = ", ".join(f"{name} ({share:.0%})" for name, share in shares[shares >= MANY].items())
    applying = {
        f"The fit had not converged for subject {unsettled}. {remedy}, or try another "
        "seed.": unsettled,
        f"Profiling found a better optimum for subject {bettered}, and the intervals are around "
        "that. Fit again with more starts.": bettered,
        f"For many subjects the data do not identify {vague}: their intervals cover over half of "
        "the scale. Do not interpret these values. Fix some of them, or pool subjects.": vague,
        "Stops were not scored, so the stop parameters say nothing of when people stop, and "
        "simulated recall goes on too long.": "termination" in fit.run["masks"],
    }
    return lines + [line for line, applies in applying.items() if applies] + fit.model.notes


def _of_sampling(population: pd.DataFrame, outcome: dict) -> list[str]:
    def named(which: pd.Series) -> str:
        return abridge((population["parameter"] + " (" + population["term"] + ")")[which], 12)

    apart, thin = named(~(population["r_hat"] < MOST_R_HAT)), named(population["ess"] < LEAST_ESS)
    applying = {
        f"NOT CONVERGED: R-hat is {MOST_R_HAT} or more for {apart}. Do not report these before "
        "taking more draws.": apart,
        f"DIVERGENCES: {outcome['divergences']:,} of {outcome['draws']:,} draws diverged, so part "
        "of the posterior may have been missed. Raise target_accept.": outcome["divergences"],
        f"The effective sample size is under {LEAST_ESS} for {thin}. Take more draws.": thin,
    }
    return [line for line, applies in applying.items() if applies]


def methods(fit: "Fit") -> str:
    """Plain text."""
    model, run, outcome = fit.model, fit.run, fit.outcome
    options = ", ".join(
        f"{k} = {v}" for k, v in run["model"]["options"].items() if k != "covariates" and v != ""
    )
    free = [f"{p.name} ({p.bounds[0]:g} to {p.bounds[1]:g})" for p in model.parameters if p.free]
    fixed = [f"{p.name} = {p.bounds[0]:g}" for p in model.parameters if not p.free]
    excluded = " and ".join(
        EXCLUDED.get(name, f"events by the mask {name}") for name in run["masks"]
    )
    removed = " and ".join(counted(count, kind[:-1]) for kind, count in outcome["removed"].items())
    versions = ", ".join(f"{name} {version}" for name, version in outcome["versions"].items())
    sentences = [
        f"We fitted the model {model.name} ({options}) to {outcome['summary']}, "
        f"{'for each subject separately' if fit.separately else 'jointly'}.",
        f"Its free parameters, with their bounds, were {', '.join(free)}." * bool(free),
        f"We fixed {', '.join(fixed)}." * bool(fixed),
        f"The likelihood of a list was that of its {'set' if run['unordered'] else 'sequence'} of "
        f"recalls and its stop, after {removed} had been removed.",
        f"We excluded {excluded}." if excluded else "No other event was excluded.",
        f"Each probability had {run['lb']:g} added to it." * bool(run["lb"]),
        SEARCHES[run["method"]["name"]].format_map(run["method"]),
        f"Population means depended on {run['method'].get('groups')}."
        * bool(run["method"].get("groups")),
        "Intervals are 95% profile-likelihood intervals." * (fit.profiles is not None),
    ]
    for parameter, covariates in groupby(model.formula_covariates, lambda each: each.parameter):
        references = " and ".join(each.reference for each in covariates)
        sentences.append(f"The value of {parameter} is that at {references}.")
    if "reference" in outcome:
        sentences.append(f"The reference for means and contrasts was {outcome['reference']}.")
    if "blank" in run:
        sentences.append(
            f"We left out {counted(len(run['blank']), 'subject')} whose lists could not identify "
            "their values."
        )
    if fit.population is not None:
        sentences.append(
            f"For the population, R-hat was at most {fit.population['r_hat'].max():.3f} "
            f"and the effective sample size at least {fit.population['ess'].min():.0f}, with "
            f"{counted(outcome['divergences'], 'divergent draw')}."
        )
    if failed := outcome.get("failed"):
        sentences.append(
            f"The fits of {counted(len(failed), 'subject')} failed, and were left out."
        )
    return " ".join(
        [*filter(None, sentences), f"The seed was {run['seed']}, and we used {versions}."]
    )


def as_html(lines: Iterable[str], table: pd.DataFrame) -> str:
    """Some lines and a table, for a notebook."""
    paragraphs = "".join(f"<p>{html.escape(line)}</p>" for line in lines)
    return paragraphs + table.to_html(
        index=False, max_rows=30, na_rep="", float_format="{:.4g}".format
    )
