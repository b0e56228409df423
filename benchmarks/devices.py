"""The JAX paths on JAX's default device: agreement with the CPU kernel, and their times."""

import sys
import time
from collections.abc import Callable

import jax
import numpy as np
from timing import check, machine

import reinstate


def second_run(label: str, task: Callable[[], object]) -> object:
    """Print the time of a task once it is compiled."""
    task()
    started = time.perf_counter()
    result = task()
    print(f"{label}: {time.perf_counter() - started:.2f} s", flush=True)
    return result


data, model = reinstate.read("example:peers"), reinstate.CMR()
print(f"{jax.devices()[0].device_kind}; {machine()}; JAX {jax.__version__}")
kernel = second_run("Fit, kernel on the CPU", lambda: reinstate.fit(model, data))
general = second_run("Fit, general path", lambda: reinstate.fit(model, data, engine="jax"))
scores = second_run("Score", lambda: kernel.score(data))
second_run("Simulate 100 repeats", lambda: kernel.simulate(data, repeats=100))
network = second_run("Train seq2seq", lambda: reinstate.fit(reinstate.Seq2Seq(), data))
print(network.summary())
gaps = np.abs(general.table["nll"] - kernel.table["nll"])
met = [
    check(
        "Largest NLL difference from the kernel",
        np.abs(scores["nll"] - kernel.table["nll"]).max(),
        at_most=1e-6,
    ),
    check("Share of fits within 0.1 of the kernel's", (gaps <= 0.1).mean(), at_least=0.95),
]
sys.exit(not all(met))
