"""A normal approximation to the posterior, which gives the sampler good coordinates.

CMR's parameters trade off along ridges, within subjects and in the population. In coordinates in
which this approximation is a standard normal, the sampler takes long steps. It is only a change of
variables: the draws are from the exact posterior, however poor the approximation.
"""

from typing import NamedTuple

import numpy as np

from reinstate.fitting.hierarchy.population import SPREAD_SHAPE, Population

ROUNDS, DRAWS = 240, 32
FIRST_SPREAD = 0.2
OUTLYING = 3


class Guide(NamedTuple):
    """Each subject's NLL as ½·xᵀ·curvature·x − pull·x, with x taken from `origin`.

    The coefficients and log σ, in one vector, are `centre + axes @ u` for a standard normal u.
    """

    origin: np.ndarray
    curvature: np.ndarray
    pull: np.ndarray
    centre: np.ndarray
    axes: np.ndarray


def approximate(population: Population, start: np.ndarray, seed: int) -> Guide:
    """Gaussian variational inference from one x for everyone, by regressing gradients on draws."""
    random, design = np.random.default_rng(seed), population.design
    subjects, size = len(design), len(start)
    coefficients = np.vstack([start, np.zeros((design.shape[1] - 1, size))])
    spread = population.spread_mean * FIRST_SPREAD
    curvature, pull = np.tile(np.diag(spread**-2), (subjects, 1, 1)), np.zeros((subjects, size))
    for done in range(ROUNDS):
        means = design @ coefficients - start
        mean, covariance = _conditional(curvature, pull, means, spread)
        slope, bend = _probe(population, start + mean, np.linalg.cholesky(covariance), random)
        # Long steps at first, to arrive, and short ones later, to average the noise away.
        rate = 0.3 if done < ROUNDS * 5 // 6 else 0.06
        gradient = (1 - rate) * (_times(curvature, mean) - pull) + rate * slope
        sizes, axes = np.linalg.eigh((1 - rate) * curvature + rate * bend)
        curvature = (axes * sizes.clip(0)[:, None]) @ axes.mT
        pull = _times(curvature, mean) - gradient
        coefficients, spread = _update(population, curvature, pull, start, coefficients, spread)

    centre = np.append(coefficients, np.log(spread))
    steps = 1e-4 * np.eye(len(centre))
    slopes = [
        _slope(population, curvature, pull, start, centre + step) for step in (*-steps, *steps)
    ]
    sizes, axes = np.linalg.eigh(np.subtract(*np.split(np.array(slopes), 2)) / 2e-4)
    return Guide(start, curvature, pull, centre, axes / np.sqrt(np.abs(sizes).clip(0.1)) @ axes.T)


def _probe(
    population: Population, x: np.ndarray, factor: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Each subject's mean gradient and Hessian over normal draws around x."""
    half = random.normal(size=(max(DRAWS // 2, x.shape[1] + 4), *x.shape))
    offsets = _times(factor, np.vstack([half, -half]))
    slopes = population.nll(x + offsets)[1]
    # Near the stop rule's ceiling one draw's gradient can dwarf all others.
    sizes = np.linalg.norm(_times(factor.mT, slopes), axis=-1, keepdims=True)
    slopes /= (sizes / (OUTLYING * np.median(sizes, axis=0) + 1e-9)).clip(1)
    moments, products = (np.einsum("ksi,ksj->sij", offsets, each) for each in (offsets, slopes))
    hessian = np.linalg.solve(moments, products)
    return slopes.mean(axis=0), (hessian + hessian.mT) / 2


def _times(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return (matrices @ vectors[..., None])[..., 0]


def _conditional(
    curvature: np.ndarray, pull: np.ndarray, means: np.ndarray, spread: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each subject's mean and covariance, given the population's."""
    covariance = np.linalg.inv(curvature + np.diag(spread**-2))
    return _times(covariance, pull + means / spread**2), covariance


def _update(
    population: Population,
    curvature: np.ndarray,
    pull: np.ndarray,
    origin: np.ndarray,
    coefficients: np.ndarray,
    spread: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """A bounded Newton step for the coefficients, and a step of EM for σ."""
    design, precision = population.design, spread**-2
    means = design @ coefficients - origin
    mean, covariance = _conditional(curvature, pull, means, spread)
    information = np.diag(precision) - precision[:, None] * covariance * precision
    hessian = np.einsum("sa,sb,sij->aibj", design, design, information).reshape(
        coefficients.size, -1
    )
    hessian += np.diag(population.prior_sd.ravel() ** -2)
    slope = _slope(population, curvature, pull, origin, np.append(coefficients, np.log(spread)))
    step = np.linalg.solve(hessian, slope[: coefficients.size]).reshape(coefficients.shape)
    step /= max(1, np.abs(design @ step).max() / 0.2)
    squares = ((mean - means) ** 2).sum(axis=0) + SPREAD_SHAPE * spread**2
    informed = (1 - np.einsum("sii->si", covariance) * precision).sum(axis=0)
    wanted = np.sqrt(squares / (informed + SPREAD_SHAPE * spread / population.spread_mean))
    return coefficients + step, wanted.clip(spread / 1.1, spread * 1.1)


def _slope(
    population: Population,
    curvature: np.ndarray,
    pull: np.ndarray,
    origin: np.ndarray,
    hyper: np.ndarray,
) -> np.ndarray:
    """Of the log posterior of the coefficients and log σ, with the subjects integrated out."""
    coefficients, log_spread = population.split(hyper)
    means, spread = population.design @ coefficients - origin, np.exp(log_spread)
    mean, covariance = _conditional(curvature, pull, means, spread)
    of_means = population.design.T @ (mean - means) / spread**2
    of_means -= (coefficients - population.prior_mean) / population.prior_sd**2
    of_spread = (((mean - means) ** 2 + np.einsum("sii->si", covariance)) / spread**2 - 1).sum(
        axis=0
    )
    return np.append(of_means, of_spread + SPREAD_SHAPE * (1 - spread / population.spread_mean))
