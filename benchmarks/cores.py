"""How much faster a long fit is on two cores than on one, as whole processes. It needs Linux."""

import os
import sys
import tempfile
from pathlib import Path

from timing import PEERS, REINSTATE, check, machine, timed

print(machine())
cores, seconds = sorted(os.sched_getaffinity(0)), {}
with tempfile.TemporaryDirectory() as scratch:
    fit = [*REINSTATE, "fit", PEERS, "--model", "cmr", "--no-report"]
    # This fills the caches.
    timed([*fit, "--where", "subject=63", "--out", Path(scratch, "first")])
    for count in (2, 1):
        # The command inherits this, so that JAX's own threads are confined too.
        os.sched_setaffinity(0, cores[:count])
        run = timed([*fit, "--starts", 128, "--out", Path(scratch, str(count))])
        seconds[count] = run.seconds
        print(f"Cores: {count}, {run.seconds:.1f} s, {run.peak_megabytes:.0f} MB", flush=True)
sys.exit(not check("Two cores over one", seconds[1] / seconds[2], at_least=1.8))
