"""The runs behind docs/claims.md, each at the paper's full budget, and their table.

Usage: claims.py FOLDER. It takes about two hours of one core, and resumes if it is interrupted.
"""

import sys
from pathlib import Path

import pandas as pd
from timing import VECTORS

import reinstate

SEEDS = (0, 1, 2)
INVERSE = {"readout": "inverse", "retrieval": "cosine"}
SHARP = {"temperature": 0.01, "key_gradient": False}
# Name → the network's options, the training's, and each (units, attention).
CONDITIONS = {
    "serial": ({}, {}, [(units, on) for units in (32, 64, 128) for on in (True, False)]),
    "set": ({}, {"pretrain": "set"}, [(32, True), (32, False), (64, True), (64, False)]),
    "none": ({}, {"pretrain": "none"}, [(32, True), (32, False), (64, True), (64, False)]),
    "set-inverse": (INVERSE, {"pretrain": "set"}, [(64, True)]),
    "set-sharp": ({}, {"pretrain": "set", **SHARP}, [(64, True)]),
}


def run(folder: Path, name: str, units: int, attention: bool, seed: int) -> reinstate.Optimization:
    network, training, _ = CONDITIONS[name]
    return reinstate.optimize(
        reinstate.Seq2Seq(hidden=units, attention=attention, vectors=VECTORS, **network),
        reinstate.RewardTraining(**training),
        out=folder / f"{name}-{seed}" / "runs" / f"{units}-{'with' if attention else 'without'}",
        seed=seed,
    )


def measures(result: reinstate.Optimization) -> dict[str, float]:
    last, maps = result.checkpoints.iloc[-1], result.attention
    # A checkpoint before any training says nothing of what is learned.
    between = result.checkpoints.iloc[1:-1]
    final = maps[result.steps_so_far(maps) == result.steps_so_far(maps).max()]
    weights = final.pivot(index="output", columns="position", values="weight").to_numpy()
    crp = result.curves.query("measure == 'lag-crp'").pivot(
        index=["stage", "step"], columns="x", values="value"
    )
    backward = (crp[-1] - crp[[-4, -3]].mean(axis=1)).loc[
        [*zip(between["stage"], between["step"], strict=True)]
    ]
    return {
        **last[["recall", "first_item_first", "lag_plus_1", "reward"]],
        "most_recency": between["recency"].max(),
        "backward_contiguity": backward[between["lag_plus_1"].to_numpy() < 0.9].max(),
        "first_attends_first": weights[0, 0],
        "first_attends_last": weights[0, -1],
        "diagonal": weights.diagonal().mean(),
        "seconds": result.outcome["seconds"],
    }


if __name__ == "__main__":
    rows = [
        {"name": name, "units": units, "attention": on, "seed": seed}
        | measures(run(Path(sys.argv[1]), name, units, on, seed))
        for name, (*_, networks) in CONDITIONS.items()
        for units, on in networks
        for seed in SEEDS
    ]
    print(pd.DataFrame(rows).to_string(index=False, float_format="{:.3f}".format))
