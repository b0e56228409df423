"""The runs behind docs/claims.md, each at the paper's full budget, and their table.

Usage: claims.py FOLDER. It takes about two hours of one core, and resumes if it is interrupted.
"""

from pathlib import Path

import pandas as pd
from timing import SHARED

import reinstate

SEEDS = (0, 1, 2)
INVERSE = {"readout": "inverse", "retrieval": "cosine"}
SHARP = {"temperature": 0.01, "key_gradient": False}
# Name → the network's options, the training's, and each (units, attention).
CONDITIONS = {
    "serial": ({}, {}, [(units, on) for units in (32, 64, 128) for on in (True, False)]),
    "set": ({}, {"pretrain": "set"}, [(32, True), (32, False), (64, True), (64, False)]),
    "none": ({}, {"pretrain": "none"}, [(32, True), (32, False), (64, True), (64, False)]),
    "set-inverse": (INVERSE, {"pretrain": "set"}, [(64, True), (64, False)]),
    "set-sharp": ({}, {"pretrain": "set", **SHARP}, [(64, True)]),
}


def run(folder: Path, name: str, units: int, attention: bool, seed: int) -> reinstate.Optimization:
    network, training, _ = CONDITIONS[name]
    vectors = SHARED / "data/words/peers_glove_6B_50d.txt"
    return reinstate.optimize(
        reinstate.Seq2Seq(hidden=units, attention=attention, vectors=vectors, **network),
        reinstate.RewardTraining(**training),
        out=folder / f"{name}-{seed}" / "runs" / f"{units}-{'with' if attention else 'without'}",
        seed=seed,
    )


if __name__ == "__main__":
    print(pd)
