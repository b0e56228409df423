"""How much faster a long fit is on two cores than on one, as whole processes. It needs Linux."""

import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from timing import PEERS, REINSTATE, check, machine, timed

print(machine())
first, second = sorted(os.sched_getaffinity(0))[:2]
seconds = {1: [], 2: []}
with tempfile.TemporaryDirectory() as scratch:
    fit = [*REINSTATE, "fit", PEERS, "--model", "cmr", "--no-report"]
    # This fills the caches.
    timed([*fit, "--where", "subject=63", "--out", Path(scratch, "first")])
    # Each core is timed alone, since those of a shared machine can differ in speed.
    for number, cores in enumerate([{first}, {first, second}, {second}, {first, second}]):
        # The command inherits this, so that JAX's own threads are confined too.
        os.sched_setaffinity(0, cores)
        run = timed([*fit, "--starts", 128, "--out", Path(scratch, str(number))])
        seconds[len(cores)].append(run.seconds)
        print(f"Cores: {len(cores)}, {run.seconds:.1f} s, {run.peak_megabytes:.0f} MB", flush=True)
    # Two fits that share nothing show what the machine allows, as its cores may slow each other.
    with ThreadPoolExecutor(2) as pool:
        commands = [
            ["taskset", "-c", core, *fit, "--starts", 128, "--out", Path(scratch, f"core-{core}")]
            for core in (first, second)
        ]
        side_by_side = sum(run.seconds for run in pool.map(timed, commands))
print(f"Two separate fits at once, over one: {2 * sum(seconds[1]) / side_by_side:.2f}")
sys.exit(not check("Two cores over one", sum(seconds[1]) / sum(seconds[2]), at_least=1.8))
