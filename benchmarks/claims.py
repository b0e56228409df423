"""The runs behind docs/claims.md and docs/optimize.md, and a table of each condition.

Usage: claims.py FOLDER [CONDITION...]. Without conditions it runs all of them, which takes about
80 minutes of one core. It resumes if interrupted. With `--seed 20 --out FOLDER/people`
or `FOLDER/serial`, `reinstate reproduce` finds these networks and draws its figures from them.
"""

import sys
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from timing import PEERS, VECTORS

import reinstate
from reinstate.paper.optimal_networks import Key, network_table, train_networks
from reinstate.runs.jobs import Runner
from reinstate.training.reward.optimizer import prepare

# The settings were chosen on other seeds.
SEEDS = range(20, 28)
MEASURES = [
    "recall_before_reward",
    "recall",
    "first_item_first",
    "recency",
    "forward_transitions",
    "most_recency",
    "most_backward_contiguity",
    "attention_on_start",
    "attention_on_end",
    "attention_on_diagonal",
    "attention_one_behind",
]


class Condition(NamedTuple):
    """Settings of the training and of the network, and each (units, attention) that is trained."""

    training: dict
    network: dict
    kinds: list[tuple[int, bool]]


EVERY_KIND = [(units, attention) for units in (32, 64, 128) for attention in (True, False)]
PEOPLE = {"pretrain": "people"}
LITERAL = {"retrieval": "cosine", "readout": "inverse"}
CONDITIONS = {
    "people": Condition(PEOPLE, {}, [(32, True), (32, False), (64, True), (128, True)]),
    "serial": Condition({"pretrain": "serial"}, {}, EVERY_KIND),
    "no-first-entropy": Condition(PEOPLE | {"first_entropy": 0}, {}, [(32, True)]),
    "set": Condition({"pretrain": "set"}, {}, [(32, True)]),
    "literal": Condition({"recipe": "paper", "pretrain": "set"}, LITERAL, [(64, True)]),
}


def train(folder: Path, name: str, keys: list[Key]) -> pd.DataFrame:
    """A row for each of these networks of a condition."""
    condition = CONDITIONS[name]
    network = reinstate.Seq2Seq(vectors=VECTORS, **condition.network)
    training = reinstate.RewardTraining(**condition.training)
    people = PEERS if training.pretrain == "people" else None
    base = prepare(network, training, None, SEEDS[0], people)
    return network_table(train_networks(base, keys, folder / name / "runs", False, Runner()))


def mean_and_range(values: pd.Series) -> str:
    """A measure over the seeds, in words."""
    return f"{values.mean():.3f} ({values.min():.3f} to {values.max():.3f})"


if __name__ == "__main__":
    for name in sys.argv[2:] or CONDITIONS:
        keys = [Key(*kind, seed) for kind in CONDITIONS[name].kinds for seed in SEEDS]
        networks = train(Path(sys.argv[1]), name, keys)
        summary = networks.groupby(["units", "attention"])[MEASURES].agg(mean_and_range)
        print(name, summary.to_csv(sep="|"), sep="\n", flush=True)
