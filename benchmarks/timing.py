"""Timing whole processes."""

import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

REINSTATE = [sys.executable, "-m", "reinstate"]
SHARED = Path(__file__).resolve().parents[2] / "shared"
PEERS = SHARED / "data/peers/peers_exp1_171.csv.gz"
VECTORS = SHARED / "data/words/peers_glove_6B_50d.txt"


class Run(NamedTuple):
    seconds: float
    peak_megabytes: float
    output: str


def timed(command: Sequence[object], **environment: object) -> Run:
    """Run a command to its end, with these environment variables added."""
    variables = os.environ | {name: str(value) for name, value in environment.items()}
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as messages:
        started = time.perf_counter()
        process = subprocess.Popen(
            [str(part) for part in command], stdout=output, stderr=messages, env=variables
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0), messages.seek(0)
        if process.returncode:
            sys.exit(f"{command} failed:\n{messages.read()}")
        megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        return Run(seconds, megabytes, output.read())


def median_run(command: Sequence[object], repeats: int, **environment: object) -> Run:
    """The run of median duration."""
    return sorted(timed(command, **environment) for _ in range(repeats))[repeats // 2]


def machine() -> str:
    """What the figures were measured on."""
    return f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}"


def check(label: str, value: float, *, at_least: float = -1e300, at_most: float = 1e300) -> bool:
    """Print a figure beside its target, and say whether it is met."""
    met = at_least <= value <= at_most
    limits = {"at least": at_least, "at most": at_most}
    target = " and ".join(f"{side} {x:g}" for side, x in limits.items() if abs(x) < 1e300)
    print(f"{label}: {value:.4g} (target {target}: {'met' if met else 'MISSED'})", flush=True)
    return met
