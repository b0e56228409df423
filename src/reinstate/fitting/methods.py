"""The built-in fitting methods, by the names that commands and saved fits use."""

from typing import Any

from reinstate.errors import ReinstateError, suggest
from reinstate.estimation import Method
from reinstate.fitting.hierarchy import EmpiricalBayes, Hierarchical
from reinstate.fitting.search.curves import CurveFit
from reinstate.fitting.search.evolution import DifferentialEvolution
from reinstate.fitting.search.multistart import MultiStart
from reinstate.models import Model
from reinstate.training import Adaptation, Training

# A model's usual method is the first that suits it.
METHODS: tuple[type[Method], ...] = (
    MultiStart,
    DifferentialEvolution,
    CurveFit,
    EmpiricalBayes,
    Hierarchical,
    Training,
    Adaptation,
)


def make_method(model: Model, method: Method | str | None = None, **settings: Any) -> Method:
    """The method that will fit this model, with any of its settings changed.

    Args:
        method: a method, or the name of one. By default it is the model's usual one.
    """
    suitable = {kind.NAME: kind for kind in METHODS if kind.suits(model)}
    chosen: Any = method
    if chosen is None:
        chosen = next(iter(suitable))
    if isinstance(chosen, str) and chosen in suitable:
        chosen = suitable[chosen].usual_for(model)
    is_method = hasattr(chosen, "suits")
    if not (is_method and chosen.suits(model)):
        name = getattr(chosen, "NAME", chosen)
        raise ReinstateError(f"{model.name} has no method {name!r}. {suggest(name, suitable)}")
    for name in settings:
        if name not in vars(chosen):
            raise ReinstateError(
                f"The method {chosen.NAME!r} has no setting {name!r}. Leave it out."
            )
    return chosen.replace(**settings)


def method_named(name: str) -> type[Method]:
    """The class of the method that made a fit. One that is not built in gets the plain `Method`."""
    return {kind.NAME: kind for kind in METHODS}.get(name, Method)
