"""The built-in models, by the names that commands and saved fits use."""

from typing import Any

from reinstate.errors import ModelError, suggest
from reinstate.models.cmr import CMR, CymrCMR, EmotionalCMR, PaperCMR, PositionalCMR, SemanticCMR
from reinstate.models.hybrid import Hybrid
from reinstate.models.protocol import Model
from reinstate.models.seq2seq import Seq2Seq

MODELS: dict[str, type[Model]] = {
    "cmr": CMR,
    "cmr-paper": PaperCMR,
    "cmr-semantic": SemanticCMR,
    "cmr-emotional": EmotionalCMR,
    "cmr-positional": PositionalCMR,
    "cmr-cymr": CymrCMR,
    "seq2seq": Seq2Seq,
    "hybrid": Hybrid,
}


def is_built_in(model: Model) -> bool:
    """Whether it is of one of the classes above, and not of a user's subclass."""
    return MODELS.get(model.name) is type(model)


def built_in_class(name: str) -> type[Model]:
    """The class of the built-in model of that name."""
    if name not in MODELS:
        raise ModelError(
            f"There is no model {name!r}. {suggest(name, MODELS)} Your own is FILE.py:Class."
        )
    return MODELS[name]


def make_model(name: str, /, **settings: Any) -> Model:
    """The built-in model of that name, with the settings that its constructor takes."""
    return built_in_class(name)(**settings)
