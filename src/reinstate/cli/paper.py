"""Commands for the paper's experiments."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import reinstate
from reinstate.cli import arguments as arg
from reinstate.cli.console import note, note_release, print_table, progress
from reinstate.errors import ReinstateError, suggest

if TYPE_CHECKING:
    from reinstate import RewardTraining, Seq2Seq

FIGURES = ("fig3", "fig4", "fig5", "fig6")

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
    from reinstate.report.curves import render
    from reinstate.report.training import training_figure
    from reinstate.training.reward.result import FOLDER, PICTURE

    given = {"hidden": hidden, "attention": not no_attention, "pretrain": pretrain}
    network, training = _setup(
        given | {"length": length, "iterations": iterations}, settings, vectors, quick
    )
    with progress("Training") as show:
        result = reinstate.optimize(
            network, training, words=words, out=out, seed=seed, overwrite=overwrite, progress=show
        )
    FOLDER.add_report(
        out, result.run, PICTURE, lambda: render(training_figure(result), "png"), overwrite
    )
    note_release(result.outcome)
    for line in (*network.notes, f"The network {result.summary()}.", f"Wrote {out}"):
        note(line)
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
    lists = arg.read_data(data, where, reading) if figure in ("fig3", "fig4") else data
    common: dict[str, Any] = {"seed": seed, "overwrite": overwrite, "workers": workers}
    common["scheduler"] = arg.build_scheduler(scheduler, tls_ca_file, tls_cert, tls_key)
    if figure == "fig3":
        if settings or words or pretrain != "serial":
            raise ReinstateError("fig3 has no training by reward. Drop --set, --words, --pretrain.")
        from reinstate.paper.fig3 import QUICK, Budget, reproduce_fig3

        out, budget = out or Path(figure), QUICK if quick else Budget()
        with progress("Figure 3") as show:
            fig3 = reproduce_fig3(
                lists, out, vectors=vectors, budget=budget, progress=show, **common
            )
        notes, table = fig3.notes, fig3.tests
    else:
        from reinstate.paper.optimal import reproduce_optimal

        if {"hidden", "attention"} & set(arg.parse_settings(settings or [])):
            raise ReinstateError(
                "A figure sets hidden and attention. For one network, use optimize."
            )
        out = out or Path("optimal-recall")
        network, training = _setup({"pretrain": pretrain}, settings, vectors, quick)
        with progress(f"Figure {figure[-1]}") as show:
            result = reproduce_optimal(
                figure,
                out,
                network=network,
                training=training,
                words=words,
                people=lists,
                patients=patients,
                progress=show,
                **common,
            )
        notes, table = [*network.notes, result.caption], result.networks
    for line in (*notes, f"Wrote {out}"):
        note(line)
    print_table(table)


def _setup(
    flags: dict[str, Any], settings: list[str] | None, vectors: str | None, quick: bool
) -> tuple["Seq2Seq", "RewardTraining"]:
    """Each setting goes to whichever of the two has it."""
    from reinstate.training.reward.settings import QUICK

    given: dict[str, Any] = (QUICK if quick else {}) | {
        k: v for k, v in flags.items() if v is not None
    }
    given |= arg.parse_settings(settings or [])
    of_training = [field.name for field in dataclasses.fields(reinstate.RewardTraining)]
    of_network = ["hidden", "attention", "retrieval", "readout", "allow_intrusions"]
    if unknown := [name for name in given if name not in (*of_training, *of_network)]:
        known = [*of_training, *of_network]
        raise ReinstateError(f"There is no setting {unknown[0]!r}. {suggest(unknown[0], known)}")
    training = reinstate.RewardTraining(**{k: given[k] for k in of_training if k in given})
    options = {name: given[name] for name in of_network if name in given}
    return reinstate.Seq2Seq(vectors=vectors, **options), training
