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
    grid = result.curves.pivot(index=["stage", "step"], columns=["measure", "x"], values="value")
    grid = grid.loc[[*zip(between["stage"], between["step"], strict=True)]]
    spc, crp = grid["spc"], grid["lag-crp"]
    backward = crp[-1] - crp[[-4, -3]].mean(axis=1)
    return {
        **last[["recall", "first_item_first", "lag_plus_1", "primacy", "reward"]],
        "most_recency": between["recency"].max(),
        "last_over_middle": (spc[14] - spc[[6, 7, 8, 9]].mean(axis=1)).max(),
        "backward_contiguity": backward[between["lag_plus_1"].to_numpy() < 0.9].max(),
        "first_attends_start": weights[0, :4].sum(),
        "first_attends_last": weights[0, -1],
        "diagonal": weights.diagonal().mean(),
    }


if __name__ == "__main__":
    rows = [
        {"name": name, "units": units, "attention": on, "seed": seed}
        | measures(run(Path(sys.argv[1]), name, units, on, seed))
        for name, (*_, networks) in CONDITIONS.items()
        for units, on in networks
        for seed in SEEDS
    ]
    by_seed = (
        pd.DataFrame(rows).drop(columns="seed").groupby(["name", "units", "attention"], sort=False)
    )
    print(by_seed.agg(lambda seeds: ", ".join(map("{:.3f}".format, seeds))).to_csv(sep="|"))
