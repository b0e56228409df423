"""Naming a number that a variant has put out of its range, such as a drift rate above 1."""

import jax
import jax.numpy as jnp
import numpy as np

from reinstate.errors import ModelError
from reinstate.models.protocol import Model, StudyList
from reinstate.models.runtime import precision


def find_invalid_number(model: Model, values: np.ndarray, study_list: StudyList) -> str | None:
    """A sentence that names the number, for one vector of values and one list, if there is one."""
    params = dict(zip(model.parameter_names, values.astype(float), strict=True))
    with precision(True):
        return model.invalid_number(params, jax.tree.map(jnp.asarray, study_list))


def refuse_invalid_number(model: Model, values: np.ndarray, study_list: StudyList) -> None:
    """Raise an error if there is such a number at values that a search has tried.

    The search would take that edge for an optimum, and so give a wrong fit without a word.
    """
    if not np.isfinite(values).all():
        return
    fault = find_invalid_number(model, values, study_list)
    if fault:
        pairs = zip(model.parameter_names, values, strict=True)
        at = ", ".join(f"{name} {value:.3g}" for name, value in pairs)
        raise ModelError(
            f"In {model.name}, {fault} Narrow the parameters' bounds, or keep it in range "
            f"with jnp.clip. The values were: {at}."
        )
