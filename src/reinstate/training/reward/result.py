"""A network that was trained by reward, and its folder."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd

from reinstate.data import RecallData, read
from reinstate.data.delimited import format_csv
from reinstate.data.files import PathLike
from reinstate.data.run_file import Record, damaged
from reinstate.data.vectors import VectorsLike
from reinstate.models import Seq2Seq
from reinstate.models.saved import restore_model
from reinstate.models.weights import WEIGHTS, serialise
from reinstate.runs.folder import Files, Folder
from reinstate.runs.notebook import as_html
from reinstate.runs.tables import read_table
from reinstate.training.reward.schedule import PRETRAINING, REWARD
from reinstate.training.reward.settings import RewardTraining

TABLES = ("history", "checkpoints", "curves", "attention")
# The columns of a table that hold positions or lags.
POSITION_COLUMNS = {"curves": ("x",), "attention": ("output", "position")}
# What training by reward sets, whatever network it is given.
AGENT_OPTIONS = {"allow_repeated_recalls": True, "individual": False, "subject_dimensions": 0}
RECALLS = "recalls.csv"
PICTURE = "training.png"
FOLDER = Folder(
    "reinstate-optimization",
    files=(*(f"{name}.csv" for name in TABLES), RECALLS, WEIGHTS),
    entries=("model", "training", "versions"),
    reports=(PICTURE,),
)

OPTIMAL_RECALL = 0.97


@dataclass(frozen=True, eq=False, repr=False)
class Optimization:
    """The course of training and its result. Every table starts with `stage` and `step`.

    Attributes:
        model: the trained network, which `score`, `simulate` and `trace` take.
        history: the mean losses, entropy and reward of the steps since the row before.
        checkpoints: how much was recalled and in what order, on fresh lists. The first row of
            the stage `reward` is of the network before any reward, and the last row is final.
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

    @cached_property
    def training(self) -> RewardTraining:
        """The settings that it was trained with."""
        return RewardTraining.from_record(self.run["training"])

    def steps_so_far(self, table: pd.DataFrame) -> pd.Series:
        """For each row of one of the tables, the steps of both stages until then."""
        earlier_steps = np.where(table["stage"] == REWARD, self.training.pretrain_steps, 0)
        return (table["step"] + earlier_steps).astype(int)

    def by_step(self, table: pd.DataFrame) -> dict[int, pd.DataFrame]:
        """The rows of each checkpoint in one of the tables, by the steps of both stages until then.

        The end of pre-training is also the start of reward, and is given once.
        """
        checkpoints = {}
        for _, rows in table.groupby(["stage", "step"], sort=False):
            checkpoints[int(self.steps_so_far(rows.iloc[:1]).iloc[0])] = rows
        return checkpoints

    def summary(self) -> str:
        """The result, in a line."""
        return (
            "recalls {recall:.1%} of a list, starts with its first item in {first_item_first:.1%}, "
            "and has a lag +1 CRP of {lag_plus_1:.3f}"
        ).format_map(self.checkpoints.iloc[-1])

    def cautions(self) -> list[str]:
        """What the reward changed, and a warning if the network is still far from optimal."""
        by_reward = self.checkpoints.query("stage == 'reward'")["recall"]
        if len(by_reward) < 2:
            return []
        lines = [f"Before the reward it recalled {by_reward.iloc[0]:.1%}."]
        if by_reward.iloc[-1] < OPTIMAL_RECALL:
            lines.append(
                f"Its final recall is short of optimal, which is at least {OPTIMAL_RECALL:.0%}. "
                "A run can settle on a poor order: try another seed, more units or more iterations."
            )
        return lines

    def __repr__(self) -> str:
        return f"<Optimization: {self.summary()}>"

    def _repr_html_(self) -> str:
        return as_html([f"The network {self.summary()}."], self.checkpoints)

    def files(self) -> Files:
        """The content of each file that `save` writes beside `run.json`."""
        tables = {f"{name}.csv": format_csv(getattr(self, name)) for name in TABLES}
        recalls = format_csv(self.recalls.to_frame())
        return {**tables, RECALLS: recalls, WEIGHTS: serialise(self.model)}

    def save(self, folder: PathLike, *, overwrite: bool = False) -> None:
        """Write it to a folder. One that holds another run is kept, unless `overwrite`."""
        FOLDER.save(folder, self, overwrite=overwrite)


def load_optimization(
    folder: PathLike, *, model: Seq2Seq | None = None, vectors: VectorsLike = None
) -> Optimization:
    """Open a folder that `optimize` wrote.

    Args:
        model: a subclass of your own must be given, since files hold no code.
        vectors: the word vectors again, if the network is to meet words outside its pool.
    """
    folder = Path(folder)
    record = FOLDER.open(folder)
    run, outcome = record["run"], record["outcome"]
    if model is not None:
        model = model.replace(**AGENT_OPTIONS)
    network, _ = restore_model(folder, run["model"], model, vectors)
    training = RewardTraining.from_record(run["training"])
    if training.iterations > 0:
        last_step = [REWARD, training.iterations]
    else:
        last_step = [PRETRAINING, training.pretrain_steps]
    tables = {}
    for name in TABLES:
        path = folder / f"{name}.csv"
        integers = ["step", *POSITION_COLUMNS.get(name, ())]
        tables[name] = read_table(path, ["stage"], ["stage", "measure"], integers)
        if tables[name][["stage", "step"]].iloc[-1].tolist() != last_step:
            raise damaged(path, "it has lost rows")
    return Optimization(
        cast(Seq2Seq, network), **tables, run=run, outcome=outcome, _recalls=folder / RECALLS
    )
