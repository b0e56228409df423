"""cmr-emotional and cmr-positional against cmr, on held-out lists of suitable data."""

import time

from timing import SHARED, machine

import reinstate
from reinstate import CMR, EmotionalCMR, PositionalCMR

STUDIES = {
    "emotional/peers_valence.csv.gz": [CMR(), EmotionalCMR()],
    "classic/repFR.mat": [CMR(), PositionalCMR()],
}

print(machine())
for path, models in STUDIES.items():
    data = reinstate.read(SHARED / "data" / path)
    started = time.perf_counter()
    comparison = reinstate.compare(models, data, folds=2)
    print(f"{path}: {data.summary()}; {time.perf_counter() - started:.0f} s")
    print(comparison.ranking[["model", "nll", "behind", "se"]].round(3))
    print(comparison.pairs.round(3).to_string(), flush=True)
