"""Figures 4, 5 and 6: networks trained by reward, which the figures share through one folder."""

import dataclasses
from pathlib import Path
from typing import NamedTuple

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
from reinstate.paper.patients import read_patients
from reinstate.paper.rational import rational_cmr
from reinstate.report.render import render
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
    "fig4.csv",
    "fig4.png",
    "fig4.pdf",
    "fig5.csv",
    "fig5.png",
    "fig5.pdf",
    "fig6.csv",
    "fig6.png",
    "fig6.pdf",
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
    patient_curves = read_patients(patients) if patients else None
    base = prepare(network or Seq2Seq(), training, words, seed)
    run = base.run | {"sizes": list(sizes)}
    wanted = _networks_needed(figure, sizes)
    runner = Runner(scheduler=scheduler, progress=progress)
    with using_workers(workers), FOLDER.claim(out, run, overwrite=overwrite) as claim:
        runs = _train(base, wanted, claim.folder / "runs", overwrite, runner)
        result = _reproduction(figure, base, runs, recalls, patient_curves)
        claim.write({"versions": versions()}, _files(figure, result, training))
    return result


def _networks_needed(figure: str, sizes: tuple[int, ...]) -> list[tuple[int, bool]]:
    """The size of each network in a figure and whether it has attention, the largest first."""
    largest_first = sorted(sizes, reverse=True)
    if figure == "fig4":
        largest_first = largest_first[:1]
    networks = []
    for size in largest_first:
        networks.append((size, True))
        if figure == "fig6":
            networks.append((size, False))
    return networks


def _reproduction(
    figure: str,
    base: Experiment,
    runs: Runs,
    recalls: RecallData | None,
    patient_curves: pd.DataFrame | None,
) -> Reproduction:
    """A figure's numbers, from the trained networks. Only Figure 4 has people's `recalls`."""
    statistics = None
    if recalls is not None:
        rational = rational_cmr(lists=min(base.training.checkpoint_lists, 1000), seed=base.seed)
        numbers = optimal_tables.fig4(runs[max(runs)], rational.recalls, recalls)
        statistics = pd.DataFrame([rational.params | {"recalled": rational.recalled}])
    elif figure == "fig5":
        numbers = optimal_tables.fig5(runs)
    else:
        numbers = optimal_tables.fig6(runs, patient_curves)
        statistics = optimal_tables.ablation_tests(runs)
    return Reproduction(
        numbers, statistics, optimal_tables.last_checkpoints(runs), departures(base)
    )


def _files(figure: str, result: Reproduction, training: RewardTraining) -> Files:
    """The content of each of a figure's files, by its name."""
    picture = optimal_plots.draw(
        figure, result.numbers, result.statistics, training, result.caption
    )
    files: dict[str, str | bytes] = {f"{figure}.csv": format_csv(result.numbers)}
    if result.statistics is not None:
        files[STATISTICS[figure]] = format_csv(result.statistics)
    files[f"{figure}.png"] = render(picture, "png")
    files[f"{figure}.pdf"] = render(picture, "pdf")
    return files


def _train(
    base: Experiment, wanted: list[tuple[int, bool]], folder: Path, overwrite: bool, runner: Runner
) -> Runs:
    """The trained networks, by their size and whether they attend."""
    names, works = {}, {}
    for size, attention in wanted:
        name = f"{size}-with" if attention else f"{size}-without"
        names[size, attention] = name
        works[name] = base.with_options(hidden=size, attention=attention).work
    trained = carry_out_each(works, folder, overwrite, runner, serial_jobs=True)
    return {key: trained[name] for key, name in sorted(names.items())}


def departures(experiment: Experiment) -> str:
    """Sentences for a caption, on where these settings differ from the paper's text."""
    model = experiment.model
    training = experiment.training
    differences = []
    if training.pretrain != "set":
        pretraining = "no" if training.pretrain == "none" else training.pretrain
        differences.append(f"{pretraining} pre-training in place of the Sinkhorn set loss")
    if model.retrieval == "softmax":
        temperature = f"{training.temperature:g}" if training.temperature else "learned"
        differences.append(
            f"retrieval by a softmax (temperature {temperature}) in place of raw cosines"
        )
    if not training.key_gradient:
        differences.append("no gradient through the memory table's keys")
    if model.readout == "pointer":
        differences.append("a pointer in place of the inverse embedding")

    defaults = dataclasses.asdict(RewardTraining(pretrain=training.pretrain))
    changed = []
    for name, value in dataclasses.asdict(training).items():
        if value != defaults[name]:
            changed.append(f"{name} {value:g}")

    sentences = [f"Differences from the paper's text: {'; '.join(differences) or 'none'}."]
    if changed:
        sentences.append(f"Other settings changed: {', '.join(changed)}.")
    sentences.append(f"Word vectors: {model.vectors.name}. Seed {experiment.seed}.")
    sentences.append("No item or output is left out.")
    return " ".join(sentences)
