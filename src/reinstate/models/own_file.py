"""A model of the user's own, from a Python file that they have named."""

import runpy
import sys
from pathlib import Path

from reinstate.errors import ModelError, suggest
from reinstate.models.protocol import Model


def class_from_file(path: Path, name: str) -> type[Model]:
    """The model class of that name, after running the file. Nothing saved ever leads here."""
    path = path.expanduser()
    if not path.is_file():
        raise ModelError(f"{path} is not a file. Give your model as FILE.py:Class.")
    # As when it is run as a script, the file may import others beside it.
    sys.path.insert(0, str(path.resolve().parent))
    try:
        names = runpy.run_path(str(path), run_name="reinstate_own_model")
    finally:
        sys.path.pop(0)
    models = {
        key: value
        for key, value in names.items()
        if isinstance(value, type) and issubclass(value, Model)
    }
    if name not in models:
        raise ModelError(f"{path} has no subclass of Model named {name!r}. {suggest(name, models)}")
    return models[name]
