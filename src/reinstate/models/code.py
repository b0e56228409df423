"""Telling whether the code of a user's own model has changed."""

import hashlib
from typing import cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from reinstate.data import RecallData
from reinstate.models.networks import NetworkModel
from reinstate.models.protocol import Model, State, StudyList
from reinstate.models.runtime import precision
from reinstate.models.sharing import model_features, replay, study
from reinstate.models.weights import first_weights

# The last digest of each model on each shape of list, in this process.
_digests: dict[tuple[type, str, str], str] = {}


def code_digest(model: Model, data: RecallData) -> str:
    """A hash of the computation that JAX records when the model studies and recalls a list.

    Unlike a hash of source files, it covers helpers and constants wherever they are defined, works
    in a notebook, and ignores comments.
    """
    digest = hashlib.sha256(repr(model.parameters).encode())
    if model.has_weights:
        network = cast(NetworkModel, model)
        with precision(False):
            model = network.with_weights(first_weights(network, network.roster(data)))
    features = model_features(model, data)
    for array in jax.tree.leaves(features):
        digest.update(np.ascontiguousarray(array).tobytes())
    study_lists = StudyList(cast(Array, data.presented), features, data.has_repeats)
    first_list = jax.tree.map(lambda rows: rows[0], study_lists)

    def observe(state: State, _event: Array) -> Array:
        return state.outcome_probabilities()

    def recall(values: Array, study_list: StudyList, events: Array) -> Array:
        return replay(study(model, values, study_list), events, observe)

    with precision(True):
        values, events = jnp.zeros(len(model.parameters)), jnp.zeros(2, jnp.int32)
        program = jax.jit(recall).lower(values, first_list, events).as_text()

    # JAX would go on running what it compiled before a helper was redefined, as in a notebook.
    key = type(model), repr(model), str(jax.tree.map(np.shape, first_list))
    program_digest = hashlib.sha256(program.encode()).hexdigest()
    if _digests.setdefault(key, program_digest) != program_digest:
        _digests[key] = program_digest
        jax.clear_caches()
    digest.update(program_digest.encode())
    return digest.hexdigest()
