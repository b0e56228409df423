"""Figures 4, 5 and 6: networks trained by reward, which the figures share through one folder."""

import dataclasses
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from reinstate.data.delimited import format_csv
from reinstate.data.files import PathLike
from reinstate.data.read import DataLike, read
from reinstate.errors import ReinstateError, suggest
from reinstate.fitting import Optimization, RewardTraining, load_optimization
from reinstate.fitting.folder import Folder
from reinstate.fitting.jobs import Runner
from reinstate.fitting.problem import Progress
from reinstate.fitting.record import versions
from reinstate.fitting.reward.optimizer import Experiment, prepare
from reinstate.fitting.reward.pool import WordsLike
from reinstate.models import Seq2Seq
from reinstate.paper import optimal_plots, optimal_tables
from reinstate.paper.optimal_tables import Runs
from reinstate.paper.rational import rational_cmr
from reinstate.report.curves import render

FIGURES = ("fig4", "fig5", "fig6")
SIZES = (32, 64, 128)
STATISTICS = {"fig4": "fig4_rational.csv", "fig6": "fig6_tests.csv"}
FOLDER = Folder(
    "reinstate-optimal-recall",
    1,
    (
        *(f"{name}.{kind}" for name in FIGURES for kind in ("csv", "png", "pdf")),
        *STATISTICS.values(),
    ),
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
    scheduler: str | None = None,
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
    FOLDER.check(out, run, overwrite=overwrite)
    wanted = [
        (size, attention)
        for size in sorted(sizes, reverse=True)[: 1 if figure == "fig4" else None]
        for attention in ((True, False) if figure == "fig6" else (True,))
    ]
    runner = Runner(scheduler=scheduler, progress=progress)
    runs = _train(base, wanted, Path(out, "runs"), overwrite, runner)

    statistics = None
    if recalls is not None:
        rational = rational_cmr(lists=min(training.checkpoint_lists, 1000), seed=seed)
        numbers = optimal_tables.fig4(runs[wanted[0]], rational.recalls, recalls)
        statistics = pd.DataFrame([rational.params | {"recalled": rational.recalled}])
    elif figure == "fig5":
        numbers = optimal_tables.fig5(runs)
    else:
        numbers, statistics = optimal_tables.fig6(runs, groups), optimal_tables.ablation_tests(runs)
    caption = departures(base)
    picture = optimal_plots.draw(figure, numbers, statistics, training, caption)
    files: dict[str, str | bytes] = {f"{figure}.csv": format_csv(numbers)}
    if statistics is not None:
        files[STATISTICS[figure]] = format_csv(statistics)
    files |= {f"{figure}.{kind}": render(picture, kind) for kind in ("png", "pdf")}
    FOLDER.write(out, run, {"versions": versions()}, files, overwrite=overwrite)
    return Reproduction(numbers, statistics, optimal_tables.finals(runs), caption)


def _train(
    base: Experiment, wanted: list[tuple[int, bool]], folder: Path, overwrite: bool, runner: Runner
) -> Runs:
    runs: dict[tuple[int, bool], Optimization] = {}
    names, jobs = {}, {}
    for size, attention in wanted:
        name = f"{size}-{'with' if attention else 'without'}"
        experiment = base.with_options(hidden=size, attention=attention)
        if finished := experiment.finished_in(folder / name):
            runs[size, attention] = finished
            continue
        journal = experiment.journal_in(folder / name, overwrite)
        names[name] = size, attention
        # A worker elsewhere cannot be assumed to see this disk, so it keeps no checkpoints.
        jobs[name] = partial(experiment.train, None if runner.scheduler else journal)
    for name, result in runner.results(jobs, serial_jobs=True):
        result.save(folder / name, overwrite=overwrite)
        runs[names[name]] = load_optimization(folder / name)
    return dict(sorted(runs.items()))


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
