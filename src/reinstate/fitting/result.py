"""A finished fit, and the way back to one that was saved."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from reinstate.data import RecallData
from reinstate.data.dataset import counted
from reinstate.data.delimited import format_csv
from reinstate.data.files import PathLike
from reinstate.data.read import DataLike
from reinstate.data.vectors import VectorsLike
from reinstate.errors import ModelError, StorageError, abridge
from reinstate.fitting import storage, weights
from reinstate.fitting.folder import RUN
from reinstate.fitting.record import Record, describe_model
from reinstate.likelihood import score
from reinstate.likelihood.masks import MASKS, Mask
from reinstate.models import Model, make_model
from reinstate.simulation import Trace, simulate, trace


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A model with fitted parameter values, or a trained network.

    Attributes:
        table: `subject`, `nll` and a column a parameter. A pooled fit has one row, whose subject
            is `pooled`.
        diagnostics: row for row, the `lists` and `events` fitted, whether the search `converged`,
            and the names of the parameters `at_bound`. Some methods add columns.
        run: what was asked for.
        outcome: the data's size, the responses removed, the time taken and the versions used.
        masks: the masks fitted with, or None if they were a user's own and the fit was reloaded.
        words: the words of the lists fitted, if the model has vectors for them.
    """

    model: Model
    table: pd.DataFrame
    diagnostics: pd.DataFrame
    run: Record
    outcome: Record
    masks: tuple[Mask, ...] | None
    words: tuple[str, ...] = ()

    def summary(self) -> str:
        """The result, in a line."""
        who = "all lists pooled" if self.run["pooled"] else counted(len(self.table), "subject")
        bound = f", {(self.diagnostics['at_bound'] != '').sum()} with a parameter at a bound"
        return (
            f"{self.model.name} on {who}: NLL {self.table['nll'].sum():,.2f}, "
            f"{(~self.diagnostics['converged']).sum()} not converged"
            f"{bound if self.model.parameters else ''}"
        )

    def __repr__(self) -> str:
        return f"<Fit: {self.summary()}>"

    def at_bound(self) -> pd.DataFrame:
        """Row for row with `table`, whether each parameter ended at a bound."""
        flags = self.diagnostics["at_bound"].str.get_dummies(" ")
        return flags.reindex(columns=self.model.parameter_names, fill_value=0).astype(bool)

    def cautions(self) -> list[str]:
        """What a reader of this fit must know."""
        unsettled = self.diagnostics.loc[~self.diagnostics["converged"], "subject"]
        cautions = {
            f"The search had not converged for subject {abridge(unsettled, 20)}. Allow it more "
            "steps, or try another seed.": len(unsettled),
            "Stops were not scored, so the stop parameters say nothing of when people stop, and "
            "simulated recall goes on too long.": "termination" in self.run["masks"],
        }
        return [caution for caution, applies in cautions.items() if applies] + self.model.notes

    def score(self, data: DataLike, **options: Any) -> pd.DataFrame:
        """`reinstate.score` at the fitted values, by default with the likelihood fitted."""
        if self.masks is None and "mask" not in options:
            raise ModelError(
                f"This fit used the masks {self.run['masks']}, and a function cannot be saved. "
                "Pass it again as mask=, or pass mask=None to score every event."
            )
        fitted = {name: self.run[name] for name in ("lb", "unordered", "seed")}
        fitted["mask"] = self.masks
        return score(self.model, data, self.table, **fitted | options)

    def simulate(self, data: DataLike, **options: Any) -> RecallData:
        """`reinstate.simulate` at the fitted values."""
        return simulate(self.model, data, self.table, **options)

    def trace(self, data: DataLike) -> Trace:
        """`reinstate.trace` at the fitted values."""
        return trace(self.model, data, self.table)

    def save(self, folder: PathLike, *, overwrite: bool = False) -> None:
        """Write the fit to a folder. One that holds another run is kept, unless `overwrite`."""
        files: dict[str, str | bytes] = {
            storage.FITS: format_csv(self.table),
            storage.DIAGNOSTICS: format_csv(self.diagnostics),
        }
        if self.words:
            files[storage.WEIGHTS] = weights.serialise(self.model, self.words)
        storage.FOLDER.write(folder, self.run, self.outcome, files, overwrite=overwrite)


def load(folder: PathLike, *, model: Model | None = None, vectors: VectorsLike = None) -> Fit:
    """Open a saved fit.

    Args:
        model: a user's own model, since files hold no code.
        vectors: the word vectors again, if the model is to meet words that it was not fitted to.
    """
    record = storage.FOLDER.read(folder)
    try:
        run, outcome = record["run"], record["outcome"]
        saved, masks = run["model"], [MASKS.get(name) for name in run["masks"]]
        words: tuple[str, ...] = ()
        if saved["built_in"] and "vectors" in saved["options"]:
            model, roster = weights.restore(Path(folder) / storage.WEIGHTS, saved, vectors)
            words = roster.words
        elif saved["built_in"] and model is None:
            model = make_model(saved["name"], **saved["options"], **saved["bounds"])
        elif model is None or describe_model(model) != saved:
            raise StorageError(
                f"{folder} holds a fit of {saved['name']}, with the options {saved['options']} and "
                f"the bounds {saved['bounds']}. In Python, pass that model to load as model=."
            )
    except (KeyError, TypeError) as error:
        raise StorageError(f"{folder}: {RUN} is damaged ({error!r}). Fit again.") from None
    table, diagnostics = storage.read_tables(folder, model.parameter_names)
    known = tuple(mask for mask in masks if mask is not None)
    return Fit(
        model, table, diagnostics, run, outcome, known if len(known) == len(masks) else None, words
    )
