"""Running a user's `modify`, and naming what is wrong with it."""

from collections.abc import Callable, Mapping
from typing import Any

import jax
import jax.numpy as jnp

from reinstate.errors import ModelError, suggest
from reinstate.models.cmr.numbers import Layer, Values
from reinstate.models.cmr.parameters import OF_LISTS, OF_RECALL, OF_STUDY_EVENTS
from reinstate.models.cmr.parts import Events

# What `modify` may give besides parameters.
OF_SUPPORT = ("added_support", "support_factor")
MORE_OF_STUDY_EVENTS = ("retention", "own_input", "shared_input", "base_learning")
MORE_OF_LISTS = ("delay_retention",)


class Offered(dict):
    """A dictionary that says how to get a name that it lacks."""

    def __init__(self, values: Mapping[str, Any], remedy: str) -> None:
        super().__init__(values)
        self.remedy = remedy

    def __missing__(self, name: str) -> Any:
        raise ModelError(f"modify asks for {name!r}. {self.remedy} {suggest(name, self)}")


def changes_by(
    modify: Callable[[Values, Events], Any], values: Values, events: Events, owner: str
) -> Values:
    """What `modify` gives for one list, once its names and shapes are known to be right."""
    params = Offered(values, f"Add it to {owner}.PARAMETERS if it is new.")
    try:
        changes = modify(
            params,
            Offered(events, f"Add it to {owner}.COLUMNS or RECALL_COLUMNS if it is a column."),
        )
    except (jax.errors.ConcretizationTypeError, jax.errors.TracerArrayConversionError) as error:
        raise ModelError(
            f"{owner}.modify treats a parameter or column as a plain number. Use jax.numpy in "
            "place of math or numpy, and jnp.where in place of if."
        ) from error
    if not isinstance(changes, Mapping):
        raise ModelError(f"{owner}.modify must return a dictionary of the values that it changes.")

    for name, value in params.items():
        if value is not values.get(name) and name not in changes:
            raise ModelError(
                f"{owner}.modify sets params[{name!r}], which has no effect. Return the value: "
                f"return {{{name!r}: ...}}."
            )

    known = [*values, *OF_SUPPORT, "retention", "delay_retention", "layers"]
    checked: Values = {}
    for name, value in changes.items():
        if name not in known:
            raise ModelError(
                f"{owner}.modify gives {name!r}, which CMR lacks. {suggest(name, known)}"
            )
        if value is values.get(name):
            # Returned as it was given, as by `return params | {...}`.
            continue
        if name == "layers":
            _check_layers(value, events, owner)
            checked[name] = value
        else:
            checked[name] = jnp.asarray(value, values["learning_rate"].dtype)
            _check_shape(name, value, name, events, owner)
    return checked


def _check_layers(layers: Any, events: Events, owner: str) -> None:
    if not isinstance(layers, dict) or not all(isinstance(each, Layer) for each in layers.values()):
        raise ModelError(f'{owner}.modify must give layers as {{"C(column)": Layer(...)}}.')
    # Each of a layer's numbers may vary as this parameter does.
    varies_like = {
        "drift_rate": "encoding_drift_rate",
        "support": "encoding_strength",
        "extra_learning": "encoding_strength",
    }
    for layer in layers.values():
        for name, value in layer._asdict().items():
            _check_shape(f"a layer's {name}", value, varies_like.get(name, name), events, owner)


def _check_shape(label: str, value: Any, name: str, events: Events, owner: str) -> None:
    """Refuse a value that is neither one number nor in a shape that this name may have."""
    length = len(events["position"])
    shapes: list[tuple[int, ...]]
    if name in OF_SUPPORT:
        shapes, wanted = [(length,), (length, length)], "for each item or each pair of items"
    elif name in OF_STUDY_EVENTS or name in MORE_OF_STUDY_EVENTS:
        shapes, wanted = [(length,)], "for each study event, as events['position'] has"
    elif name in OF_RECALL:
        shapes = [events["recalls"].shape]
        wanted = "for each count of recalls, as events['recalls'] has"
    elif name in OF_LISTS or name in MORE_OF_LISTS:
        shapes, wanted = [], "for the whole list"
    else:
        raise ModelError(f"{owner}.modify gives {name!r}, which no step of CMR uses.")
    shape = jnp.asarray(value).shape
    if shape not in [(), *shapes]:
        raise ModelError(
            f"{owner}.modify gives {label} in the shape {shape}. It takes one number {wanted}."
        )
