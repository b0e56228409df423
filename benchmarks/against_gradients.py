"""Time the README's fit and a gradient baseline on the same subjects, as whole processes.

The baseline, `shared/baselines/gradient_baseline.py`, is our imitation of the recipe of jaxcmr's
ScipyLBFGSB, and not jaxcmr. It is run in two ways, and the faster one counts.
"""

import io
import sys
import tempfile
from pathlib import Path

import pandas as pd
from timing import REINSTATE, SHARED, check, machine, timed

import reinstate

BASELINE = [sys.executable, SHARED / "baselines/gradient_baseline.py", SHARED]
# SciPy's small matrices are slower on several threads, so the baseline is tried on one as well.
THREADS = {"its default threads": {}, "one thread for linear algebra": {"OMP_NUM_THREADS": 1}}
TRIAL_SUBJECTS = 6


def at_the_best_fit(nll: pd.Series) -> tuple[int, int]:
    """How many subjects are within 0.1 nats of the best known NLL, and how many have one."""
    best = pd.read_csv(SHARED / "reference/cmr_optima.csv", index_col="subject")["nll"]
    return (nll[best.index] - best < 0.1).sum(), len(best)


def main() -> None:
    subjects = list(reinstate.read("example:peers").subjects)
    print(f"{len(subjects)} subjects; {machine()}", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        fit = [*REINSTATE, "fit", "example:peers", "--model", "cmr", "--no-report", "--out"]
        # The first run fills the caches. Each needs a new folder, or it would only open the last.
        runs = [timed([*fit, Path(scratch, str(number))]) for number in range(6)]
        ours = sorted(runs[1:])[2]
        our_nll = pd.read_csv(Path(scratch, "0/fits.csv"), index_col="subject")["nll"]
    print(f"reinstate: {ours.seconds:.2f} s, {ours.peak_megabytes:.0f} MB", flush=True)

    trials = {
        name: timed([*BASELINE, *subjects[:TRIAL_SUBJECTS]], **variables).seconds
        for name, variables in THREADS.items()
    }
    fastest = min(trials, key=trials.__getitem__)
    theirs = timed([*BASELINE, *subjects], **THREADS[fastest])
    their_nll = pd.read_csv(io.StringIO(theirs.output), header=None, index_col=0)[1]
    print(f"The baseline, with {fastest}: {theirs.seconds:.1f} s, {theirs.peak_megabytes:.0f} MB")

    found, known = at_the_best_fit(our_nll)
    print(f"At the best fit: {found} of {known}, and the baseline {at_the_best_fit(their_nll)[0]}")
    met = [
        check("Times as fast as the baseline", theirs.seconds / ours.seconds, at_least=25),
        check("Share of subjects at the best fit", found / known, at_least=0.98),
    ]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
