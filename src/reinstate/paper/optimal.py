"""Figures 4, 5 and 6: networks trained by reward, which the figures share through one folder."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from reinstate.data import RecallData
from reinstate.data.delimited import format_csv
from reinstate.data.files import PathLike
from reinstate.data.read import DataLike, read
from reinstate.errors import ReinstateError, suggest
from reinstate.models import Seq2Seq
from reinstate.models.runtime import using_workers
from reinstate.paper import optimal_plots, optimal_tables
from reinstate.paper.optimal_tables import Runs
from reinstate.paper.rational import rational_cmr
from reinstate.report.curves import render
from reinstate.runs.folder import Files, Folder
from reinstate.runs.identity import versions
from reinstate.runs.jobs import Runner
from reinstate.runs.lifecycle import carry_out_each
from reinstate.runs.progress import Progress
from reinstate.runs.scheduler import Scheduler
from reinstate.training import RewardTraining
from reinstate.training.reward.optimizer import Experiment, prepare
from reinstate.training.reward.pool import WordsLike

FIGURES = ("fig4", "fig5", "fig6")
SIZES = (32, 64, 128)
STATISTICS = {"fig4": "fig4_rational.csv", "fig6": "fig6_tests.csv"}
FILES = (
    *(f"{name}.{kind}" for name in FIGURES for kind in ("csv", "png", "pdf")),
    *STATISTICS.values(),
)
FOLDER = Folder(
    "reinstate-optimal-recall",
    files=FILES,
    entries=("model", "versions"),
    # The figures are added one at a time.
    files_of_version_1=lambda _record, folder: [name for name in FILES if (folder / name).exists()],
)


class Reproduction(NamedTuple):
    """Every number in a figure, its statistics, and how each network ended."""

    numbers: pd.DataFrame
    statistics: pd.DataFrame | None
    networks: pd.DataFrame
    caption: str


def reproduce_optimal(
    figure: str,
    out: PathLike,
    *,
    network: Seq2Seq | None = None,
    training: RewardTraining = RewardTraining(),
    sizes: tuple[int, ...] = SIZES,
    words: WordsLike = None,
    people: DataLike = "example:peers",
    patients: PathLike | None = None,
    seed: int = 0,
    overwrite: bool = False,
    scheduler: Scheduler | None = None,
    workers: int | None = None,
    progress: Progress | None = None,
) -> Reproduction:
    """Train the networks that the figure needs, unless `out` has them already, and draw it.

    Args:
        network: gives the vectors and every option but `hidden` and `attention`.
        people: the recalls that Figure 4 sets beside the network's.
        patients: for Figure 6, a CSV file of curves: `group`, `measure`, `x`, `value`, `error`.
    """
    if figure not in FIGURES:
        raise ReinstateError(f"There is no figure {figure!r}. {suggest(figure, FIGURES)}")
    # Read first, so that a bad file is not found out after the training.
    recalls = read(people) if figure == "fig4" else None
    groups = optimal_tables.read_patients(patients) if patients else None
    base = prepare(network or Seq2Seq(), training, words, seed)
    run = base.run | {"sizes": list(sizes)}
    wanted = [
        (size, attention)
        for size in sorted(sizes, reverse=True)[: 1 if figure == "fig4" else None]
        for attention in ((True, False) if figure == "fig6" else (True,))
    ]
    runner = Runner(scheduler=scheduler, progress=progress)
    with using_workers(workers), FOLDER.claim(out, run, overwrite=overwrite) as claim:
        runs = _train(base, wanted, claim.folder / "runs", overwrite, runner)
        result = _reproduction(figure, base, runs, recalls, groups)
        claim.write({"versions": versions()}, _files(figure, result, training))
    return result


def _reproduction(
    figure: str,
    base: Experiment,
    runs: Runs,
    recalls: RecallData | None,
    groups: pd.DataFrame | None,
) -> Reproduction:
    statistics = None
    if recalls is not None:
        rational = rational_cmr(lists=min(base.training.checkpoint_lists, 1000), seed=base.seed)
        numbers = optimal_tables.fig4(runs[max(runs)], rational.recalls, recalls)
        statistics = pd.DataFrame([rational.params | {"recalled": rational.recalled}])
    elif figure == "fig5":
        numbers = optimal_tables.fig5(runs)
    else:
        numbers, statistics = optimal_tables.fig6(runs, groups), optimal_tables.ablation_tests(runs)
    return Reproduction(numbers, statistics, optimal_tables.finals(runs), departures(base))


def _files(figure: str, result: Reproduction, training: RewardTraining) -> Files:
    numbers, statistics, _, caption = result
    picture = optimal_plots.draw(figure, numbers, statistics, training, caption)
    files: dict[str, str | bytes] = {f"{figure}.csv": format_csv(numbers)}
    if statistics is not None:
        files[STATISTICS[figure]] = format_csv(statistics)
    files |= {f"{figure}.{kind}": render(picture, kind) for kind in ("png", "pdf")}
    return files


def _train(
    base: Experiment, wanted: list[tuple[int, bool]], folder: Path, overwrite: bool, runner: Runner
) -> Runs:
    """The trained networks, by their size and whether they attend."""
    names, works = {}, {}
    for size, attention in wanted:
        name = names[size, attention] = f"{size}-{'with' if attention else 'without'}"
        works[name] = base.with_options(hidden=size, attention=attention).work
    trained = carry_out_each(works, folder, overwrite, runner, serial_jobs=True)
    return {key: trained[name] for key, name in sorted(names.items())}


def departures(experiment: Experiment) -> str:
    """Where these settings differ from the paper's text, for a caption."""
    model, training = experiment.model, experiment.training
    softmax = model.retrieval == "softmax"
    temperature = f"{training.temperature:g}" if training.temperature else "learned"
    text: Mapping[str, Any] = dataclasses.asdict(RewardTraining(pretrain=training.pretrain))
    changed = [f"{k} {v:g}" for k, v in dataclasses.asdict(training).items() if v != text[k]]
    before = training.pretrain.replace("none", "no")
    differences = {
        f"{before} pre-training in place of the Sinkhorn set loss": training.pretrain != "set",
        f"retrieval by a softmax (temperature {temperature}) in place of raw cosines": softmax,
        "no gradient through the memory table's keys": not training.key_gradient,
        "a pointer in place of the inverse embedding": model.readout == "pointer",
    }
    listed = "; ".join(what for what, differs in differences.items() if differs) or "none"
    return (
        f"Differences from the paper's text: {listed}. "
        + f"Other settings changed: {', '.join(changed)}. " * bool(changed)
        + f"Word vectors: {model.vectors.name}. Seed {experiment.seed}. "
        + "No item or output is left out."
    )
