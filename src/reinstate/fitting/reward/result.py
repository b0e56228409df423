"""A network that was trained by reward, and its folder."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from reinstate.data import RecallData, read
from reinstate.data.delimited import format_csv
from reinstate.data.files import PathLike
from reinstate.fitting import storage, weights
from reinstate.fitting.folder import Folder
from reinstate.fitting.prose import as_html
from reinstate.fitting.record import Record
from reinstate.fitting.reward.schedule import REWARD
from reinstate.fitting.reward.settings import RewardTraining
from reinstate.models import Seq2Seq

TABLES = ("history", "checkpoints", "curves", "attention")
RECALLS, PICTURE = "recalls.csv", "training.png"
FOLDER = Folder(
    "reinstate-optimization",
    1,
    (*(f"{name}.csv" for name in TABLES), RECALLS, storage.WEIGHTS, PICTURE),
)


@dataclass(frozen=True, eq=False, repr=False)
class Optimization:
    """The course of training and its result. Every table starts with `stage` and `step`.

    Attributes:
        model: the trained network, which `score`, `simulate` and `trace` take.
        history: the mean losses, entropy and reward of the steps since the row before.
        checkpoints: how much was recalled and in what order, on fresh lists. The last is final.
        curves: at each checkpoint, the `value` of each `measure` at each position or lag `x`.
        attention: at each checkpoint, the mean `weight` on each `position` before each `output`.
    """

    model: Seq2Seq
    history: pd.DataFrame
    checkpoints: pd.DataFrame
    curves: pd.DataFrame
    attention: pd.DataFrame
    run: Record
    outcome: Record
    _recalls: RecallData | Path

    @property
    def recalls(self) -> RecallData:
        """The trained network's recalls of fresh lists."""
        return read(self._recalls)

    def steps_so_far(self, table: pd.DataFrame) -> pd.Series:
        """For each row of one of the tables, the steps of both stages until then."""
        before = RewardTraining(**self.run["training"]).pretrain_steps
        return (table["step"] + before * (table["stage"] == REWARD)).astype(int)

    def summary(self) -> str:
        """The result, in a line."""
        return (
            "recalls {recall:.1%} of a list, starts with its first item in {first_item_first:.1%}, "
            "and has a lag +1 CRP of {lag_plus_1:.3f}"
        ).format_map(self.checkpoints.iloc[-1])

    def __repr__(self) -> str:
        return f"<Optimization: {self.summary()}>"

    def _repr_html_(self) -> str:
        return as_html([f"The network {self.summary()}."], self.checkpoints)

    def save(self, folder: PathLike, *, overwrite: bool = False) -> None:
        """Write it to a folder. One that holds another run is kept, unless `overwrite`."""
        files: dict[str, str | bytes] = {
            f"{name}.csv": format_csv(getattr(self, name)) for name in TABLES
        }
        files[RECALLS] = format_csv(self.recalls.to_frame())
        files[storage.WEIGHTS] = weights.serialise(self.model)
        FOLDER.write(folder, self.run, self.outcome, files, overwrite=overwrite)


def load_optimization(folder: PathLike) -> Optimization:
    """Open a folder that `optimize` wrote."""
    record, folder = FOLDER.read(folder), Path(folder)
    model, _ = weights.restore(folder / storage.WEIGHTS, record["run"]["model"], None)
    history, checkpoints, curves, attention = (
        storage.read_table(folder / f"{name}.csv", ["stage", "step"]) for name in TABLES
    )
    run, outcome = record["run"], record["outcome"]
    return Optimization(
        model, history, checkpoints, curves, attention, run, outcome, folder / RECALLS
    )
