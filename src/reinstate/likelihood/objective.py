"""The likelihood as a plain function of numbers, for any optimiser."""

from collections.abc import Callable
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from reinstate.data import RecallData
from reinstate.data.read import DataLike, read
from reinstate.errors import ModelError, ReinstateError, suggest
from reinstate.likelihood.engine import CellEngine, Engine, SummedEngines
from reinstate.likelihood.events import Events, prepare_events
from reinstate.likelihood.general import GeneralEngine
from reinstate.likelihood.masks import MaskLike
from reinstate.likelihood.scoring import score_lists
from reinstate.models import Model
from reinstate.models.protocol import require_model
from reinstate.models.sharing import lists_to_run

EngineName = Literal["auto", "jax"]

# Each class of list lengths is compiled anew, so there are few.
LONGEST_OF_CLASS = (40, 140)


def uses_kernel(model: Model, engine: EngineName) -> bool:
    """Whether the Numba kernel serves this model, in place of the general path."""
    if engine not in ("auto", "jax"):
        raise ReinstateError(f"There is no engine {engine!r}. {suggest(engine, ['auto', 'jax'])}")
    return model.runs_on_kernel and engine == "auto"


def make_engine(
    model: Model, data: RecallData, events: Events, groups: np.ndarray, engine: EngineName = "auto"
) -> Engine:
    """The engine for lists that are numbered into groups.

    Lists are padded to the longest, so those of very different lengths get an engine each. A
    session that the model remembers stays together, and goes by its longest list.
    """
    kind: Callable[..., CellEngine] = GeneralEngine
    if uses_kernel(model, engine):
        # Imported here so that scoring and simulating do not wait for Numba.
        from reinstate.likelihood.fast import KernelEngine

        kind = KernelEngine
    length_class = np.searchsorted(LONGEST_OF_CLASS, _longest_in_cell(model, data))
    if (length_class == length_class[0]).all():
        return kind(model, data, events, groups)
    parts = []
    for number in np.unique(length_class):
        lists = length_class == number
        parts.append(kind(model, data.select(lists), events.take(lists), groups[lists]))
    return SummedEngines(model, events, parts)


def _longest_in_cell(model: Model, data: RecallData) -> np.ndarray:
    """For each list, the length of the longest list that must be run with it."""
    history = lists_to_run(model, data)
    longest = np.zeros(history.session.max() + 1, dtype=int)
    np.maximum.at(longest, history.session, history.data.list_lengths)
    return longest[history.session[history.chosen]]


class Objective:
    """The total NLL of a data set as a function of a model's free parameters, in float64.

    Called on (n_params,) it gives a number, and on (n_params, pop_size) it gives (pop_size,).
    `score` describes the options.

    Attributes:
        names: the free parameters, in the order that the function takes them.
        bounds: their (low, high) pairs.
    """

    def __init__(
        self,
        model: Model,
        data: DataLike,
        *,
        mask: MaskLike = None,
        lb: float = 0.0,
        unordered: bool | int = False,
        seed: int = 0,
        engine: EngineName = "auto",
    ) -> None:
        require_model(model)
        self._data = read(data)
        model = model.for_data(self._data)
        events = prepare_events(model, self._data, mask, lb, unordered, seed)
        everyone = np.zeros(len(self._data), dtype=int)
        self._engine = make_engine(model, self._data, events, everyone, engine)
        self._free = np.array([parameter.free for parameter in model.parameters], dtype=bool)
        self._lowest = np.array([parameter.bounds[0] for parameter in model.parameters])
        self.names = [parameter.name for parameter in model.parameters if parameter.free]
        self.bounds = [parameter.bounds for parameter in model.parameters if parameter.free]

    def __call__(self, x: ArrayLike) -> np.ndarray:
        return self._evaluate(x, grad=False)[0]

    def value_and_grad(self, x: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """The NLL, and its gradient in the shape of `x`."""
        return self._evaluate(x, grad=True)

    def _evaluate(self, x: ArrayLike, grad: bool) -> tuple[np.ndarray, np.ndarray]:
        x = np.asarray(x, dtype=float)
        if x.ndim not in (1, 2) or len(x) != len(self.names) or 0 in x.shape[1:]:
            raise ModelError(
                f"The objective takes the shape ({len(self.names)},) or ({len(self.names)}, "
                f"pop_size), for {', '.join(self.names)}. It was given {x.shape}."
            )
        for name, (low, high), row in zip(self.names, self.bounds, x, strict=True):
            if not np.all((row >= low) & (row <= high)):
                raise ModelError(
                    f"{name} must lie from {low:g} to {high:g}. Keep to objective.bounds."
                )
        vectors = x.T if x.ndim == 2 else x[None]
        values = np.tile(self._lowest, (len(vectors), 1))
        values[:, self._free] = vectors
        nll, gradient = self._engine(values, np.zeros(len(values), dtype=int), grad=grad)
        if np.isinf(nll).any():
            explain_infinite(self._engine, self._data, values[np.argmax(nll)])
        gradient = gradient[:, self._free]
        if x.ndim == 1:
            return nll[0], gradient[0]
        return nll, gradient.T


def explain_infinite(engine: Engine, data: RecallData, values: np.ndarray) -> None:
    """Raise the error that names an event which these values, or rows of them, make impossible."""
    by_subject = np.broadcast_to(values, (len(data.subjects), values.shape[-1]))
    score_lists(engine.model, data, engine.events, by_subject)
    raise ModelError(f"The likelihood is not finite at {values}. Narrow the bounds, or set lb.")
