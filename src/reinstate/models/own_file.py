"""A model of the user's own, from a Python file that they have named."""

import copyreg
import inspect
import runpy
import sys
import threading
import traceback
import uuid
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from reinstate.errors import ModelError, suggest
from reinstate.models.protocol import Model


@dataclass(frozen=True)
class _Source:
    """All that a Dask worker, which may not see this disk, needs to define a model's class.

    Attributes:
        key: differs each time that the file is run, so a worker never uses an earlier version.
        files: the content of the model's file and of its helpers, by their paths in its folder.
    """

    key: str
    file_name: str
    class_name: str
    files: dict[str, bytes]


# The classes that this process has defined, by the key of their source.
_classes: dict[str, type[Model]] = {}
# Running a file changes `sys.path` and `sys.modules`, which all threads share.
_lock = threading.RLock()


def class_from_file(path: Path, name: str) -> type[Model]:
    """The model class of that name, after running the file. Opening a saved run never does this."""
    path = path.expanduser()
    if not path.is_file():
        raise ModelError(f"{path} is not a file. Give your model as FILE.py:Class.")
    variables, files = _run(path)

    models = {}
    for key, value in variables.items():
        if isinstance(value, type) and issubclass(value, Model):
            models[key] = value
    if name not in models:
        raise ModelError(f"{path} has no subclass of Model named {name!r}. {suggest(name, models)}")
    model_class = models[name]
    if inspect.isabstract(model_class):
        missing = ", ".join(sorted(model_class.__abstractmethods__))
        raise ModelError(f"{path}: {name} does not define {missing}, which every model needs.")
    _make_sendable(model_class, _Source(uuid.uuid4().hex, path.resolve().name, name, files))
    return model_class


def _run(path: Path) -> tuple[dict[str, Any], dict[str, bytes]]:
    """The variables that a file defines, and the content of it and of the helpers it imported."""
    file = path.resolve()
    files = {file.name: file.read_bytes()}
    with _lock:
        imported_before = set(sys.modules)
        # As when it is run as a script, the file may import others beside it.
        sys.path.insert(0, str(file.parent))
        try:
            # Standard output is for a command's table.
            with redirect_stdout(sys.stderr):
                variables = runpy.run_path(str(file), run_name="reinstate_own_model")
        except Exception as error:
            raise ModelError(_describe_error(error, path)) from error
        finally:
            sys.path.remove(str(file.parent))
            files |= _take_helpers(file.parent, imported_before)
    return variables, files


def _take_helpers(folder: Path, imported_before: set[str]) -> dict[str, bytes]:
    """The content of each module that was newly imported from a folder, by its path there.

    They are taken out of `sys.modules`, or else a model in another folder that has a helper of
    the same name would be given this one.
    """
    packages = set()
    for name in set(sys.modules) - imported_before:
        spec = getattr(sys.modules[name], "__spec__", None)
        if spec is None or "." in name:
            continue
        is_file_there = spec.origin == str(folder / f"{name}.py")
        is_package_there = str(folder / name) in (spec.submodule_search_locations or ())
        if is_file_there or is_package_there:
            packages.add(name)

    files = {}
    for name in list(sys.modules):
        if name.partition(".")[0] in packages:
            file = getattr(sys.modules.pop(name), "__file__", None)
            if file is not None:
                files[Path(file).relative_to(folder).as_posix()] = Path(file).read_bytes()
    return files


def _describe_error(error: Exception, path: Path) -> str:
    """A message with the error that running a file raised, and the line of the file that did."""
    file, line = str(path.resolve()), None
    for frame in traceback.extract_tb(error.__traceback__):
        if frame.filename == file:
            line = frame.lineno
    if isinstance(error, SyntaxError) and error.filename == file:
        line = error.lineno
    place = f"{path}, line {line}" if line else str(path)
    return f"{place}: {type(error).__name__}: {error}"


def _make_sendable(model_class: type[Model], source: _Source) -> None:
    """Have Dask send models of this class with their source, since no worker can import it."""
    _classes[source.key] = model_class
    copyreg.pickle(model_class, partial(_as_sent, source))


def _as_sent(source: _Source, model: Model) -> tuple[Any, ...]:
    """A model in the form of `__reduce__`: a function, its arguments, and the model's fields."""
    return _empty_model, (source,), vars(model)


def _empty_model(source: _Source) -> Model:
    """A model of the source's class, whose fields are yet to be filled in."""
    with _lock:
        if source.key not in _classes:
            with TemporaryDirectory() as folder:
                for name, content in source.files.items():
                    path = Path(folder, name)
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(content)
                variables, _ = _run(Path(folder, source.file_name))
            _make_sendable(variables[source.class_name], source)
    return object.__new__(_classes[source.key])
