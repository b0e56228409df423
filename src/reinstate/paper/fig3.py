"""Figure 3: CMR and the network, fitted to each subject, predict that subject's unseen lists."""

from collections.abc import Mapping
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from reinstate.data import RecallData, read_vectors
from reinstate.data.delimited import format_csv
from reinstate.data.files import PathLike
from reinstate.data.read import DataLike, read
from reinstate.data.vectors import VectorsLike
from reinstate.errors import DataError, abridge
from reinstate.fitting import Fit
from reinstate.fitting.request import Request
from reinstate.models.runtime import using_workers
from reinstate.paper import fig3_claims, fig3_page
from reinstate.paper import fig3_design as design
from reinstate.paper import fig3_tables as tables
from reinstate.paper.claims import Claim, claims_table, without_verdicts
from reinstate.paper.fig3_design import QUICK, Budget, Condition
from reinstate.runs.folder import Files, Folder
from reinstate.runs.identity import provenance
from reinstate.runs.jobs import Runner
from reinstate.runs.journal import Piece
from reinstate.runs.lifecycle import Work, carry_out_each
from reinstate.runs.progress import Progress, part_of
from reinstate.runs.scheduler import Scheduler
from reinstate.runs.tables import read_table

__all__ = ["QUICK", "Budget", "Fig3", "reproduce_fig3"]

FIRST_FILES = ("fig3.png", "fig3.pdf", "curves.csv", "rmse.csv", "tests.csv")
FOLDER = Folder(
    "reinstate-fig3",
    files=(
        *FIRST_FILES,
        *("likelihood.csv", "ablations.csv", "claims.csv"),
        *("ablations.png", "reinstatement.png", "report.html"),
    ),
    entries=("budget", "versions"),
    files_of_version_1=lambda _record, _folder: list(FIRST_FILES),
    reports=(),
)
LEAST_LISTS = 4
# About this share of the work is fitting, and the rest is simulating and scoring.
FITTING_SHARE = 0.9


class Fig3(NamedTuple):
    """The numbers behind the figure, and what a reader must know of them.

    `likelihood` and `ablations` are None for a folder that was saved without them.
    """

    curves: pd.DataFrame
    rmse: pd.DataFrame
    tests: pd.DataFrame
    notes: list[str]
    likelihood: pd.DataFrame | None = None
    ablations: pd.DataFrame | None = None
    is_quick: bool = False

    @property
    def claims(self) -> list[Claim]:
        """The paper's claims, with each method's verdict unless the run was a quick one."""
        claims = fig3_claims.claims(self.curves, self.tests)
        return without_verdicts(claims) if self.is_quick else claims


def reproduce_fig3(
    data: DataLike,
    out: PathLike,
    *,
    vectors: VectorsLike = None,
    budget: Budget = Budget(),  # noqa: B008
    seed: int = 0,
    overwrite: bool = False,
    scheduler: Scheduler | None = None,
    workers: int | None = None,
    progress: Progress | None = None,
) -> Fig3:
    """Fit, test and draw Figure 3 in the folder `out`, and return its tables.

    Each fit and each simulation is saved when it ends, and a rerun picks it up.
    """
    data = read(data)
    vectors = read_vectors(vectors)
    data = data.select(subject=data.subjects[: budget.subjects])
    _require_enough_lists(data)
    run = {
        "data": data.fingerprint(),
        "vectors": vectors.name,
        "budget": asdict(budget),
        "seed": seed,
    }
    words = data.vocabulary
    # A word without a vector is refused here, before any fitting.
    vectors.lookup(words)
    vectors = vectors.only(words)

    conditions = design.conditions(data, budget, seed)
    works = {}
    model_notes: set[str] = set()
    for condition in conditions:
        for label, (model, method) in design.models(condition, vectors, words, budget).items():
            request = Request(model, condition.fitted, method, seed)
            works[f"{condition.name}/{label}"] = request.work()
            model_notes.update(model.notes)
    notes = [*sorted(model_notes), *tables.untested(conditions).values()]

    with using_workers(workers), FOLDER.claim(out, run, overwrite=overwrite) as claim:
        if claim.finished and not overwrite:
            _require_same_vectors(works, claim.folder / "fits")
            return _load(claim.folder, notes)._replace(is_quick=budget == QUICK)
        fitting = Runner(scheduler=scheduler, progress=part_of(progress, 0, FITTING_SHARE))
        fits = carry_out_each(works, claim.folder / "fits", overwrite, fitting)
        predicting = Runner(claim.journal, progress=part_of(progress, FITTING_SHARE, 1))
        length = data.presented.shape[1]
        predictions = _predict(conditions, fits, length, budget, seed, predicting)
        result = _tabulate(conditions, predictions, length, notes)
        attention = fig3_page.heat_maps(fits, conditions[-1].test)
        about = _about(data, vectors.name, budget, seed)
        result = result._replace(is_quick=budget == QUICK)
        claim.write(provenance(data), _files(result, attention, about))
    return result


def _require_enough_lists(data: RecallData) -> None:
    """Refuse subjects whose lists cannot be split three ways."""
    too_few_lists = np.bincount(data.subject_index) < LEAST_LISTS
    if too_few_lists.any():
        raise DataError(
            f"Subject {abridge(data.subjects[too_few_lists])} has fewer than {LEAST_LISTS} lists, "
            "too few to train, validate and test. Leave out such subjects."
        )


def _require_same_vectors(works: Mapping[str, Work], fits: Path) -> None:
    """Refuse other word vectors of the same name, which only a network's own folder can tell."""
    name = f"{design.MAIN}/{design.LITERAL}"
    if (fits / name).is_dir():
        with works[name].kind.claim(fits / name, works[name].run, overwrite=False):
            pass


def _predict(
    conditions: list[Condition],
    fits: Mapping[str, Fit],
    length: int,
    budget: Budget,
    seed: int,
    runner: Runner,
) -> dict[str, dict[str, Piece]]:
    """Each fit's predictions of its test lists, by condition and then by label."""
    test_lists = {condition.name: condition.test for condition in conditions}

    def predict(fit: Fit, test: RecallData, _progress: Progress) -> Piece:
        return tables.predict(fit, test, length, budget, seed)

    jobs = {}
    for name, fit in fits.items():
        condition, label = name.split("/")
        jobs[f"{condition}.{label}"] = partial(predict, fit, test_lists[condition])
    predictions: dict[str, dict[str, Piece]] = {name: {} for name in test_lists}
    for name, piece in zip(fits, runner.pieces(jobs), strict=True):
        condition, label = name.split("/")
        predictions[condition][label] = piece
    return predictions


def _tabulate(
    conditions: list[Condition],
    predictions: dict[str, dict[str, Piece]],
    length: int,
    notes: list[str],
) -> Fig3:
    """The tables of every condition, from the fits' predictions."""
    *splits, ablated = conditions
    all_curves, all_errors, likelihoods = [], [], []
    for condition in splits:
        curves, errors = tables.curves_and_errors(condition, predictions[condition.name], length)
        all_curves.append(curves)
        all_errors.append(errors)
        likelihoods.append(tables.likelihoods(condition, predictions[condition.name]))
    errors = pd.concat(all_errors, ignore_index=True)
    return Fig3(
        curves=pd.concat(all_curves, ignore_index=True),
        rmse=errors,
        tests=tables.tests(errors, tables.untested(conditions)),
        notes=notes,
        likelihood=pd.concat(likelihoods, ignore_index=True),
        ablations=tables.ablations(
            ablated, predictions[ablated.name], predictions[design.QUARTER], length
        ),
    )


def _about(data: RecallData, vectors_name: str, budget: Budget, seed: int) -> str:
    """Sentences that say what the figure was made from."""
    about = f"Subjects: {len(data.subjects)}. Word vectors: {vectors_name}. Seed: {seed}."
    if budget != Budget():
        about += " These fits were smaller than the paper's."
    return about


def _files(result: Fig3, attention: Figure | None, about: str) -> Files:
    """The content of each file of the folder, by its name."""
    likelihood = cast(pd.DataFrame, result.likelihood)
    ablations = cast(pd.DataFrame, result.ablations)
    named_tables = {
        "curves.csv": result.curves,
        "rmse.csv": result.rmse,
        "tests.csv": result.tests,
        "likelihood.csv": likelihood,
        "ablations.csv": ablations,
        "claims.csv": claims_table(result.claims),
    }
    notes = [*fig3_page.likelihood_sentences(likelihood), *result.notes]
    files = fig3_page.pictures_and_page(
        result.curves, result.rmse, result.tests, result.claims, ablations, attention, about, notes
    )
    return files | {name: format_csv(table) for name, table in named_tables.items()}


def _load(folder: Path, notes: list[str]) -> Fig3:
    """The tables in a finished folder."""
    record = FOLDER.open(folder)
    text = ["condition", "measure", "network", "label", "method"]
    result = Fig3(
        read_table(folder / "curves.csv", ["condition"], text, ["x"]),
        read_table(folder / "rmse.csv", ["condition"], text),
        read_table(folder / "tests.csv", ["condition"], text, ["subjects", "below_zero"]),
        notes,
    )
    if "likelihood.csv" not in record["files"]:
        note = (
            f"This result was saved by reinstate {record['outcome']['versions']['reinstate']}, "
            "with the paper's method alone. Give --overwrite to add the other methods and the page."
        )
        return result._replace(notes=[*notes, note])
    return result._replace(
        likelihood=read_table(folder / "likelihood.csv", ["condition"], text),
        ablations=read_table(folder / "ablations.csv", ["label"], text, ["subjects"]),
    )
