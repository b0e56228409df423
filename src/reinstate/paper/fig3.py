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
from reinstate.report.curves import render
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
    """Fit, test and draw. Each fit is saved under `out` when it ends, and a rerun picks it up."""
    data, vectors = read(data), read_vectors(vectors)
    data = data.select(subject=data.subjects[: budget.subjects])
    if (scarce := np.bincount(data.subject_index) < LEAST_LISTS).any():
        raise DataError(
            f"Subject {abridge(data.subjects[scarce])} has fewer than {LEAST_LISTS} lists, too few "
            "to train, validate and test. Leave out such subjects."
        )
    run = {
        "data": data.fingerprint(),
        "vectors": vectors.name,
        "budget": asdict(budget),
        "seed": seed,
    }
    words = data.vocabulary
    vectors.lookup(words)

    conditions = list(_conditions(data, budget, seed))
    works = {
        f"{each.name}/{label}": Request(model, each.fitted, method, seed).work()
        for each in conditions
        for label, model, method in _models(each, vectors.only(words), words, budget)
    }
    with using_workers(workers), FOLDER.claim(out, run, overwrite=overwrite) as claim:
        runner = Runner(scheduler=scheduler, progress=progress)
        fits = carry_out_each(works, claim.folder / "fits", overwrite, runner)
        notes = sorted({note for fit in fits.values() for note in fit.model.notes})
        notes += _untested(conditions).values()
        if claim.finished and not overwrite:
            return _load(claim.folder, notes)
        result = _evaluate(conditions, fits, data, budget, seed, notes)
        claim.write(provenance(data), _files(result, budget, vectors.name))
    return result


def _load(folder: Path, notes: list[str]) -> Fig3:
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
    parts = [
        _curves(
            each,
            {label: fits[f"{each.name}/{label}"] for label in (CMR, *NETWORKS)},
            data.presented.shape[1],
            budget,
            seed,
        )
        for each in conditions
    ]
    curves, errors = (pd.concat(tables, ignore_index=True) for tables in zip(*parts, strict=True))
    return Fig3(curves, errors, _tests(errors, _untested(conditions)), notes)


def _files(result: Fig3, budget: Budget, vectors_name: str) -> Files:
    curves, errors = result.curves, result.rmse
    reduced = "" if budget == Budget() else " These fits were smaller than the paper's."
    figure = draw(curves, errors, result.tests, f"Word vectors: {vectors_name}.{reduced}")
    tables = [format_csv(table) for table in (curves, errors, result.tests)]
    files: tuple[str | bytes, ...] = render(figure, "png"), render(figure, "pdf"), *tables
    return dict(zip(FOLDER.files, files, strict=True))


def _conditions(data: RecallData, budget: Budget, seed: int) -> Iterator[Condition]:
    def split(name: str, data: RecallData, test: np.ndarray, validation: float) -> Condition:
        return Condition(name, data.select(~test), validation, data.select(test))

    def at_random(name: str, data: RecallData, share: float) -> Condition:
        test = Training(validation=share, test=share).split(data, seed) == TEST
        return split(name, data, test, share / (1 - share))

    yield at_random(MAIN, data, 0.05)
    few = data.select(subject=data.subjects[: budget.check_subjects])
    yield at_random("70-15-15", few, 0.15)
    # Lists are in order of session and number, so these are the last that each subject did.
    counts = np.bincount(few.subject_index)
    from_end = np.cumsum(counts)[few.subject_index] - np.arange(len(few))
    yield split("last-sixth", few, from_end <= np.ceil(counts / 6)[few.subject_index], 0.05)
    usual = at_random("quarter-of-training", few, 0.05)
    rank, count = shuffled_ranks(usual.fitted, seed)
    yield usual._replace(fitted=usual.fitted.select(rank < (count / 4).clip(2)), validation=0.2)


def _models(
    condition: Condition, vectors: WordVectors, words: list[str], budget: Budget
) -> Iterator[tuple[str, Model, Method]]:
    yield (
        CMR,
        PaperCMR(stop_probability_floor=STOP_FLOOR),
        CurveFit(steps=budget.optimisation_steps),
    )
    training = Training(validation=condition.validation, test=0, steps=budget.epochs, words=words)
    for label, settings in NETWORKS.items():
        yield label, Seq2Seq(**settings | {"hidden": budget.hidden, "vectors": vectors}), training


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
    return pd.concat(curves).assign(condition=condition.name), pd.concat(errors).assign(
        condition=condition.name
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
