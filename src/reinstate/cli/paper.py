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

Pretrain = Annotated[str, Option(metavar="LOSS", help="serial, set or none.")]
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
    hidden: Annotated[int, Option(help="Units in each GRU.")] = 64,
    no_attention: Annotated[bool, Option("--no-attention", help="Remove attention.")] = False,
    pretrain: Pretrain = "serial",
    length: Annotated[int | None, Option(help="Words in a list (14).")] = None,
    iterations: Annotated[int | None, Option(help="Iterations of PPO (50,000).")] = None,
    words: Words = None,
    settings: Settings = None,
    quick: Quick = False,
    seed: arg.Seed = 0,
    overwrite: arg.Overwrite = False,
) -> None:
    """Train the network by reward, to recall as much as it can."""
    from reinstate.report.render import render
    from reinstate.report.training import training_figure
    from reinstate.training.reward.result import FOLDER, PICTURE

    flags = {
        "hidden": hidden,
        "attention": not no_attention,
        "pretrain": pretrain,
        "length": length,
        "iterations": iterations,
    }
    network, training = _network_and_training(flags, settings, vectors, quick)
    opened = will_only_open(out, overwrite)
    with progress("Training") as show:
        result = reinstate.optimize(
            network, training, words=words, out=out, seed=seed, overwrite=overwrite, progress=show
        )
    FOLDER.add_report(
        out, result.run, PICTURE, lambda: render(training_figure(result), "png"), overwrite
    )
    note_outcome(result.outcome, *network.notes, f"The network {result.summary()}.")
    note_lines(wrote_or_opened(out, opened))
    print_table(result.checkpoints)


def reproduce(
    figure: Annotated[str, Argument(metavar="FIGURE", help="fig3, fig4, fig5 or fig6.")],
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="By default fig3, or optimal-recall, which the others share."),
    ] = None,
    data: Annotated[
        str, Option(metavar="FILE", help="People's recalls, for fig3 and fig4.")
    ] = "example:peers",
    where: arg.Where = None,
    reading: arg.Reading = None,
    patients: Annotated[
        Path | None, Option(metavar="FILE.csv", help="Patients' curves, for fig6.")
    ] = None,
    vectors: arg.Vectors = None,
    pretrain: Pretrain = "serial",
    words: Words = None,
    settings: Settings = None,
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
    lists = read_data(data, where, reading) if figure in ("fig3", "fig4") else data
    run_options: dict[str, Any] = {
        "seed": seed,
        "overwrite": overwrite,
        "workers": workers,
        "scheduler": build_scheduler(scheduler, tls_ca_file, tls_cert, tls_key),
    }
    if figure == "fig3":
        if settings or words or pretrain != "serial":
            raise ReinstateError("fig3 has no training by reward. Drop --set, --words, --pretrain.")
        from reinstate.cli.fig3 import run_fig3

        run_fig3(lists, out, vectors, quick, run_options)
    else:
        from reinstate.paper.optimal import reproduce_optimal

        given = parse_settings(settings or [])
        if "hidden" in given or "attention" in given:
            raise ReinstateError(
                "A figure sets hidden and attention. For one network, use optimize."
            )
        out = out or Path("optimal-recall")
        network, training = _network_and_training({"pretrain": pretrain}, settings, vectors, quick)
        with progress(f"Figure {figure.removeprefix('fig')}") as show:
            result = reproduce_optimal(
                figure,
                out,
                network=network,
                training=training,
                words=words,
                people=lists,
                patients=patients,
                progress=show,
                **run_options,
            )
        note_lines(*network.notes, result.caption, f"Wrote {out}")
        print_table(result.networks)


def _network_and_training(
    flags: dict[str, Any], settings: list[str] | None, vectors: str | None, quick: bool
) -> tuple["Seq2Seq", "RewardTraining"]:
    """The network and its training. `--set` overrides the flags, which override `--quick`."""
    from reinstate.training.reward.settings import QUICK

    given: dict[str, Any] = dict(QUICK) if quick else {}
    given |= {name: value for name, value in flags.items() if value is not None}
    given |= parse_settings(settings or [])

    training_names = [field.name for field in dataclasses.fields(reinstate.RewardTraining)]
    known = [*training_names, *NETWORK_SETTINGS]
    for name in given:
        if name not in known:
            raise ReinstateError(f"There is no setting {name!r}. {suggest(name, known)}")
    training_settings = {name: given[name] for name in training_names if name in given}
    network_settings = {name: given[name] for name in NETWORK_SETTINGS if name in given}
    training = reinstate.RewardTraining(**training_settings)
    return reinstate.Seq2Seq(vectors=vectors, **network_settings), training
