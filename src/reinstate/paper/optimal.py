"""Figures 4, 5 and 6: networks trained by reward, which the figures share through one folder."""

import hashlib
from typing import NamedTuple

import pandas as pd

from reinstate.data import RecallData
from reinstate.data.delimited import format_csv
from reinstate.data.files import PathLike
from reinstate.data.read import DataLike, read
from reinstate.data.run_file import Record
from reinstate.errors import ReinstateError, require_at_least, suggest
from reinstate.models import Seq2Seq
from reinstate.models.runtime import using_workers
from reinstate.paper import optimal_plots, optimal_tables
from reinstate.paper.claims import Claim, Picture, claims_page, claims_table, without_verdicts
from reinstate.paper.optimal_caption import departures, method_name
from reinstate.paper.optimal_claims import judge_claims
from reinstate.paper.optimal_folder import (
    FIGURES,
    FOLDER,
    STATISTICS,
    add_figure,
    has_figure,
    lost_files,
    read_figure,
)
from reinstate.paper.optimal_networks import Runs, network_table, networks_needed, train_networks
from reinstate.paper.patients import read_patients
from reinstate.paper.rational import rational_cmr
from reinstate.report.render import render
from reinstate.runs.folder import Files
from reinstate.runs.jobs import Runner
from reinstate.runs.progress import Progress
from reinstate.runs.scheduler import Scheduler
from reinstate.training import RewardTraining
from reinstate.training.reward.experiment import Experiment
from reinstate.training.reward.optimizer import holds_paper_recipe, prepare
from reinstate.training.reward.pool import WordsLike

SIZES = (32, 64, 128)
SEEDS = 8
# Figure 6 compares capacities, which a small network that fails to find forward recall would blur.
PRETRAINING = {"fig4": "people", "fig5": "people", "fig6": "serial"}
TITLES = {
    "fig4": "Figure 4: optimal recall, and the way to it",
    "fig5": "Figure 5: attention and the size of the network",
    "fig6": "Figure 6: recall without attention",
}


class Reproduction(NamedTuple):
    """A figure, and what it says of the paper.

    Attributes:
        numbers, statistics: every number that is drawn, and the figure's tests or optimum.
        networks: how each network ended, with a row for each size, kind and seed.
        opened: whether the folder had the figure already, so that nothing was written.
    """

    numbers: pd.DataFrame
    statistics: pd.DataFrame | None
    networks: pd.DataFrame
    caption: str
    claims: list[Claim]
    opened: bool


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
    seeds: int | None = None,
    overwrite: bool = False,
    scheduler: Scheduler | None = None,
    workers: int | None = None,
    progress: Progress | None = None,
) -> Reproduction:
    """Train the networks that the figure needs, unless `out` has them, and judge its claims.

    Args:
        network: gives the vectors and every option but `hidden` and `attention`.
        training: unless it names a pre-training, Figures 4 and 5 learn from `people` first, and
            Figure 6 learns serial order.
        people: the recalls that the networks learn first, and that Figure 4 sets beside theirs.
        patients: for Figure 6, a CSV file of curves: `group`, `measure`, `x`, `value`, `error`.
        seeds: how many networks of each kind are trained, from `seed` on. By default 8, or 1 if
            the training is quick or by the paper's recipe, which is ten times as long.
    """
    if figure not in FIGURES:
        raise ReinstateError(f"There is no figure {figure!r}. {suggest(figure, FIGURES)}")
    if not overwrite and holds_paper_recipe(out):
        training = training.with_defaults(recipe="paper")
    shared_training = training
    if training.recipe == "fast":
        training = training.with_defaults(pretrain=PRETRAINING[figure])
    if seeds is None:
        seeds = 1 if training.quick or training.recipe == "paper" else SEEDS
    require_at_least(1, seeds=seeds)

    # Read first, so that a bad file is not found out after the training.
    learns_people = training.pretrain == "people"
    recalls = read(people) if learns_people or figure == "fig4" else None
    patient_curves = read_patients(patients) if patients else None
    untrained = (network or Seq2Seq()).replace()
    base = prepare(untrained, training, words, seed, recalls if learns_people else None)
    inputs = _inputs(training, recalls, patient_curves if figure == "fig6" else None)
    keys = networks_needed(figure, sizes, range(seed, seed + seeds))
    runner = Runner(scheduler=scheduler, progress=progress)

    run = _run(base, shared_training, sizes, seeds)
    with using_workers(workers), FOLDER.claim(out, run, overwrite=overwrite) as claim:
        is_saved = has_figure(claim, figure, inputs)
        runs = train_networks(base, keys, claim.folder / "runs", overwrite, runner)
        networks = network_table(runs)
        if is_saved:
            numbers, statistics = read_figure(claim, figure)
        else:
            numbers, statistics = _tables(figure, base, runs, networks, recalls, patient_curves)
        lost = lost_files(claim, figure) if is_saved else []
        claims = judge_claims(figure, networks, training.length, method_name(base))
        caption = departures(base, seeds)
        if training.quick:
            claims = without_verdicts(claims)
            caption = f"A quick run, too short to test any claim. {caption}"
        opened = is_saved and not lost
        result = Reproduction(numbers, statistics, networks, caption, claims, opened)
        if not opened:
            files = _files(figure, result, training)
            if is_saved:
                files = {name: files[name] for name in lost}
            add_figure(claim, figure, inputs, files)
    return result


def _run(base: Experiment, training: RewardTraining, sizes: tuple[int, ...], seeds: int) -> Record:
    """What the figures of one folder have in common."""
    run = base.run | {"training": training.record, "sizes": list(sizes)}
    run.pop("people", None)
    if seeds > 1:
        run["seeds"] = seeds
    return run


def _inputs(
    training: RewardTraining, people: RecallData | None, patients: pd.DataFrame | None
) -> Record:
    """What one figure has of its own: its pre-training, and hashes of its data."""
    inputs: Record = {"pretrain": training.pretrain}
    if people is not None:
        inputs["people"] = people.fingerprint()
    if patients is not None:
        inputs["patients"] = hashlib.sha256(format_csv(patients).encode()).hexdigest()
    return inputs


def _tables(
    figure: str,
    base: Experiment,
    runs: Runs,
    networks: pd.DataFrame,
    people: RecallData | None,
    patients: pd.DataFrame | None,
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """A figure's numbers and statistics, from its trained networks."""
    if figure == "fig5":
        return optimal_tables.fig5(runs), None
    if figure == "fig6":
        numbers = optimal_tables.fig6(runs, networks, patients)
        return numbers, optimal_tables.ablation_tests(runs, networks)
    assert people is not None
    rational = rational_cmr(lists=min(base.training.checkpoint_lists, 1000), seed=base.seed)
    optimum = pd.DataFrame([rational.params | {"recalled": rational.recalled}])
    return optimal_tables.fig4(runs, rational.recalls, people), optimum


def _files(figure: str, result: Reproduction, training: RewardTraining) -> Files:
    """The content of each of a figure's files, by its name."""
    drawing = optimal_plots.draw(
        figure, result.numbers, result.statistics, training, result.caption
    )
    png = render(drawing, "png")
    picture = Picture(f"Figure {figure.removeprefix('fig')}", png)
    files: dict[str, str | bytes] = {
        f"{figure}.csv": format_csv(result.numbers),
        f"{figure}_networks.csv": format_csv(result.networks),
        f"{figure}_claims.csv": format_csv(claims_table(result.claims)),
        f"{figure}.png": png,
        f"{figure}.pdf": render(drawing, "pdf"),
        f"{figure}.html": claims_page(TITLES[figure], result.claims, [picture], [result.caption]),
    }
    if result.statistics is not None:
        files[STATISTICS[figure]] = format_csv(result.statistics)
    return files
