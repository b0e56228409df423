"""The built-in fitting methods, by the names that commands and saved fits use."""

from typing import Any

from reinstate.errors import ReinstateError, suggest
from reinstate.estimation import Method
from reinstate.fitting.hierarchy import Hierarchical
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
    Hierarchical,
    Training,
    Adaptation,
)


def make_method(model: Model, method: Method | str | None = None, **settings: Any) -> Method:
    """That method, or the one of that name, or else the model's usual one, with these settings."""
    suitable = {kind.NAME: kind for kind in METHODS if kind.suits(model)}
    chosen: Any = next(iter(suitable)) if method is None else method
    if chosen in list(suitable):
        chosen = suitable[chosen].usual_for(model)
    if not (hasattr(chosen, "suits") and chosen.suits(model)):
        name = getattr(chosen, "NAME", chosen)
        raise ReinstateError(f"{model.name} has no method {name!r}. {suggest(name, suitable)}")
    if unknown := [key for key in settings if key not in vars(chosen)]:
        raise ReinstateError(
            f"The method {chosen.NAME!r} has no setting {unknown[0]!r}. Leave it out."
        )
    return chosen.replace(**settings)


def method_named(name: str) -> type[Method]:
    """The class of the method that made a fit. One that is not built in gets the plain `Method`."""
    return {kind.NAME: kind for kind in METHODS}.get(name, Method)
