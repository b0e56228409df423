"""A finished fit, and the way back to one that was saved."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reinstate.data import RecallData
from reinstate.data.dataset import counted
from reinstate.data.delimited import format_csv
from reinstate.data.files import PathLike
from reinstate.data.read import DataLike, read
from reinstate.data.vectors import VectorsLike
from reinstate.errors import ModelError, StorageError, require_at_least
from reinstate.fitting import prose, storage, weights
from reinstate.fitting.folder import RUN
from reinstate.fitting.hierarchy import inference
from reinstate.fitting.record import Record, describe_model
from reinstate.likelihood import score
from reinstate.likelihood.masks import MASKS, Mask
from reinstate.models import Model, make_model
from reinstate.models.networks import NetworkModel
from reinstate.models.values import values_by_subject
from reinstate.simulation import Trace, trace
from reinstate.simulation.sampling import simulate_values


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A model with fitted parameter values, or a trained network.

    Attributes:
        table: `subject`, `nll`, a column a parameter, and any intervals' `NAME_low` and
            `NAME_high`. A pooled fit has one row, whose subject is `pooled`.
        diagnostics: row for row, the `lists` and `events` fitted, whether the search `converged`,
            and the names of the parameters `at_bound`. Some methods add columns.
        run: what was asked for.
        outcome: the data's size, the responses removed, the time taken, the versions used, and
            any subjects who `failed`, with their errors.
        masks: the masks fitted with, or None if they were a user's own and the fit was reloaded.
        words: the words of the lists fitted, if the model has vectors for them.
        profiles: with intervals, each `subject`'s `nll_above_best` at a `parameter`'s `value`.
        population: of a hierarchical fit, each parameter's mean, contrasts and spread.
    """

    model: Model
    table: pd.DataFrame
    diagnostics: pd.DataFrame
    run: Record
    outcome: Record
    masks: tuple[Mask, ...] | None
    words: tuple[str, ...] = ()
    profiles: pd.DataFrame | None = None
    population: pd.DataFrame | None = None
    _netcdf: bytes | None = None

    @property
    def separately(self) -> bool:
        """Whether each subject was fitted alone."""
        if isinstance(self.model, NetworkModel):
            return self.model.personal
        return not self.run["pooled"] and self.population is None

    def summary(self) -> str:
        """The result, in a line."""
        who = "all lists pooled" if self.run["pooled"] else counted(len(self.table), "subject")
        bound = f", {(self.diagnostics['at_bound'] != '').sum()} with a parameter at a bound"
        failed = self.outcome.get("failed", ())
        return (
            f"{self.model.name} on {who}: NLL {self.table['nll'].sum():,.2f}, "
            f"{(~self.diagnostics['converged']).sum()} not converged"
            f"{bound if self.model.parameters and self.population is None else ''}"
            + f", {len(failed)} FAILED"
            * bool(failed)
        )

    def __repr__(self) -> str:
        return f"<Fit: {self.summary()}>"

    def _repr_html_(self) -> str:
        table = self.table if self.population is None else self.population
        return prose.as_html([self.summary(), *self.cautions()], table)

    @cached_property
    def posterior(self) -> Any:
        """A hierarchical fit's draws and pointwise log-likelihood, as ArviZ's `InferenceData`."""
        if self._netcdf is None:
            raise ModelError("Only a hierarchical fit has draws. Fit with method='hierarchical'.")
        return inference.from_bytes(self._netcdf)

    def at_bound(self) -> pd.DataFrame:
        """Row for row with `table`, whether each parameter ended at a bound."""
        return self._flags("at_bound")

    def unidentified(self) -> pd.DataFrame:
        """Row for row, whether each parameter's profile interval covers over half of its scale."""
        return self._flags("unidentified")

    def _flags(self, column: str) -> pd.DataFrame:
        flags = self.diagnostics.reindex(columns=[column], fill_value="")[column].str.get_dummies(
            " "
        )
        return flags.reindex(columns=self.model.parameter_names, fill_value=0).astype(bool)

    def cautions(self) -> list[str]:
        """What a reader of this fit must know."""
        return prose.cautions(self)

    def methods(self) -> str:
        """A paragraph for a paper: the model, bounds, events, search, seed and versions."""
        return prose.methods(self)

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

    def simulate(self, data: DataLike, *, repeats: int = 1, seed: int = 0) -> RecallData:
        """`reinstate.simulate` at the fitted values, or for each repeat at a posterior draw."""
        data = read(data)
        values = values_by_subject(self.model, self.table, data.subjects)
        if self._netcdf is not None:
            require_at_least(1, repeats=repeats)
            values = np.tile(values, (repeats, 1, 1))
            free = [parameter.free for parameter in self.model.parameters]
            values[:, :, free] = inference.subject_draws(self.posterior, data, repeats, seed)
        return simulate_values(self.model, data, values, repeats, seed)

    def trace(self, data: DataLike) -> Trace:
        """`reinstate.trace` at the fitted values."""
        return trace(self.model, data, self.table)

    def without_failed(self, data: RecallData) -> RecallData:
        """The lists of subjects whose fits did not fail."""
        failed = data.subjects.astype(str).isin(list(self.outcome.get("failed", ())))
        return data.select(~failed[data.subject_index]) if failed.any() else data

    def save(self, folder: PathLike, *, overwrite: bool = False) -> None:
        """Write the fit to a folder. One that holds another run is kept, unless `overwrite`."""
        tables = {
            storage.FITS: self.table,
            storage.DIAGNOSTICS: self.diagnostics,
            storage.PROFILES: self.profiles,
            storage.POPULATION: self.population,
        }
        files: dict[str, str | bytes] = {
            k: format_csv(v) for k, v in tables.items() if v is not None
        }
        if self.words:
            files[storage.WEIGHTS] = weights.serialise(self.model, self.words)
        if self._netcdf is not None:
            files[storage.POSTERIOR] = self._netcdf
        storage.FOLDER.write(folder, self.run, self.outcome, files, overwrite=overwrite)


def load(folder: PathLike, *, model: Model | None = None, vectors: VectorsLike = None) -> Fit:
    """Open a saved fit.

    Args:
        model: a user's own model, since files hold no code.
        vectors: the word vectors again, if the model is to meet words that it was not fitted to.
    """
    record, folder = storage.FOLDER.read(folder), Path(folder)
    more: dict[str, Any] = {}
    try:
        run, outcome = record["run"], record["outcome"]
        saved, masks = run["model"], [MASKS.get(name) for name in run["masks"]]
        if saved["built_in"] and "vectors" in saved["options"]:
            model, roster = weights.restore(folder / storage.WEIGHTS, saved, vectors)
            more["words"] = roster.words
        elif saved["built_in"] and model is None:
            model = make_model(saved["name"], **saved["options"], **saved["bounds"])
        elif model is None or describe_model(model) != saved:
            raise StorageError(
                f"{folder} holds a fit of {saved['name']}, with the options {saved['options']} and "
                f"the bounds {saved['bounds']}. In Python, pass that model to load as model=."
            )
        if run.get("intervals"):
            more["profiles"] = storage.read_table(folder / storage.PROFILES, ["subject", "value"])
        if "divergences" in outcome:
            more["population"] = storage.read_table(folder / storage.POPULATION, ["estimate"])
            more["_netcdf"] = (folder / storage.POSTERIOR).read_bytes()
    except (KeyError, TypeError, FileNotFoundError) as error:
        raise StorageError(
            f"{folder}: {RUN} or a file is damaged ({error!r}). Fit again."
        ) from None
    assert model is not None
    table, diagnostics = storage.read_tables(folder, model.parameter_names)
    known = tuple(mask for mask in masks if mask is not None)
    return Fit(
        model, table, diagnostics, run, outcome, known if len(known) == len(masks) else None, **more
    )
