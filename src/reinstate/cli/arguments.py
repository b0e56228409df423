"""The arguments that commands share, and what they turn into."""

import logging
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from reinstate.cli.console import note
from reinstate.errors import ReinstateError, StorageError

if TYPE_CHECKING:
    from reinstate.data import RecallData
    from reinstate.data.vectors import VectorsLike
    from reinstate.estimation import Method
    from reinstate.models import Model

Data = Annotated[
    str,
    Argument(
        metavar="DATA", help="A table, .mat or .h5 file, matrix or BIDS folder, or example:peers."
    ),
]
Where = Annotated[
    list[str] | None,
    Option(metavar="COLUMN=A,B", help="Keep only lists with one of these values. Repeatable."),
]
MODEL_HELP = (
    "cmr, cmr-paper, cmr-semantic, cmr-emotional, cmr-positional, cmr-cymr, seq2seq, hybrid, or "
    "your own as FILE.py:Class. Settings may follow, as in seq2seq:hidden=32,attention=false."
)
OWN_MODEL = re.compile(r"(?P<name>(?P<path>.+?\.py):(?P<class_name>\w+))([:,](?P<settings>.*))?")
ModelName = Annotated[str, Option("--model", metavar="NAME", help=MODEL_HELP)]
Vectors = Annotated[
    str | None,
    Option(metavar="FILE", help="Word vectors: a text file, glove-50 or hub:OWNER/MODEL."),
]
NoReport = Annotated[bool, Option("--no-report", help="Do not write report.html.")]
Settings = Annotated[
    list[str] | None,
    Option(
        "--set",
        metavar="NAME=VALUE",
        help="Fix a parameter (0.5), bound it (0.2:0.9) or set an option (true). Or let it "
        "vary: 'NAME ~ COLUMN'. Repeatable.",
    ),
]
Params = Annotated[
    Path, Option(metavar="FILE.csv", help="Values: a row a subject, or one row for everyone.")
]
Exclude = Annotated[
    list[str] | None,
    Option(metavar="EVENTS", help="Do not score first-recall or termination. Repeatable."),
]
LowerBound = Annotated[float, Option(help="Add this to every probability before taking its log.")]
Unordered = Annotated[
    bool, Option("--unordered", help="Score the set of items recalled, whatever their order.")
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")
]
Workers = Annotated[
    int | None, Option(min=1, metavar="N", help="Use N of this machine's cores, and not all.")
]
TlsCaFile = Annotated[
    Path | None,
    Option(metavar="FILE", help="For a tls:// scheduler: the certificate that signed its own."),
]
TlsCert = Annotated[
    Path | None, Option(metavar="FILE", help="For a tls:// scheduler: your certificate.")
]
TlsKey = Annotated[
    Path | None, Option(metavar="FILE", help="Your private key, unless --tls-cert holds it.")
]
Reading = Annotated[
    list[str] | None,
    Option(
        "--read",
        metavar="NAME=VALUE",
        help="How to read DATA, as in item=Word, length=10 or intrusions=88. Repeatable.",
    ),
]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same result.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace output that holds something else.")]


def read_data(source: str, where: list[str] | None, reading: list[str] | None) -> "RecallData":
    """The lists that DATA and `--where` name."""
    from reinstate.data import read

    # Commands print what the library would log.
    logging.getLogger("reinstate").setLevel(logging.ERROR)
    data = read(source, **_pairs(reading or [], "--read"))
    if where:
        data = data.select(
            **{name: values.split(",") for name, values in _pairs(where, "--where").items()}
        )
    for line in f"{source}: {data.describe()}".split("\n"):
        note(line)
    return data


def split_model(spec: str) -> tuple[str, list[str]]:
    """The name in a `--model`, and the settings that follow it."""
    if own := OWN_MODEL.fullmatch(spec):
        name, settings = own["name"], own["settings"] or ""
    else:
        name, _, settings = spec.partition(":")
    return name, [each for each in settings.split(",") if each]


def model_class(name: str) -> type["Model"]:
    """The class that a `--model` names. For `FILE.py:Class`, this runs the file."""
    from reinstate.models.own_file import class_from_file
    from reinstate.models.registry import built_in_class

    if own := OWN_MODEL.fullmatch(name):
        return class_from_file(Path(own["path"]), own["class_name"])
    return built_in_class(name)


def build_model(
    spec: str, settings: list[str] | None, vectors: "VectorsLike", params: Path | None = None
) -> "Model":
    """The model that `--model` and `--set` name. A saved fit's values bring its settings along."""
    from reinstate.models.protocol import name_of
    from reinstate.models.saved import fit_beside, restore_model

    name, inline = split_model(spec)
    kind, given = model_class(name), parse_settings([*inline, *(settings or [])])
    saved = fit_beside(params) if params else None
    if params is None or saved is None:
        model = kind(**({"vectors": vectors} if kind.USES_VECTORS else {}) | given)
    elif saved["name"] != name_of(kind):
        raise ReinstateError(f"{params} is from a fit of {saved['name']}. Give that as --model.")
    else:
        model, _ = restore_model(params.parent, saved, kind, vectors)
        if given and model.has_weights:
            raise ReinstateError(
                "A trained network keeps the settings of its fit. Leave out --set."
            )
        model = model.replace(**given) if given else model
    if not repr(model).endswith("()"):
        note(f"Model: {model!r}")
    return model


def build_fitting(
    spec: str,
    settings: list[str] | None,
    vectors: "VectorsLike",
    params: Path | None = None,
    **of_method: Any,
) -> tuple["Model", "Method"]:
    """The model and the method that fits it. `method=NAME` and `method.NAME=VALUE` set that."""
    from reinstate.fitting.methods import make_method

    name, inline = split_model(spec)
    given = [*inline, *(settings or [])]
    theirs = [each for each in given if re.match(r"\s*method\s*[.=]", each)]
    model = build_model(name, [each for each in given if each not in theirs], vectors, params)
    of_method = {key: value for key, value in of_method.items() if value is not None}
    of_method |= {k.removeprefix("method."): v for k, v in parse_settings(theirs).items()}
    return model, make_method(model, **of_method)


def build_scheduler(
    address: str | None, ca_file: Path | None, cert: Path | None, key: Path | None
) -> Any:
    """What `--scheduler` and the `--tls` options name, as `scheduler=` takes it."""
    from reinstate.runs.scheduler import TLSAddress

    if not (ca_file or cert or key):
        return address
    if not (address and ca_file and cert):
        raise ReinstateError("TLS needs all of --scheduler, --tls-ca-file and --tls-cert.")
    return TLSAddress(address, ca_file, cert, key)


def keep_inputs(out: Path, *inputs: str | Path) -> None:
    """Refuse to write over a command's own input, even with `--overwrite`."""
    if out.exists() and any(Path(path).exists() and out.samefile(path) for path in inputs):
        raise StorageError(f"{out} is an input of this command. Name another file to write.")


def parse_settings(given: list[str]) -> dict[str, Any]:
    """What `NAME=VALUE` arguments say. One like `NAME ~ COLUMN` is a formula."""
    formulas = [each for each in given if "~" in each and "=" not in each]
    given = [each for each in given if each not in formulas]
    given += [f"formulas={'; '.join(formulas)}"] * bool(formulas)
    return {name: _setting(text) for name, text in _pairs(given, "A setting").items()}


def _pairs(given: list[str], option: str) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for each in given:
        name, equals, value = (part.strip() for part in each.partition("="))
        if not equals or name in pairs:
            raise ReinstateError(f"{option} takes NAME=VALUE, once for each name, not {each!r}.")
        pairs[name] = value
    return pairs


def _setting(text: str) -> Any:
    """A flag, a number or a pair. Anything else is left for the model to refuse by name."""
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    try:
        return tuple(map(float, text.split(":"))) if ":" in text else _number(text)
    except ValueError:
        return text


def _number(text: str) -> float:
    return int(text) if text.isdecimal() else float(text)
