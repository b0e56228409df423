"""The true values of a recovery study's simulated people, when the user gives none."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from reinstate.data import RecallData
from reinstate.evaluation.candidates import Candidate
from reinstate.fitting import EmpiricalBayes, Fit
from reinstate.fitting.hierarchy.design import MEAN
from reinstate.fitting.request import Request
from reinstate.models.values import bind_to_data
from reinstate.runs.jobs import Runner


class Truths(NamedTuple):
    """Each model's true values as (people, parameters), and the lists of the subjects behind them.

    Attributes:
        cautions: those of the fits that the values came from.
        from_population: whether they were drawn from a population, and are not subjects' own.
    """

    data: RecallData
    values: dict[str, np.ndarray]
    cautions: list[str]
    from_population: bool


def subject_of_each(people: int, data: RecallData) -> np.ndarray:
    """For each simulated person, the subject whose lists they take. They take them in turn."""
    return np.arange(people) % len(data.subjects)


def fitted_truths(
    chosen: Mapping[str, Candidate], data: RecallData, people: int, seed: int, runner: Runner
) -> Truths:
    """Values drawn from the population that empirical Bayes fits to the data.

    Separate fits spread far more than people do, and many lie at bounds. They are used only where
    no population can be fitted: for one subject, or a model that is fitted without gradients.
    """
    has_gradients = all(each.method.NEEDS_GRADIENT for each in chosen.values())
    from_population = has_gradients and len(data.subjects) > 1
    fitted = {}
    for done, (label, each) in enumerate(chosen.items()):
        part = runner.part(str(done), done / len(chosen), (done + 1) / len(chosen))
        method = EmpiricalBayes() if from_population else each.method
        request = Request(each.model, data, method, seed)
        fitted[label] = request.execute(part.journal, part.progress, part.scheduler)
    for fit in fitted.values():
        data = fit.lists_with_values(data)

    random = np.random.default_rng(seed)
    values = {}
    cautions = []
    for label, fit in fitted.items():
        if from_population:
            values[label] = _draw_people(fit, people, random)
        else:
            by_subject = bind_to_data(fit.model, data, fit.table).values
            values[label] = by_subject[subject_of_each(people, data)]
        cautions += [f"{label}: {line}" for line in fit.cautions()]
    return Truths(data, values, cautions, from_population)


def _draw_people(fit: Fit, people: int, random: np.random.Generator) -> np.ndarray:
    """(people, parameters) values, from the normal distributions of a fit's population."""
    # Imported here so that other studies do not wait for SciPy.
    from reinstate.fitting.hierarchy.population import Population
    from reinstate.fitting.hierarchy.tables import SPREAD

    assert fit.population is not None
    estimates = fit.population.set_index("term")["estimate"]
    mean = estimates.loc[[MEAN]].to_numpy()
    x = random.normal(mean, estimates.loc[[SPREAD]].to_numpy(), (people, len(mean)))
    return Population(fit.model, design=np.ones((people, 1))).values(x)
