"""Figure 3: CMR and the network, fitted to each subject, predict that subject's unseen lists."""

from collections.abc import Collection, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reinstate.analysis.distance import COMPARED, bins, curve_grids, rmse
from reinstate.data import RecallData, WordVectors, read_vectors
from reinstate.data.dataset import counted
from reinstate.data.delimited import format_csv
from reinstate.data.files import PathLike
from reinstate.data.read import DataLike, read
from reinstate.data.splits import shuffled_ranks
from reinstate.data.vectors import VectorsLike
from reinstate.errors import DataError, abridge
from reinstate.estimation import Method
from reinstate.evaluation.paired import paired_test
from reinstate.fitting import CurveFit, Fit
from reinstate.fitting.request import Request
from reinstate.models import Model, PaperCMR, Seq2Seq
from reinstate.models.runtime import using_workers
from reinstate.paper.fig3_plot import CMR, FLOOR, MAIN, NETWORK, PEOPLE, POINTER, draw
from reinstate.report.render import render
from reinstate.runs.folder import Files, Folder
from reinstate.runs.identity import provenance
from reinstate.runs.jobs import Runner
from reinstate.runs.lifecycle import carry_out_each
from reinstate.runs.progress import Progress
from reinstate.runs.scheduler import Scheduler
from reinstate.runs.tables import read_table
from reinstate.training import Training
from reinstate.training.method import TEST

FOLDER = Folder(
    "reinstate-fig3",
    files=("fig3.png", "fig3.pdf", "curves.csv", "rmse.csv", "tests.csv"),
    entries=("budget", "versions"),
)
NETWORKS: dict[str, dict[str, Any]] = {
    NETWORK: Seq2Seq.AS_IN_PAPER,
    "seq2seq_intruding": Seq2Seq.AS_IN_PAPER | {"allow_intrusions": True},
    POINTER: {"individual": True},
}
LEAST_LISTS = 4
# The curves of one list are little but zeros and ones, so their errors are not tested.
LEAST_TEST_LISTS = 2
# The paper's model has no floor. This is about how often PEERS's subjects recall nothing.
STOP_FLOOR = 2.5e-4


@dataclass(frozen=True)
class Budget:
    """How much work is done. The checks repeat all of it, so they take only the first subjects."""

    subjects: int | None = None
    check_subjects: int = 16
    hidden: int = 128
    epochs: int = 500
    optimisation_steps: int = 300
    simulated_lists: int = 200


QUICK = Budget(
    subjects=12, check_subjects=3, hidden=32, epochs=10, optimisation_steps=30, simulated_lists=50
)


class Condition(NamedTuple):
    """A way to split lists: those to fit, of which a share validates the network, and to test."""

    name: str
    fitted: RecallData
    validation: float
    test: RecallData


class Fig3(NamedTuple):
    """The numbers behind the figure, and what a reader must know of them."""

    curves: pd.DataFrame
    rmse: pd.DataFrame
    tests: pd.DataFrame
    notes: list[str]


def reproduce_fig3(
    data: DataLike,
    out: PathLike,
    *,
    vectors: VectorsLike = None,
    budget: Budget = Budget(),
    seed: int = 0,
    overwrite: bool = False,
    scheduler: Scheduler | None = None,
    workers: int | None = None,
    progress: Progress | None = None,
) -> Fig3:
    """Fit, test and draw Figure 3 in the folder `out`, and return its tables.

    Each fit is saved when it ends, and a rerun picks it up.
    """
    data = read(data)
    vectors = read_vectors(vectors)
    data = data.select(subject=data.subjects[: budget.subjects])
    too_few_lists = np.bincount(data.subject_index) < LEAST_LISTS
    if too_few_lists.any():
        raise DataError(
            f"Subject {abridge(data.subjects[too_few_lists])} has fewer than {LEAST_LISTS} lists, "
            "too few to train, validate and test. Leave out such subjects."
        )
    run = {
        "data": data.fingerprint(),
        "vectors": vectors.name,
        "budget": asdict(budget),
        "seed": seed,
    }
    words = data.vocabulary
    # A word without a vector is refused here, before any fitting.
    vectors.lookup(words)

    conditions = list(_conditions(data, budget, seed))
    works = {}
    for condition in conditions:
        for label, model, method in _models(condition, vectors.only(words), words, budget):
            request = Request(model, condition.fitted, method, seed)
            works[f"{condition.name}/{label}"] = request.work()
    with using_workers(workers), FOLDER.claim(out, run, overwrite=overwrite) as claim:
        runner = Runner(scheduler=scheduler, progress=progress)
        fits = carry_out_each(works, claim.folder / "fits", overwrite, runner)
        model_notes: set[str] = set()
        for fit in fits.values():
            model_notes.update(fit.model.notes)
        notes = [*sorted(model_notes), *_untested(conditions).values()]
        if claim.finished and not overwrite:
            return _load(claim.folder, notes)
        result = _evaluate(conditions, fits, data, budget, seed, notes)
        claim.write(provenance(data), _files(result, budget, vectors.name))
    return result


def _load(folder: Path, notes: list[str]) -> Fig3:
    """The tables in a finished folder."""
    FOLDER.open(folder)
    text = ["condition", "measure", "network"]
    return Fig3(
        read_table(folder / "curves.csv", ["condition"], text, ["x"]),
        read_table(folder / "rmse.csv", ["condition"], text),
        read_table(folder / "tests.csv", ["condition"], text, ["subjects", "below_zero"]),
        notes,
    )


def _evaluate(
    conditions: list[Condition],
    fits: dict[str, Fit],
    data: RecallData,
    budget: Budget,
    seed: int,
    notes: list[str],
) -> Fig3:
    """The curves, errors and tests of every condition, from the fits."""
    length = data.presented.shape[1]
    all_curves, all_errors = [], []
    for condition in conditions:
        own_fits = {label: fits[f"{condition.name}/{label}"] for label in (CMR, *NETWORKS)}
        curves, errors = _curves(condition, own_fits, length, budget, seed)
        all_curves.append(curves)
        all_errors.append(errors)
    curves = pd.concat(all_curves, ignore_index=True)
    errors = pd.concat(all_errors, ignore_index=True)
    return Fig3(curves, errors, _tests(errors, _untested(conditions)), notes)


def _files(result: Fig3, budget: Budget, vectors_name: str) -> Files:
    """The content of each file of the folder, by its name."""
    caption = f"Word vectors: {vectors_name}."
    if budget != Budget():
        caption += " These fits were smaller than the paper's."
    figure = draw(result.curves, result.rmse, result.tests, caption)
    return {
        "fig3.png": render(figure, "png"),
        "fig3.pdf": render(figure, "pdf"),
        "curves.csv": format_csv(result.curves),
        "rmse.csv": format_csv(result.rmse),
        "tests.csv": format_csv(result.tests),
    }


def _conditions(data: RecallData, budget: Budget, seed: int) -> Iterator[Condition]:
    """The paper's split of the lists, and then three checks of it on the first subjects."""
    yield _random_split(MAIN, data, 0.05, seed)
    first_subjects = data.select(subject=data.subjects[: budget.check_subjects])
    yield _random_split("70-15-15", first_subjects, 0.15, seed)
    yield _last_sixth(first_subjects)
    yield _quarter_of_training(first_subjects, seed)


def _random_split(name: str, data: RecallData, share: float, seed: int) -> Condition:
    """A condition with this share of all lists for the test, and as many for validation."""
    is_test = Training(validation=share, test=share).split(data, seed) == TEST
    share_of_fitted = share / (1 - share)
    return Condition(name, data.select(~is_test), share_of_fitted, data.select(is_test))


def _last_sixth(data: RecallData) -> Condition:
    """The condition that tests on the last sixth of each subject's lists."""
    # Lists are in order of subject, session and number. A subject's last is 1 from the end.
    counts = np.bincount(data.subject_index)
    from_end = np.cumsum(counts)[data.subject_index] - np.arange(len(data))
    is_test = from_end <= np.ceil(counts / 6)[data.subject_index]
    return Condition("last-sixth", data.select(~is_test), 0.05, data.select(is_test))


def _quarter_of_training(data: RecallData, seed: int) -> Condition:
    """The paper's split, with only a quarter of each subject's fitted lists, and at least two."""
    full = _random_split("quarter-of-training", data, 0.05, seed)
    rank, count = shuffled_ranks(full.fitted, seed)
    is_kept = rank < np.maximum(count / 4, 2)
    return Condition(full.name, full.fitted.select(is_kept), 0.2, full.test)


def _models(
    condition: Condition, vectors: WordVectors, words: list[str], budget: Budget
) -> Iterator[tuple[str, Model, Method]]:
    """The label, model and fitting method of CMR and of each network."""
    cmr = PaperCMR(stop_probability_floor=STOP_FLOOR)
    yield CMR, cmr, CurveFit(steps=budget.optimisation_steps)
    training = Training(validation=condition.validation, test=0, steps=budget.epochs, words=words)
    for label, settings in NETWORKS.items():
        options = settings | {"hidden": budget.hidden, "vectors": vectors}
        yield label, Seq2Seq(**options), training


def _curves(
    condition: Condition, fits: dict[str, Fit], length: int, budget: Budget, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Everyone's curves on the test lists, and each predictor's RMSE against people's."""
    test = condition.test
    repeats = max(1, round(budget.simulated_lists * len(test.subjects) / len(test)))
    sources = {
        label: each.simulate(test, repeats=repeats, seed=seed) for label, each in fits.items()
    }
    # No model can be expected to predict a few lists much better than the subject's others do.
    sources |= {PEOPLE: test, FLOOR: condition.fitted}
    grids = {label: curve_grids(data, length) for label, data in sources.items()}
    curves, errors = [], []
    for measure in COMPARED:
        index = pd.MultiIndex.from_product(
            [test.subjects, bins(measure, length)], names=["subject", "x"]
        )
        values = {label: grid[measure].ravel() for label, grid in grids.items()}
        curves.append(pd.DataFrame(values, index).assign(measure=measure).reset_index())
        observed = grids[PEOPLE][measure]
        distances = {label: rmse(observed, grids[label][measure]) for label in (*fits, FLOOR)}
        errors.append(pd.DataFrame({"subject": test.subjects, "measure": measure, **distances}))
    return (
        pd.concat(curves).assign(condition=condition.name),
        pd.concat(errors).assign(condition=condition.name),
    )


def _untested(conditions: list[Condition]) -> dict[str, str]:
    """The conditions with too few test lists for a statistical test, each with a note on why."""
    notes = {}
    for condition in conditions:
        test = condition.test
        scarce = test.subjects[np.bincount(test.subject_index) < LEAST_TEST_LISTS]
        if len(scarce):
            notes[condition.name] = (
                f"{condition.name} has no p-values, because curves come from one test list for "
                f"{counted(len(scarce), 'subject')} ({abridge(scarce)}). Use subjects with more "
                "lists."
            )
    return notes


def _tests(errors: pd.DataFrame, untested: Collection[str]) -> pd.DataFrame:
    """Mean RMSEs, and the Wilcoxon test of each network's minus CMR's, blank where `untested`."""
    tests = []
    for (condition, measure), rows in errors.groupby(["condition", "measure"], sort=False):
        for network in NETWORKS:
            test = paired_test((rows[network] - rows[CMR]).to_numpy())
            if condition in untested:
                test |= {"w": np.nan, "p": np.nan}
            tests.append(
                {
                    "condition": condition,
                    "measure": measure,
                    "network": network,
                    "network_rmse": rows[network].mean(),
                    "cmr_rmse": rows[CMR].mean(),
                    FLOOR: rows[FLOOR].mean(),
                    **test,
                }
            )
    return pd.DataFrame(tests)
