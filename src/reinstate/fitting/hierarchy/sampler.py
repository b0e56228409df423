"""Sampling the hierarchical posterior, in the coordinates that the guide gives."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.stats import gamma, norm

from reinstate.fitting.hierarchy.guide import Guide
from reinstate.fitting.hierarchy.nuts import Point, Statistics, step_chains
from reinstate.fitting.hierarchy.population import SPREAD_SHAPE, Population
from reinstate.likelihood.engine import Engine
from reinstate.runs.journal import Journal, Piece
from reinstate.runs.progress import Progress

FIRST_STEP = 0.1
# Chains start this many of the approximation's standard deviations apart, so that R-hat has
# something to find.
DISPERSION = 1.5
SAVE_EVERY = 20
# The stop rule's ceiling is a wall in the likelihood. Subjects' stop parameters move at this pace
# beside the others, which would otherwise be held to their short steps.
STOPPING_PACE = 0.22
# Stands for an infinite NLL, so that a chain which starts at impossible values can leave them.
IMPOSSIBLE_NLL = 1e30


def sample(
    posterior: "Posterior",
    settings: Any,
    seed: int,
    journal: Journal,
    progress: Progress,
) -> Piece:
    """Arrays of (chains, draws, ...): `coefficients`, `spread`, `x` and the sampler's statistics.

    Chains advance together, and so fill the lanes of the kernel.
    """
    positions = posterior.starts(np.random.default_rng([seed, 1]))
    step_size = FIRST_STEP
    total = settings.warmup + settings.draws * settings.thin
    blocks = []
    for first in range(0, total, SAVE_EVERY):
        block = journal.get(f"steps-{first}")
        if block is None:
            points = posterior.points(positions)
            draws = []
            for step in range(first, min(first + SAVE_EVERY, total)):
                # Each step has its own seed, so that a resumed run gives the same draws.
                random = np.random.default_rng([seed, 2, step])
                points, statistics = step_chains(
                    posterior.points, points, step_size, settings.depth, random
                )
                positions = np.array([point.position for point in points])
                draws.append(posterior.variables(positions) | _columns(statistics))
                if step < settings.warmup:
                    # One step size, tuned on all chains, settles sooner than one for each.
                    excess = draws[-1]["acceptance_rate"].mean() - settings.target_accept
                    step_size *= np.exp(excess / np.sqrt(step + 2))
                progress((step + 1) / total)
            block = _stack_steps(draws)
            block |= {"next_positions": positions, "next_step_size": np.array(step_size)}
            journal.put(f"steps-{first}", block)
        positions = block.pop("next_positions")
        step_size = float(block.pop("next_step_size"))
        blocks.append(block)
    return _kept_draws(blocks, settings)


def _columns(statistics: list[Statistics]) -> Piece:
    """Each statistic as an array over the chains."""
    columns = {}
    for name in Statistics._fields:
        columns[name] = np.array([getattr(chain, name) for chain in statistics])
    return columns


def _stack_steps(steps: list[Piece]) -> Piece:
    """Arrays of (chains, steps, ...), from each step's arrays of (chains, ...)."""
    block = {}
    for name in steps[0]:
        block[name] = np.stack([step[name] for step in steps], axis=1)
    return block


def _kept_draws(blocks: list[Piece], settings: Any) -> Piece:
    """The blocks' steps in one piece, without the warm-up and thinned."""
    kept: Piece = {}
    for name in blocks[0]:
        steps = np.concatenate([block[name] for block in blocks], axis=1)[:, settings.warmup :]
        if name == "diverging":
            # A divergence counts even if its draw is thinned away.
            kept[name] = steps.reshape(settings.chains, settings.draws, -1).max(axis=2)
        else:
            kept[name] = steps[:, :: settings.thin]
    return kept


class Posterior:
    """The posterior as a function of the sampler's position.

    A position is a vector: the population's coordinates, then each subject's. The priors are in
    JAX and the likelihood is the engine's, and Python calls them in turn.
    """

    def __init__(self, population: Population, engine: Engine, guide: Guide, chains: int) -> None:
        self.population = population
        self.engine = engine
        self.guide = guide
        self.chains = chains
        stopping = np.array([parameter.stopping for parameter in population.model.parameters])
        self.pace = np.where(stopping[population.free], STOPPING_PACE, 1)
        self._transform_chains = jax.jit(jax.vmap(self._transform))
        self._gradients = jax.jit(jax.vmap(jax.grad(self._linear_potential)))

    def starts(self, random: np.random.Generator) -> np.ndarray:
        """(chains, dimensions) positions to start from."""
        of_population = DISPERSION * random.standard_normal((self.chains, len(self.guide.centre)))
        noise = random.standard_normal((self.chains, *self.guide.pull.shape)) / 2
        return np.hstack([of_population, (noise / self.pace).reshape(self.chains, -1)])

    def variables(self, positions: np.ndarray) -> Piece:
        """`coefficients`, `spread` and `x` at each chain's position."""
        variables, _ = self._transform_chains(positions.astype(np.float32))
        return {name: np.asarray(values) for name, values in variables.items()}

    def points(self, positions: np.ndarray) -> list[Point]:
        """The potential and its gradient at the positions of some of the chains."""
        count = len(positions)
        # JAX is always given a row for every chain, so that it compiles once.
        padded = np.zeros((self.chains, positions.shape[1]), np.float32)
        padded[:count] = positions
        variables, log_prior = self._transform_chains(padded)
        x = np.asarray(variables["x"])

        nll, d_x = self.population.nll(self.engine, x[:count])
        potentials = nll.sum(axis=1).clip(max=IMPOSSIBLE_NLL) - np.asarray(log_prior)[:count]
        padded_d_x = np.zeros_like(x)
        padded_d_x[:count] = d_x
        gradients = np.asarray(self._gradients(padded, padded_d_x))[:count]
        return list(map(Point, positions, potentials, gradients.astype(float)))

    def _linear_potential(self, position: Array, d_x: Array) -> Array:
        """The potential with the NLL replaced by its tangent, which has the same gradient.

        Transforming the position again is faster than keeping JAX's many intermediate arrays.
        """
        variables, log_prior = self._transform(position)
        return (d_x * variables["x"]).sum() - log_prior

    def _transform(self, position: Array) -> tuple[dict[str, Array], Array]:
        """The model's variables, and the log of their prior times the Jacobian."""
        population, guide = self.population, self.guide
        of_population, of_subjects = jnp.split(position, [len(guide.centre)])
        coefficients, log_spread = population.split(guide.centre + guide.axes @ of_population)
        means = population.design @ coefficients - guide.origin
        spread = jnp.exp(log_spread)
        offsets, log_scale = _normal_draw(
            precision=guide.curvature.T + jnp.diag(spread**-2)[:, :, None],
            pull=(guide.pull + means / spread**2).T,
            noise=(of_subjects.reshape(guide.pull.shape) * self.pace).T,
        )
        log_prior = (
            norm.logpdf(coefficients, population.prior_mean, population.prior_sd).sum()
            + gamma.logpdf(spread, SPREAD_SHAPE, scale=population.spread_mean / SPREAD_SHAPE).sum()
            + norm.logpdf(offsets.T, means, spread).sum()
        )
        log_jacobian = log_spread.sum() + log_scale
        variables = {"coefficients": coefficients, "spread": spread, "x": offsets.T + guide.origin}
        return variables, log_prior + log_jacobian


def _normal_draw(precision: Array, pull: Array, noise: Array) -> tuple[Array, Array]:
    """The draw that standard noise gives from N(P⁻¹·b, P⁻¹), and its log Jacobian.

    P is `precision` and b is `pull`, with subjects on the last axis. Cholesky's elimination is
    written out, since JAX's batched one can deadlock on a machine with few cores.
    """
    if not len(pull):
        return pull, jnp.zeros(())
    pivot = precision[0, 0]
    ratios = precision[1:, 0] / precision[0, 0]
    rest, log_scale = _normal_draw(
        precision[1:, 1:] - ratios[:, None] * precision[0, 1:],
        pull[1:] - ratios * pull[0],
        noise[1:],
    )
    first = pull[0] / pivot + noise[0] / jnp.sqrt(pivot) - (ratios * rest).sum(axis=0)
    return jnp.vstack([first, rest]), log_scale - jnp.log(pivot).sum() / 2
