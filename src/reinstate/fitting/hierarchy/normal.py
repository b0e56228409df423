"""Estimates and intervals from the normal approximation to the posterior."""

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

from reinstate.fitting.hierarchy.guide import Guide, QuadraticNLL
from reinstate.fitting.hierarchy.population import Population
from reinstate.fitting.hierarchy.tables import Summary, where_zero

UPPER_QUANTILE = 0.975


def population_summary(population: Population, guide: Guide) -> Summary:
    """The population's estimates, each with the interval estimate ± t·(standard error).

    t has as many degrees of freedom as there are subjects less terms, since σ is estimated too.
    The interval of σ is found on log σ.
    """
    subjects, terms = population.design.shape
    degrees_of_freedom = max(1, subjects - terms)
    centre = guide.centre.reshape(terms + 1, -1)
    error = guide.standard_errors.reshape(centre.shape)
    margin = error * stdtrit(degrees_of_freedom, UPPER_QUANTILE)
    limits = np.array([centre, centre - margin, centre + margin])
    limits[:, -1] = np.exp(limits[:, -1])
    p_positive = stdtr(degrees_of_freedom, (centre - where_zero(population)) / error)
    no_sampler = np.full(centre.shape, np.nan)
    estimate, low, high = limits
    return Summary(estimate, low, high, p_positive, r_hat=no_sampler, ess=no_sampler)


def subject_limits(
    population: Population, guide: Guide
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each subject's posterior mean of x, and its lower and upper 95% limits.

    A subject's variance is their own given the population, plus what the population's uncertainty
    adds: the sum over the guide's axes of the squared change in their mean along each.
    """
    quadratic = QuadraticNLL(guide.origin, guide.curvature, guide.pull)

    def posterior(hyperparameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        coefficients, log_spread = population.split(hyperparameters)
        means = population.design @ coefficients - guide.origin
        return quadratic.posterior(means, np.exp(log_spread))

    x, covariance = posterior(guide.centre)
    variance = np.einsum("sii->si", covariance).copy()
    for axis in guide.axes.T:
        above, _ = posterior(guide.centre + axis)
        below, _ = posterior(guide.centre - axis)
        variance += ((above - below) / 2) ** 2
    margin = np.sqrt(variance) * ndtri(UPPER_QUANTILE)
    mean = guide.origin + x
    return mean, mean - margin, mean + margin
