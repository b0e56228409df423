"""What tracing shows of a user's own model: whether its code has changed, and has a likelihood."""

import hashlib
from collections.abc import Callable
from typing import Any, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from reinstate.data import RecallData
from reinstate.models.cmr import CMR
from reinstate.models.distributions import Distribution, Response
from reinstate.models.networks import NetworkModel
from reinstate.models.observed import Observed
from reinstate.models.protocol import Model, State, StudyList
from reinstate.models.runtime import precision
from reinstate.models.sharing import make_study_lists, take_rows
from reinstate.models.stepping import Follow, run_cell
from reinstate.models.weights import first_weights

# The last digest of each model on each shape of list, in this process.
_digests: dict[tuple[type, str, str], str] = {}


def code_digest(model: Model, data: RecallData) -> str:
    """A hash of the computation that JAX records when the model goes through a session.

    Unlike a hash of source files, it covers helpers and constants wherever they are defined, works
    in a notebook, and ignores comments.
    """
    digest = hashlib.sha256(repr(model.parameters).encode())
    if model.has_weights:
        network = cast(NetworkModel, model)
        with precision(False):
            model = network.with_weights(first_weights(network, network.roster(data)))
    study_lists = make_study_lists(model, data)
    for array in jax.tree.leaves(study_lists.features):
        digest.update(np.ascontiguousarray(array).tobytes())
    program_digest = hashlib.sha256(traced_program(model, study_lists).encode()).hexdigest()
    digest.update(program_digest.encode())

    # JAX would go on running what it compiled before a helper was redefined, as in a notebook.
    shapes = jax.tree.map(np.shape, take_rows(study_lists, 0))
    key = (type(model), repr(model), str(shapes))
    if _digests.get(key, program_digest) != program_digest:
        jax.clear_caches()
    _digests[key] = program_digest
    return digest.hexdigest()


def traced_program(model: Model, study_lists: StudyList) -> str:
    """The text of JAX's program for two lists of two events, which calls every protocol method."""
    if model.runs_on_kernel:
        return _traced_numbers(cast(CMR, model), take_rows(study_lists, 0))

    def score_and_sample(distribution: Distribution, response: Response, draw: Array) -> Any:
        log_prob = distribution.log_prob(response) if distribution.has_likelihood else None
        return log_prob, distribution.from_uniform(draw)

    with precision(True):
        return _trace(model, study_lists, score_and_sample).lower().as_text()


def has_likelihood(model: Model, data: RecallData) -> bool:
    """Whether the model's distributions define `log_prob`. If not, it can only sample."""
    if model.runs_on_kernel or model.has_weights:
        return True
    answers = []

    def note_answer(distribution: Distribution, _response: Response, _draw: Array) -> None:
        answers.append(distribution.has_likelihood)

    with precision(True):
        _trace(model, make_study_lists(model, data), note_answer)
    return all(answers)


def _trace(
    model: Model, study_lists: StudyList, at_event: Callable[[Distribution, Response, Array], Any]
) -> jax.stages.Traced:
    """JAX's record of two lists of two events, with `at_event` called on each. Nothing is run."""
    studied = take_rows(study_lists, [0, 0] if model.remembers else 0)
    shape = (2, 1, 2)
    observed = Observed(
        outcomes=np.zeros(shape, np.int32),
        times=np.ones(shape) if model.predicted.times else None,
        time_left=None if model.predicted.deadline is None else np.ones(shape),
    )

    def recall(values: Array, studied: StudyList, observed: Observed, draw: Array) -> Any:
        def read(_state: State, distribution: Distribution, response: Response) -> Any:
            return at_event(distribution, response, draw)

        return run_cell(model, Follow(read), values, studied, observed)

    values = jnp.zeros(len(model.parameters))
    return jax.jit(recall).trace(values, studied, observed, jnp.zeros(()))


def _traced_numbers(model: CMR, study_list: StudyList) -> str:
    """`traced_program` for a variant of CMR, whose rules and numbers decide all that it does."""
    with precision(True):
        params = {name: np.zeros(()) for name in model.parameter_names}
        # A new function each time, or JAX would answer with what it traced before an edit.
        lowered = jax.jit(lambda *given: model.numbers(*given)).lower(params, study_list)
    return f"{model.rules} {lowered.out_tree} {lowered.as_text()}"
