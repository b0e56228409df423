"""Each variant's time for a likelihood, over the default's on the same lists."""

import sys
import time

import numpy as np
from timing import PEERS, SHARED, VECTORS, check, machine

import reinstate
from reinstate import CMR, CymrCMR, PaperCMR, SemanticCMR

BATCH = 256

table = reinstate.read(PEERS).select(subject=63).to_frame()
signal = np.random.default_rng(0).normal(size=len(table))
data = reinstate.read(table.assign(signal=signal, condition=table["list"] % 2))
restudied = reinstate.read(SHARED / "data/classic/repFR.mat").select(subject=1)
words = reinstate.read_vectors(VECTORS)
SHARING = {
    "softmax": CMR(choice="softmax"),
    "support-ratio": CMR(stopping="support-ratio"),
    "cmr-paper": PaperCMR(),
    "cmr-cymr": CymrCMR(),
    "delay and distraction, by condition": CMR(distraction="condition", delay="condition"),
    "cmr-semantic, by context": SemanticCMR(vectors=words, semantic_cue="context"),
    "cmr-semantic, by item": SemanticCMR(vectors=words),
    "a study parameter by condition": CMR(formulas="encoding_drift_rate ~ condition"),
    "a recall parameter by recall": CMR(formulas="recall_drift_rate ~ signal"),
}
APART = {
    "source": CMR(source="task"),
    "a study parameter by study event": CMR(formulas="encoding_drift_rate ~ signal"),
}


def microseconds(model: reinstate.Model, lists: reinstate.RecallData) -> np.ndarray:
    """For one vector of a batch: its NLL, and that with the gradient."""
    objective = reinstate.Objective(model, lists, lb=1e-12)
    low, high = np.array([p.plausible or p.bounds for p in model.for_data(lists).parameters]).T
    x = np.random.default_rng(0).uniform(low, high, (BATCH, len(low))).T

    def once(function: object) -> float:
        started = time.perf_counter()
        function(x)  # type: ignore[operator]
        return (time.perf_counter() - started) / BATCH * 1e6

    return np.array([min(once(f) for _ in range(4)) for f in (objective, objective.value_and_grad)])


print(machine())
default, met = microseconds(CMR(), data), []
print(f"The default, on {len(data)} lists: {default.round(1)} µs")
for name, model in (SHARING | APART).items():
    ratios = microseconds(model, data) / default
    print(f"{name}: {ratios.round(1)} times", flush=True)
    met += [check(name, ratios.max(), at_most=5)] if name in SHARING else []
once_each = reinstate.read(restudied.cleaned_recalls(), length=40, subjects=1)
ratios = microseconds(CMR(), restudied) / microseconds(CMR(), once_each)
print(f"words studied twice, in lists of 40: {ratios.round(1)} times")
sys.exit(not all(met))
