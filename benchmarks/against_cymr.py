"""`cmr-cymr` beside cymr itself, list by list. It needs `pip install cymr==0.14.3`."""

import sys
import time

import numpy as np
import pandas as pd
from cymr import cmr
from timing import check, machine

import reinstate

RANGES = {
    **dict.fromkeys(("B_enc", "B_start", "B_rec"), (0.1, 0.95)),
    **dict.fromkeys(("Dfc", "Lfc", "Dcf", "Lcf", "P1", "P2"), (0.1, 1.5)),
    **dict.fromkeys(("Afc", "Acf"), (-0.1, 0.1)),
    "T": (0.5, 3),
    "X1": (0.001, 0.02),
    "X2": (0.05, 0.2),
}
DISTRACTION = dict.fromkeys(("B_distract", "B_retention"), (0.05, 0.9))
# Below this, cymr scores an event as if it had this probability.
CLIPPED = 1e-5


def cymr_nll(table: pd.DataFrame, params: dict[str, float]) -> float:
    """Of a long table without errors, whose `item_index` counts serial positions from 0."""
    definition, patterns = cmr.config_loc_cmr(table["item_index"].max() + 1)
    definition.set_options(distraction="B_distract" in params)
    return -cmr.CMR().likelihood(table, params, None, definition, patterns)["logl"].sum()


def cleaned(data: reinstate.RecallData) -> pd.DataFrame:
    table = reinstate.read(data.cleaned_recalls(), length=data.list_lengths, subjects=1).to_frame()
    return table.assign(item_index=table["item"].astype(int) - 1)


if __name__ == "__main__":
    print(machine())
    table, random = (
        cleaned(reinstate.read("example:peers").select(subject=63)),
        np.random.default_rng(0),
    )
    met = []
    for distracted in (False, True):
        model, gaps = reinstate.CymrCMR(distraction=distracted, delay=distracted), []
        for _ in range(10):
            ranges = RANGES | (DISTRACTION if distracted else {})
            params = {name: max(0.0, random.uniform(*span)) for name, span in ranges.items()}
            for _, events in reinstate.score(model, table, params, per="event").groupby("list"):
                if events["probability"].min() > CLIPPED:
                    rows = table[table["list"] == events["list"].iloc[0]]
                    gaps.append(abs(events["nll"].sum() - cymr_nll(rows, params)))
        label = (
            f"Largest gap in {len(gaps)} lists, {'with' if distracted else 'without'} distraction"
        )
        met.append(check(label, max(gaps), at_most=1e-5))
        objective = reinstate.Objective(model, table)
        vectors = np.tile([params[name] for name in objective.names], (1024, 1)).T
        objective(vectors)
        times = [time.perf_counter()]
        for work in (lambda: objective(vectors), lambda: cymr_nll(table, params)):  # noqa: B023
            work()
            times.append(time.perf_counter())
        ours, theirs = np.diff(times) / [1024, 1] * 1e6
        print(f"Microseconds a likelihood: {ours:.1f} in a batch, against {theirs:.0f}")
    sys.exit(not all(met))
