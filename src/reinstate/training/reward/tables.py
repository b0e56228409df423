"""The tables of an `Optimization`, from what was recorded at its checkpoints."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reinstate.data import RecallData
from reinstate.data.synthetic import study_lists, with_recalls
from reinstate.models import Seq2Seq
from reinstate.runs.journal import Piece
from reinstate.training.reward.behaviour import pooled_curves, recall_measures, transition_shares
from reinstate.training.reward.schedule import Stretch

# The subject that the agent's recalls are listed under.
AGENT = 1


class Tables(NamedTuple):
    """The tables that `Optimization` describes, and the recalls of the last checkpoint."""

    checkpoints: pd.DataFrame
    curves: pd.DataFrame
    attention: pd.DataFrame
    recalls: RecallData


def tabulate(model: Seq2Seq, checkpoints: dict[Stretch, Piece]) -> Tables:
    """The tables of a trained model's checkpoints."""
    rows = []
    curve_tables = []
    attention_tables = []
    for stretch, checkpoint in checkpoints.items():
        when: dict[str, Any] = {"stage": stretch.stage, "step": stretch.end}
        recalls = _recall_data(model, checkpoint)
        curves = pooled_curves(recalls)
        reward = float(checkpoint["reward"])
        measures = recall_measures(recalls, curves) | {"reward": reward}
        rows.append(when | measures | transition_shares(recalls))
        curve_tables.append(pd.DataFrame(when | dict(curves.items())))
        attention_tables.append(pd.DataFrame(when | _attention_columns(checkpoint["attention"])))
    return Tables(
        checkpoints=pd.DataFrame(rows),
        curves=pd.concat(curve_tables, ignore_index=True),
        attention=pd.concat(attention_tables, ignore_index=True),
        recalls=recalls,
    )


def _recall_data(model: Seq2Seq, checkpoint: Piece) -> RecallData:
    """A checkpoint's lists and the agent's recalls of them."""
    pool = np.array(model.trained.roster.words, dtype=object)
    words = pool[checkpoint["lists"]]
    studied = study_lists(words, np.full(len(words), AGENT), "lists")
    return with_recalls(studied, checkpoint["events"][:, None], "the agent's", model.intrusions)


def _attention_columns(weights: np.ndarray) -> dict[str, np.ndarray]:
    """(output positions, serial positions) weights as three columns, with positions from 1."""
    output, position = np.indices(weights.shape) + 1
    return {"output": output.ravel(), "position": position.ravel(), "weight": weights.ravel()}
