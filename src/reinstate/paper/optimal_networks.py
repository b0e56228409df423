"""The networks of Figures 4, 5 and 6: training them on several seeds, and measuring each."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from reinstate.runs.jobs import Runner
from reinstate.runs.lifecycle import carry_out_each
from reinstate.training import Optimization
from reinstate.training.reward.behaviour import END_ITEMS
from reinstate.training.reward.experiment import Experiment

# Only the first seed's curves are drawn. The others give means, for which fewer lists will do.
FINAL_LISTS_OF_LATER_SEEDS = 2000
# Past this CRP at lag +1, few backward lags are ever open, and their CRP is noise.
MOST_FORWARD_CRP = 0.9


class Key(NamedTuple):
    """Which of a figure's networks this is."""

    units: int
    attention: bool
    seed: int


Runs = Mapping[Key, Optimization]


def networks_needed(figure: str, sizes: Sequence[int], seeds: Sequence[int]) -> list[Key]:
    """The networks of a figure, the largest first."""
    largest_first = sorted(sizes, reverse=True)
    if figure == "fig4":
        largest_first = largest_first[:1]
    keys = []
    for units in largest_first:
        for attention in (True, False) if figure == "fig6" else (True,):
            keys += [Key(units, attention, seed) for seed in seeds]
    return keys


def train_networks(
    base: Experiment, keys: Sequence[Key], folder: Path, overwrite: bool, runner: Runner
) -> Runs:
    """The trained networks, in order of their keys. Those that `folder` has are opened."""
    if base.people is not None:
        # Figures that are given different people do not share networks.
        folder = folder / f"people-{base.run['people'][:8]}"
    names, works = {}, {}
    for key in keys:
        name = f"{key.units}-with" if key.attention else f"{key.units}-without"
        experiment = base.with_options(hidden=key.units, attention=key.attention)
        if key.seed != base.seed:
            name += f"-seed-{key.seed}"
            lists = min(base.training.final_lists, FINAL_LISTS_OF_LATER_SEEDS)
            training = dataclasses.replace(base.training, final_lists=lists)
            experiment = dataclasses.replace(experiment, training=training, seed=key.seed)
        names[key] = name
        works[name] = experiment.work
    trained = carry_out_each(works, folder, overwrite, runner, serial_jobs=True)
    return {key: trained[name] for key, name in sorted(names.items())}


def network_table(runs: Runs) -> pd.DataFrame:
    """A row for each network: the scores of its last checkpoint, and how it came to them."""
    rows = []
    for key, run in runs.items():
        scores = run.checkpoints.iloc[-1].drop(["stage", "step"])
        rows.append({**key._asdict(), **scores, **_during_training(run), **_final_attention(run)})
    return pd.DataFrame(rows)


def by_attention(networks: pd.DataFrame, column: str) -> pd.DataFrame:
    """A measure of networks of one size, `with` and `without` attention, with a row a seed."""
    table = networks.pivot(index="seed", columns="attention", values=column)
    return table.rename(columns={True: "with", False: "without"})


def _during_training(run: Optimization) -> dict[str, float]:
    """Recall before any reward, and the most recency and backward contiguity before the end.

    Backward contiguity is the CRP at lag −1 less the mean of those at −3 and −4.
    """
    scores = {step: rows.iloc[0] for step, rows in run.by_step(run.checkpoints).items()}
    before_reward = run.training.pretrain_steps
    # An untrained network says nothing of what is learned.
    steps = [step for step in list(scores)[:-1] if step > 0]
    curves = run.by_step(run.curves)
    contiguities = []
    for step in steps:
        if scores[step]["lag_plus_1"] < MOST_FORWARD_CRP:
            crp = curves[step].query("measure == 'lag-crp'").set_index("x")["value"]
            contiguities.append(crp[-1] - crp.reindex([-4, -3]).mean())
    return {
        "recall_before_reward": scores[before_reward]["recall"],
        "most_recency": pd.Series([scores[step]["recency"] for step in steps], dtype=float).max(),
        "most_backward_contiguity": pd.Series(contiguities, dtype=float).max(),
    }


def _final_attention(run: Optimization) -> dict[str, float]:
    """The first output's attention on each end of the list, and output n's on items n and n − 1."""
    cells = list(run.by_step(run.attention).values())[-1]
    weights = cells.pivot(index="output", columns="position", values="weight").to_numpy()
    return {
        "attention_on_start": weights[0, :END_ITEMS].sum(),
        "attention_on_end": weights[0, -END_ITEMS:].sum(),
        "attention_on_diagonal": pd.Series(np.diagonal(weights)).mean(),
        "attention_one_behind": pd.Series(np.diagonal(weights, -1)).mean(),
    }
