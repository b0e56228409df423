"""The commands as whole processes, on a small file, the example and the 171-subject set."""

import sys
import tempfile
from pathlib import Path

from timing import REINSTATE, SHARED, check, machine, timed

SOURCES = (
    SHARED / "data/peers/small.csv",
    "example:peers",
    SHARED / "data/peers/peers_exp1_171.csv.gz",
)

print(machine())
with tempfile.TemporaryDirectory() as scratch:
    run, peak = Path(scratch, "run"), 0.0
    fitted = ["--model", "cmr", "--params", run / "fits.csv"]
    commands = {
        "analyze": ["--measure", "lag-crp"],
        "fit": ["--model", "cmr", "--out", run, "--no-report", "--overwrite"],
        "report": ["--fit", run],
        "score": fitted,
        "simulate": [*fitted, "--out", run / "simulated.csv", "--overwrite"],
    }
    for source in SOURCES:
        for name, options in commands.items():
            # The first run fills the caches.
            runs = [timed([*REINSTATE, name, source, *options]) for _ in range(2)]
            peak = max(peak, *(each.peak_megabytes for each in runs))
            print(f"{Path(source).name} {name}: {runs[1].seconds:.1f} s", flush=True)
sys.exit(not check("Peak megabytes", peak, at_most=2000))
