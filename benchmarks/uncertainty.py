"""Coverage of the intervals on the 171-subject design, and the time of 100 recovery fits."""

import sys
import tempfile

import pandas as pd
from timing import PEERS, REINSTATE, SHARED, check, machine, timed

import reinstate

TRUTH = SHARED / "reference/cmr_params.csv"

print(machine())
with tempfile.TemporaryDirectory() as scratch:
    simulated = f"{scratch}/simulated.csv"
    reinstate.simulate(reinstate.CMR(), PEERS, TRUTH).write(simulated)
    fitting = timed(
        [*REINSTATE, "fit", simulated, "--model", "cmr", "--intervals", "--out", f"{scratch}/fit"]
    )
    fit = reinstate.load(f"{scratch}/fit")
    options = ["--model", "cmr", "--params", TRUTH, "--lists", 96, "--out", f"{scratch}/recovery"]
    recovering = timed([*REINSTATE, "recover", PEERS, *options])

met = [
    check("Seconds for intervals", fitting.seconds, at_most=600),
    check("Seconds for recovery", recovering.seconds, at_most=60),
]
for name, true in pd.read_csv(TRUTH).iloc[0].items():
    covered = (fit.table[f"{name}_low"] <= true) & (true <= fit.table[f"{name}_high"])
    vague = fit.unidentified()[name].mean()
    label = f"Coverage of {name}, unidentified in {vague:.0%}"
    met.append(check(label, covered.mean(), at_least=0.88, at_most=1 if vague >= 0.25 else 0.99))
sys.exit(not all(met))
