"""NumPyro's No-U-Turn sampler, on the fast likelihood."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from reinstate.fitting.hierarchy.guide import Guide
from reinstate.fitting.hierarchy.population import SPREAD_SHAPE, Population
from reinstate.fitting.journal import Journal, Piece, as_piece, from_piece
from reinstate.fitting.problem import Progress

FIRST_STEP = 0.1
# Chains start this many of the approximation's standard deviations apart, so that R-hat has
# something to find.
DISPERSION = 1.5
SAVE_EVERY = 20
# The stop rule's ceiling is a wall in the likelihood. Subjects' stop parameters move at this pace
# beside the others, which would otherwise be held to their short steps.
STOPPING_PACE = 0.22


def sample(
    population: Population,
    guide: Guide,
    settings: Any,
    seed: int,
    journal: Journal,
    progress: Progress,
) -> Piece:
    """Arrays of (chains, draws, ...): `coefficients`, `spread`, `x` and the sampler's statistics.

    Chains advance together, and so fill the lanes of the kernel.
    """
    from numpyro.distributions import Gamma, Normal
    from numpyro.infer import NUTS

    nll = _differentiable(population, guide)

    def place(position: dict[str, Array]) -> tuple[dict[str, Array], Array]:
        """The model's variables, and the log of their prior times the Jacobian."""
        coefficients, log_spread = population.split(
            guide.centre + guide.axes @ position["population"]
        )
        means, spread = population.design @ coefficients - guide.origin, jnp.exp(log_spread)
        x, log_scale = _normal_draw(
            guide.curvature.T + jnp.diag(spread**-2)[:, :, None],
            (guide.pull + means / spread**2).T,
            position["subjects"].T,
        )
        priors = (
            Normal(population.prior_mean, population.prior_sd).log_prob(coefficients),
            Gamma(SPREAD_SHAPE, SPREAD_SHAPE / population.spread_mean).log_prob(spread)
            + log_spread,
            Normal(means, spread).log_prob(x.T),
        )
        variables = {"coefficients": coefficients, "spread": spread, "x": x.T + guide.origin}
        return variables, log_scale + sum(each.sum() for each in priors)

    def potential(position: dict[str, Array]) -> Array:
        variables, log_density = place(position)
        return nll(variables["x"]) - log_density

    stopping = np.array([each.stopping for each in population.engine.model.parameters])
    pace = np.where(stopping[population.free], STOPPING_PACE, 1).astype(np.float32)
    kernel = NUTS(
        inverse_mass_matrix=np.append(
            np.ones_like(guide.centre, np.float32), np.tile(pace**2, len(guide.pull))
        ),
        potential_fn=potential,
        step_size=FIRST_STEP,
        adapt_step_size=False,
        adapt_mass_matrix=False,
        max_tree_depth=settings.depth,
    )
    random = np.random.default_rng([seed, 1])
    start = {
        "population": DISPERSION
        * random.standard_normal((settings.chains, len(guide.centre)), np.float32),
        "subjects": random.standard_normal((settings.chains, *guide.pull.shape), np.float32) / 2,
    }
    keys = jax.random.split(jax.random.PRNGKey(seed), settings.chains)
    state = kernel.init(keys, settings.warmup, start, (), {})

    @jax.jit
    def step(state: Any) -> tuple[Any, dict[str, Array]]:
        state = kernel.sample(state, (), {})
        # One step size, tuned on all chains, settles in far fewer steps than one for each.
        gain = (state.i <= settings.warmup) / jnp.sqrt(state.i + 1.0)
        size = state.adapt_state.step_size * jnp.exp(
            gain * (state.accept_prob.mean() - settings.target_accept)
        )
        state = state._replace(adapt_state=state.adapt_state._replace(step_size=size))
        statistics = {
            "diverging": state.diverging,
            "energy": state.energy,
            "n_steps": state.num_steps,
            "acceptance_rate": state.accept_prob,
            "step_size": state.adapt_state.step_size,
        }
        return state, jax.vmap(place)(state.z)[0] | statistics

    total, blocks = settings.warmup + settings.draws * settings.thin, []
    for done in range(0, total, SAVE_EVERY):
        if (block := journal.get(f"from-{done}")) is None:
            draws = []
            for _ in range(min(SAVE_EVERY, total - done)):
                state, draw = step(state)
                draws.append(draw)
                progress((done + len(draws)) / total)
            block = {name: np.stack([each[name] for each in draws], axis=1) for name in draw}
            journal.put(f"from-{done}", block := block | as_piece(state))
        state = from_piece(block, state)
        blocks.append({name: values for name, values in block.items() if not name.isdecimal()})
    every = {
        name: np.concatenate([each[name] for each in blocks], axis=1)[:, settings.warmup :]
        for name in blocks[0]
    }
    # A divergence counts even if its draw is thinned away.
    diverging = every["diverging"].reshape(settings.chains, settings.draws, -1).max(axis=2)
    return {name: values[:, :: settings.thin] for name, values in every.items()} | {
        "diverging": diverging
    }


def _normal_draw(precision: Array, pull: Array, noise: Array) -> tuple[Array, Array]:
    """The draw that standard noise gives from N(P⁻¹·pull, P⁻¹), and its log Jacobian.

    Subjects are on the last axis. This is Cholesky's elimination, since JAX's batched one can
    deadlock on a machine with few cores.
    """
    if not len(pull):
        return pull, jnp.zeros(())
    pivot, ratios = precision[0, 0], precision[1:, 0] / precision[0, 0]
    rest, log_scale = _normal_draw(
        precision[1:, 1:] - ratios[:, None] * precision[0, 1:],
        pull[1:] - ratios * pull[0],
        noise[1:],
    )
    first = pull[0] / pivot + noise[0] / jnp.sqrt(pivot) - (ratios * rest).sum(axis=0)
    return jnp.vstack([first, rest]), log_scale - jnp.log(pivot).sum() / 2


def _differentiable(population: Population, guide: Guide) -> Callable[[Array], Array]:
    """The total NLL as JAX can use it, less a constant that would leave float32 too few digits."""
    constant = population.nll(np.broadcast_to(guide.origin, guide.pull.shape))[0]

    def on_host(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        nll, gradient = population.nll(np.asarray(x))
        return (nll - constant).sum(axis=-1).clip(max=1e30).astype(np.float32), gradient.clip(
            -1e30, 1e30
        ).astype(np.float32)

    def with_gradient(x: Array) -> tuple[Array, Array]:
        shapes = jax.ShapeDtypeStruct((), jnp.float32), jax.ShapeDtypeStruct(x.shape, jnp.float32)
        return jax.pure_callback(on_host, shapes, x, vmap_method="expand_dims")

    nll = jax.custom_vjp(lambda x: with_gradient(x)[0])
    nll.defvjp(with_gradient, lambda gradient, weight: (weight * gradient,))
    return nll
