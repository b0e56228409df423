"""The result of a comparison."""

from dataclasses import dataclass
from itertools import combinations

import pandas as pd

from reinstate.data.delimited import format_csv
from reinstate.data.files import PathLike
from reinstate.evaluation.paired import paired_test
from reinstate.fitting.folder import Folder
from reinstate.fitting.prose import as_html
from reinstate.fitting.record import Record

CHANCE = "chance"
FOLDER = Folder(
    "reinstate-comparison", 1, ("heldout.csv", "chance.csv", "ranking.csv", "pairs.csv")
)


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Models' NLLs on the same held-out lists.

    Attributes:
        scores: `model`, `subject`, `session`, `list` and `nll`, the chance baseline's too.
        criteria: for each model, free `parameters` a subject, and the `aic` and `bic` of its
            training lists, summed over subjects and averaged over folds.
        run: what was asked for.
        outcome: the data's size, the responses removed, cautions and the versions used.
    """

    scores: pd.DataFrame
    criteria: pd.DataFrame
    run: Record
    outcome: Record

    def __repr__(self) -> str:
        return self.ranking.to_string(index=False, float_format="{:.3f}".format, na_rep="")

    def _repr_html_(self) -> str:
        return as_html(self.outcome["cautions"], self.ranking)

    @property
    def heldout(self) -> pd.DataFrame:
        """`scores` without the baseline."""
        return self.scores[self.scores["model"] != CHANCE].reset_index(drop=True)

    @property
    def by_subject(self) -> pd.DataFrame:
        """Mean NLL a list, with a row a subject and a column a model, best first."""
        means = self.scores.groupby(["subject", "model"], sort=False)["nll"].mean().unstack()
        return means[means.mean().sort_values().index]

    @property
    def ranking(self) -> pd.DataFrame:
        """Best first: the mean over subjects of NLL a list, and how far behind the best."""
        means = self.by_subject
        behind = means.sub(means.iloc[:, 0], axis=0)
        table = {"nll": means.mean(), "behind": behind.mean(), "se": behind.sem()}
        return pd.DataFrame(table).join(self.criteria).rename_axis("model").reset_index()

    @property
    def pairs(self) -> pd.DataFrame:
        """For each pair, the `better` model's NLL a list minus the `worse` one's, over subjects."""
        means = self.by_subject
        return pd.DataFrame(
            {"better": one, "worse": other, **paired_test((means[one] - means[other]).to_numpy())}
            for one, other in combinations(means, 2)
        )

    def save(self, folder: PathLike, *, overwrite: bool = False) -> None:
        """Write the tables to a folder. One that holds another run is kept, unless `overwrite`."""
        chance = self.scores[self.scores["model"] == CHANCE]
        tables = map(format_csv, (self.heldout, chance, self.ranking, self.pairs))
        files = dict(zip(FOLDER.files, tables, strict=True))
        FOLDER.write(folder, self.run, self.outcome, files, overwrite=overwrite)
