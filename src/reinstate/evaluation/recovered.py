"""The result of a recovery study."""

from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from reinstate.data.delimited import format_csv
from reinstate.data.files import PathLike
from reinstate.data.run_file import Record
from reinstate.runs.folder import Files, Folder
from reinstate.runs.notebook import as_html
from reinstate.runs.tables import read_table

TABLES = ("values", "scores", "summary", "tradeoffs", "needed", "confusion")
FOLDER = Folder(
    "reinstate-recovery",
    files=tuple(f"{name}.csv" for name in TABLES),
    entries=("models", "fits", "seed", "source", "versions", "cautions"),
)
# The rank correlation of true and fitted values from which a parameter counts as recovered.
RECOVERED = 0.8
# Criteria that differ by no more than this are tied, since a search ends within about 1e-5 nats.
TIE = 1e-4


@dataclass(frozen=True, eq=False, repr=False)
class Recovery:
    """Fits to simulated people.

    Attributes:
        values: for each number of `lists`, `model`, `person` and `parameter`, the `true` and
            `fitted` values, and their difference on the parameter's scale, `scaled_error`.
        scores: the `nll`, `aic` and `bic` of each model `fitted` to each person `generated`.
    """

    values: pd.DataFrame
    scores: pd.DataFrame
    run: Record
    outcome: Record

    def __repr__(self) -> str:
        return self.summary.to_string(index=False, float_format="{:.3g}".format, na_rep="")

    def _repr_html_(self) -> str:
        return as_html(self.outcome["cautions"], self.summary)

    @property
    def summary(self) -> pd.DataFrame:
        """Errors of fitted values, and their rank `correlation` with true ones that vary."""
        rows = []
        for key, people in self.values.groupby(["model", "lists", "parameter"], sort=False):
            error = people["fitted"] - people["true"]
            correlation = people[["true", "fitted"]].corr("spearman").iloc[0, 1]
            rmse = np.sqrt((error**2).mean())
            rows.append([*key, error.mean(), error.median(), rmse, correlation])
        columns = ["model", "lists", "parameter", "bias", "median_error", "rmse", "correlation"]
        return pd.DataFrame(rows, columns=columns)

    @property
    def tradeoffs(self) -> pd.DataFrame:
        """For each pair of parameters, the rank correlation of their errors."""
        rows = []
        for key, people in self.values.groupby(["model", "lists"], sort=False):
            errors = people.pivot(index="person", columns="parameter", values="scaled_error")
            matrix = errors.corr("spearman")
            pairs = combinations(people["parameter"].unique(), 2)
            rows += [[*key, one, other, matrix.loc[one, other]] for one, other in pairs]
        return pd.DataFrame(rows, columns=["model", "lists", "parameter", "other", "correlation"])

    @property
    def needed(self) -> pd.DataFrame:
        """The fewest `lists` tried from which a parameter is recovered, if any was enough."""
        table = self.summary.sort_values("lists", ascending=False, kind="stable")
        keys = [table["model"], table["parameter"]]
        # A number of lists is enough if every larger number that was tried is enough too.
        enough = (table["correlation"] >= RECOVERED).groupby(keys).cummin()
        fewest = table["lists"].where(enough).groupby(keys, sort=False).min()
        return fewest.astype("Int64").reset_index()

    @property
    def confusion(self) -> pd.DataFrame:
        """The `share` of one model's people for whom each model has the best `criterion`."""
        tables = {}
        for criterion in ("aic", "bic"):
            by_model = self.scores.pivot(
                index=["lists", "generated", "person"], columns="fitted", values=criterion
            ).dropna()
            # Models that tie for a person share that person equally.
            best = by_model.le(by_model.min(axis=1) + TIE, axis=0)
            shares = best.div(best.sum(axis=1), axis=0).groupby(["lists", "generated"]).mean()
            tables[criterion] = shares.rename_axis(columns="chosen").stack()
        return pd.concat(tables, names=["criterion"]).rename("share").reset_index()  # type: ignore[call-overload]

    def files(self) -> Files:
        """The content of each file that `save` writes beside `run.json`."""
        return {f"{name}.csv": format_csv(getattr(self, name)) for name in TABLES}

    def save(self, folder: PathLike, *, overwrite: bool = False) -> None:
        """Write the tables to a folder. One that holds another run is kept, unless `overwrite`."""
        FOLDER.save(folder, self, overwrite=overwrite)


def load_recovery(folder: PathLike) -> Recovery:
    """Open a folder that `recover` wrote."""
    folder, counts = Path(folder), ["lists", "person"]
    record = FOLDER.open(folder)
    values = read_table(folder / "values.csv", ["true", "fitted"], ["model", "parameter"], counts)
    # A model that can only sample has blank NLLs. Later versions notice a loss by a checksum.
    required = ["nll"] if record["format_version"] == 1 else ["person"]
    scores = read_table(folder / "scores.csv", required, ["generated", "fitted"], counts)
    return Recovery(values, scores, record["run"], record["outcome"])
