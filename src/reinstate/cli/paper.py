"""Commands for the paper's experiments."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import reinstate
from reinstate.cli import arguments as arg
from reinstate.cli.console import (
    note_lines,
    note_outcome,
    print_table,
    progress,
)
from reinstate.cli.settings import parse_settings
from reinstate.cli.steps import build_scheduler, read_data, will_only_open, wrote_or_opened
from reinstate.errors import ReinstateError, suggest

if TYPE_CHECKING:
    from reinstate import RewardTraining, Seq2Seq

FIGURES = ("fig3", "fig4", "fig5", "fig6")
NETWORK_SETTINGS = ("hidden", "attention", "retrieval", "readout", "allow_intrusions")
# The method of the paper's text, as far as it goes.
LITERAL = {"recipe": "paper", "pretrain": "set", "retrieval": "cosine", "readout": "inverse"}

Pretrain = Annotated[
    str | None,
    Option(metavar="WHAT", help="What is learned before reward: people, serial, set, own or none."),
]
AsInPaper = Annotated[
    bool, Option("--literal", help="Train by reward exactly as the paper's text describes.")
]
Words = Annotated[
    Path | None, Option(metavar="FILE", help="The word pool of random lists, a word a line.")
]
Quick = Annotated[bool, Option("--quick", help="A small budget, to see that it runs.")]
Settings = Annotated[
    list[str] | None,
    Option(
        "--set",
        metavar="NAME=VALUE",
        help="A setting of training by reward (repeat=-1) or of the network (readout=inverse).",
    ),
]


def optimize(
    out: Annotated[Path, Option(metavar="DIR", help="The folder for checkpoints and results.")],
    vectors: arg.Vectors = None,
    hidden: Annotated[int | None, Option(help="Units in each GRU (64).")] = None,
    no_attention: Annotated[bool, Option("--no-attention", help="Remove attention.")] = False,
    pretrain: Pretrain = None,
    data: Annotated[
        str | None, Option(metavar="FILE", help="People's recalls, for --pretrain people.")
    ] = None,
    where: arg.Where = None,
    reading: arg.Reading = None,
    start: Annotated[
        Path | None,
        Option(metavar="DIR", help="Start from the network that fit or optimize saved there."),
    ] = None,
    length: Annotated[int | None, Option(help="Words in a list (14).")] = None,
    iterations: Annotated[int | None, Option(help="Iterations of PPO.")] = None,
    words: Words = None,
    settings: Settings = None,
    literal: AsInPaper = False,
    quick: Quick = False,
    seed: arg.Seed = 0,
    overwrite: arg.Overwrite = False,
) -> None:
    """Train the network by reward, to recall as much as it can."""
    from reinstate.report.render import render
    from reinstate.report.training import training_figure
    from reinstate.training.reward.result import FOLDER, PICTURE

    if data is None and (where or reading):
        raise ReinstateError("--where and --read apply to people's recalls. Give those as --data.")
    flags = {
        "hidden": hidden,
        "attention": False if no_attention else None,
        "pretrain": pretrain,
        "length": length,
        "iterations": iterations,
    }
    options, training = _options_and_training(flags, settings, literal, quick)
    if start is None:
        network = reinstate.Seq2Seq(vectors=vectors, **options)
    else:
        network = _trained_network(start, options, vectors)
    people = None if data is None else read_data(data, where, reading)
    opened = will_only_open(out, overwrite)
    with progress("Training") as show:
        result = reinstate.optimize(
            network,
            training,
            data=people,
            words=words,
            out=out,
            seed=seed,
            overwrite=overwrite,
            progress=show,
        )
    FOLDER.add_report(
        out, result.run, PICTURE, lambda: render(training_figure(result), "png"), overwrite
    )
    note_outcome(
        result.outcome, *network.notes, f"The network {result.summary()}.", *result.cautions()
    )
    note_lines(wrote_or_opened(out, opened))
    print_table(result.checkpoints)


def reproduce(
    figure: Annotated[str, Argument(metavar="FIGURE", help="fig3, fig4, fig5 or fig6.")],
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="By default fig3, or optimal-recall, which the others share."),
    ] = None,
    data: Annotated[
        str, Option(metavar="FILE", help="People's recalls, to fit, pre-train on and draw.")
    ] = "example:peers",
    where: arg.Where = None,
    reading: arg.Reading = None,
    patients: Annotated[
        Path | None, Option(metavar="FILE.csv", help="Patients' curves, for fig6.")
    ] = None,
    vectors: arg.Vectors = None,
    pretrain: Pretrain = None,
    words: Words = None,
    settings: Settings = None,
    literal: AsInPaper = False,
    seeds: Annotated[
        int | None, Option(min=1, metavar="N", help="For fig4 to fig6: networks of each kind (8).")
    ] = None,
    quick: Quick = False,
    workers: arg.Workers = None,
    scheduler: arg.Scheduler = None,
    tls_ca_file: arg.TlsCaFile = None,
    tls_cert: arg.TlsCert = None,
    tls_key: arg.TlsKey = None,
    seed: arg.Seed = 0,
    overwrite: arg.Overwrite = False,
) -> None:
    """Reproduce a figure of Salvatore & Zhang (2025)."""
    if figure not in FIGURES:
        raise ReinstateError(f"{figure!r} cannot be reproduced. {suggest('', FIGURES)}")
    uses_people = figure in ("fig3", "fig4") or pretrain == "people"
    if figure == "fig5" and pretrain is None and not literal:
        uses_people = True
    lists = read_data(data, where, reading) if uses_people or where or reading else data
    run_options: dict[str, Any] = {
        "seed": seed,
        "overwrite": overwrite,
        "workers": workers,
        "scheduler": build_scheduler(scheduler, tls_ca_file, tls_cert, tls_key),
    }
    if figure == "fig3":
        if settings or words or pretrain not in (None, "serial") or literal or seeds:
            raise ReinstateError(
                "fig3 has no training by reward. Drop --set, --words, --pretrain, --literal and "
                "--seeds."
            )
        from reinstate.cli.fig3 import run_fig3

        run_fig3(lists, out, vectors, quick, run_options)
    else:
        from reinstate.paper.claims import claim_lines
        from reinstate.paper.optimal import reproduce_optimal

        given = parse_settings(settings or [])
        if "hidden" in given or "attention" in given:
            raise ReinstateError(
                "A figure sets hidden and attention. For one network, use optimize."
            )
        out = out or Path("optimal-recall")
        options, training = _options_and_training({"pretrain": pretrain}, settings, literal, quick)
        network = reinstate.Seq2Seq(vectors=vectors, **options)
        with progress(f"Figure {figure.removeprefix('fig')}") as show:
            result = reproduce_optimal(
                figure,
                out,
                network=network,
                training=training,
                words=words,
                people=lists,
                patients=patients,
                seeds=seeds,
                progress=show,
                **run_options,
            )
        note_lines(*network.notes, result.caption, *claim_lines(result.claims))
        note_lines(wrote_or_opened(out, result.opened))
        page = out / f"{figure}.html"
        if page.exists():
            note_lines(f"The claims and the picture are in {page}")
        print_table(result.networks)


def _options_and_training(
    flags: dict[str, Any], settings: list[str] | None, literal: bool, quick: bool
) -> tuple[dict[str, Any], "RewardTraining"]:
    """The network's options, and its training. `--set` overrides flags, and those `--literal`."""
    given: dict[str, Any] = {"quick": quick}
    if literal:
        given |= LITERAL
    given |= {name: value for name, value in flags.items() if value is not None}
    given |= parse_settings(settings or [])

    if literal:
        changed = [f"{name}={given[name]}" for name in LITERAL if given[name] != LITERAL[name]]
        if changed:
            note_lines(f"--literal is overridden by {', '.join(changed)}.")

    training_names = [field.name for field in dataclasses.fields(reinstate.RewardTraining)]
    known = [*training_names, *NETWORK_SETTINGS]
    for name in given:
        if name not in known:
            raise ReinstateError(f"There is no setting {name!r}. {suggest(name, known)}")
    training_settings = {name: given[name] for name in training_names if name in given}
    options = {name: given[name] for name in NETWORK_SETTINGS if name in given}
    return options, reinstate.RewardTraining(**training_settings)


def _trained_network(folder: Path, options: dict[str, Any], vectors: str | None) -> "Seq2Seq":
    """The network that `fit` or `optimize` saved. Any `options` must be the ones that it has."""
    from reinstate.data.run_file import read_run_file
    from reinstate.training.reward.result import FOLDER

    if read_run_file(folder).get("format") == FOLDER.format:
        network: Any = reinstate.load_optimization(folder, vectors=vectors).model
    else:
        network = reinstate.load(folder, vectors=vectors).model
    if not isinstance(network, reinstate.Seq2Seq):
        raise ReinstateError(f"{folder} holds a fit of {network.name}. Start from one of seq2seq.")
    for name, value in options.items():
        if getattr(network, name) != value:
            raise ReinstateError(
                f"The network in {folder} has {name}={getattr(network, name)}, and keeps it. "
                "Leave out that setting, or --literal if that set it."
            )
    return network
