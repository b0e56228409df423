"""The time of `reinstate optimize --hidden 64`, beside that of another release.

Usage: reward.py SRC, where SRC is the `src` folder of the other release. Each command starts with
an empty cache of compiled code. The times are of the processor, so run it on one core.
"""

import io
import resource
import sys
import tempfile
from pathlib import Path

import pandas as pd
from timing import PEERS, REINSTATE, VECTORS, check, machine, timed

OURS = Path(__file__).resolve().parents[1] / "src"


def processor_seconds() -> float:
    """The processor time of all the commands that have ended so far."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def optimize(label: str, source: Path, *options: object) -> tuple[float, float]:
    """The processor time of one run, and its final recall. Both are printed."""
    with tempfile.TemporaryDirectory() as folder:
        command = [*REINSTATE, "optimize", "--hidden", 64, "--vectors", VECTORS, *options]
        started = processor_seconds()
        run = timed(
            [*command, "--out", Path(folder, "run")],
            PYTHONPATH=source,
            REINSTATE_CACHE_DIR=Path(folder, "cache"),
        )
    seconds = processor_seconds() - started
    recall = pd.read_csv(io.StringIO(run.output))["recall"].iloc[-1]
    print(f"{label}: {seconds:.0f} s, {run.peak_megabytes:.0f} MB, recall {recall:.3f}", flush=True)
    return seconds, recall


if __name__ == "__main__":
    print(machine())
    seconds, recall = optimize("This release", OURS)
    optimize("This release, from people", OURS, "--pretrain", "people", "--data", PEERS)
    other_seconds, _ = optimize("The other release", Path(sys.argv[1]))
    met = [
        check("Times as fast", other_seconds / seconds, at_least=2),
        check("Recall", recall, at_least=0.97),
    ]
    sys.exit(not all(met))
