"""Which methods suit which model."""

import dataclasses
from typing import Any

from reinstate.errors import ReinstateError, suggest
from reinstate.fitting.adaptation import Adaptation
from reinstate.fitting.curves import CurveFit
from reinstate.fitting.evolution import DifferentialEvolution
from reinstate.fitting.hierarchy import Hierarchical
from reinstate.fitting.multistart import MultiStart
from reinstate.fitting.supervised import OF_HYBRID, POPULATION, Training
from reinstate.models import Hybrid, Model
from reinstate.models.networks import NetworkModel

Method = MultiStart | DifferentialEvolution | CurveFit | Hierarchical | Training | Adaptation


def make_method(model: Model, method: Method | str | None = None, **settings: Any) -> Method:
    """The method of that name, or else the model's usual one, with some settings changed."""
    suitable: list[Method] = [MultiStart(), DifferentialEvolution(), CurveFit(), Hierarchical()]
    if isinstance(model, NetworkModel):
        usual = OF_HYBRID if isinstance(model, Hybrid) else POPULATION
        suitable = [Training()] if model.personal else [usual, Adaptation()]
    named = {each.NAME: each for each in suitable}
    name = suitable[0].NAME if method is None else getattr(method, "NAME", method)
    if name not in named:
        raise ReinstateError(f"{model.name} has no method {name!r}. {suggest(name, named)}")
    chosen = named[name] if method is None or isinstance(method, str) else method
    if unknown := [key for key in settings if key not in vars(chosen)]:
        raise ReinstateError(f"The method {name!r} has no setting {unknown[0]!r}. Leave it out.")
    return dataclasses.replace(chosen, **settings)
