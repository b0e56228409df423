"""A fit in words."""

from itertools import groupby
from typing import Protocol

import pandas as pd

from reinstate.data.dataset import counted
from reinstate.data.run_file import Record
from reinstate.errors import abridge
from reinstate.estimation import Method
from reinstate.models import Model

# In nats.
NOTABLY_BETTER = 0.1
# A parameter is called unidentified if it is so for this share of the subjects.
MANY = 0.25
EXCLUDED = {"first-recall": "each list's first event", "termination": "each list's stop"}


class Described(Protocol):
    """The attributes of a `Fit` that are put into words. `Fit` says what each one is."""

    @property
    def model(self) -> Model: ...
    @property
    def method(self) -> type[Method]: ...
    @property
    def run(self) -> Record: ...
    @property
    def outcome(self) -> Record: ...
    @property
    def diagnostics(self) -> pd.DataFrame: ...
    @property
    def population(self) -> pd.DataFrame | None: ...
    @property
    def separately(self) -> bool: ...
    @property
    def has_likelihood(self) -> bool: ...
    def unidentified(self) -> pd.DataFrame: ...


def cautions(fit: Described) -> list[str]:
    """Warnings about a fit, most serious first."""
    diagnostics, lines = fit.diagnostics, []
    for subject, error in fit.outcome.get("failed", {}).items():
        lines.append(f"The fit of subject {subject} failed, and is left out. {error}")
    for subject, reason in fit.run.get("blank", {}).items():
        lines.append(f"Subject {subject} {reason}, so their memory parameters are left blank.")
    if "missing_history" in fit.outcome:
        lines.append(fit.outcome["missing_history"])
    lines += fit.method.cautions(fit.outcome, fit.population)

    if not diagnostics["converged"].all():
        subjects = abridge(diagnostics.loc[~diagnostics["converged"], "subject"], 20)
        remedy = "Take more draws" if "draws" in fit.outcome else "Allow it more steps"
        lines.append(
            f"The fit had not converged for subject {subjects}. {remedy}, or try another seed."
        )
    if "better_by" in diagnostics:
        improved = diagnostics.loc[diagnostics["better_by"] > NOTABLY_BETTER, "subject"]
        if len(improved):
            lines.append(
                f"Profiling found a better optimum for subject {abridge(improved, 20)}, and the "
                "intervals are around that. Fit again with more starts."
            )
    shares = fit.unidentified().mean()
    if (shares >= MANY).any():
        names = ", ".join(f"{name} ({share:.0%})" for name, share in shares[shares >= MANY].items())
        lines.append(
            f"For many subjects the data do not identify {names}: their intervals cover over half "
            "of the scale. Do not interpret these values. Fix some of them, or pool subjects."
        )
    if "termination" in fit.run["masks"]:
        lines.append(
            "Stops were not scored, so the stop parameters say nothing of when people stop, and "
            "simulated recall goes on too long."
        )
    return lines + fit.model.notes


def methods(fit: Described) -> str:
    """A methods paragraph: the model, the likelihood, the method, and who was left out."""
    run, outcome = fit.run, fit.outcome
    sentences = _of_model(fit)
    if fit.has_likelihood:
        sentences += _of_likelihood(fit.model, run, outcome)
    sentences.append(fit.method.in_words(run["method"], outcome, fit.population))
    if run.get("intervals"):
        sentences.append("Intervals are 95% profile-likelihood intervals.")
    if "blank" in run:
        subjects = counted(len(run["blank"]), "subject")
        sentences.append(f"We left out {subjects} whose lists could not identify their values.")
    if "failed" in outcome:
        subjects = counted(len(outcome["failed"]), "subject")
        sentences.append(f"The fits of {subjects} failed, and were left out.")
    versions = ", ".join(f"{name} {version}" for name, version in outcome["versions"].items())
    sentences.append(f"The seed was {run['seed']}, and we used {versions}.")
    return " ".join(sentences)


def _of_model(fit: Described) -> list[str]:
    """Sentences on the model, its options and its parameters."""
    model, options = fit.model, []
    for name, value in fit.run["model"]["options"].items():
        # With errors, repeats are always scored.
        has_no_effect = name == "allow_repeated_recalls" and model.predicted.errors
        if value != "" and not isinstance(value, list) and not has_no_effect:
            options.append(f"{name} = {value}")
    how = "for each subject separately" if fit.separately else "jointly"
    sentences = [
        f"We fitted the model {model.name} ({', '.join(options)}) to {fit.outcome['summary']}, "
        f"{how}."
    ]
    free = [f"{p.name} ({p.bounds[0]:g} to {p.bounds[1]:g})" for p in model.parameters if p.free]
    if free:
        sentences.append(f"Its free parameters, with their bounds, were {', '.join(free)}.")
    fixed = [f"{p.name} = {p.bounds[0]:g}" for p in model.parameters if not p.free]
    if fixed:
        sentences.append(f"We fixed {', '.join(fixed)}.")
    for parameter, covariates in groupby(model.formula_covariates, lambda each: each.parameter):
        references = " and ".join(each.reference for each in covariates)
        sentences.append(f"The value of {parameter} is that at {references}.")
    return sentences


def _of_likelihood(model: Model, run: Record, outcome: Record) -> list[str]:
    """Sentences on the events that were scored."""
    predicted = model.predicted
    if predicted.errors:
        sentences = [
            "The likelihood of a list was that of its sequence of responses, repeats and "
            "intrusions included, and its stop. A response was a word from a pool of "
            f"{counted(len(predicted.pool), 'word')}, or one outcome for all other words."
        ]
    else:
        repeats = counted(outcome["removed"]["repeats"], "repeat")
        intrusions = counted(outcome["removed"]["intrusions"], "intrusion")
        form = "set" if run["unordered"] else "sequence"
        sentence = f"The likelihood of a list was that of its {form} of recalls and its stop"
        if any(outcome["removed"].values()):
            sentence += f", after {repeats} and {intrusions} had been removed"
        sentences = [f"{sentence}."]
    if predicted.times:
        previous = "response" if predicted.errors else "recall that had not been removed"
        sentences.append(
            f"It included the density, per second, of each one's time since the last {previous}, "
            "or since recall began."
        )
    if predicted.deadline is not None:
        sentences.append(
            f"The probability that a response would miss the deadline of {predicted.deadline:g} s "
            "belonged to the stop."
        )
    if model.remembers:
        sentences.append(
            "Each list was predicted from the earlier lists of its session, including any that "
            "were not scored."
        )
    if run["masks"]:
        events = [EXCLUDED.get(name, f"events by the mask {name}") for name in run["masks"]]
        sentences.append(f"We excluded {' and '.join(events)}.")
    else:
        sentences.append("No other event was excluded.")
    if run["lb"]:
        sentences.append(f"Each probability had {run['lb']:g} added to it.")
    return sentences
