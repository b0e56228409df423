"""How near the default fit comes to the best optimum that a far longer search finds."""

import argparse
import sys

import pandas as pd
from timing import SHARED, check

import reinstate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", default="example:peers")
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    data = reinstate.read(arguments.data)

    def nll(**options: object) -> pd.Series:
        return reinstate.fit(reinstate.CMR(), data, **options).table.set_index("subject")["nll"]

    defaults = [nll(seed=seed) for seed in range(arguments.seeds)]
    long = nll(seed=1000, method=reinstate.MultiStart(starts=256, steps=500))
    targets = {"the best of all searches": pd.concat([long, *defaults], axis=1).min(axis=1)}
    if arguments.data == "example:peers" and SHARED.is_dir():
        reference = pd.read_csv(SHARED / "reference/cmr_optima.csv", index_col="subject")["nll"]
        targets["the best of all searches"] = targets["the best of all searches"].drop(
            reference.index
        )
        targets["the reference optima"] = reference

    met = []
    for name, best in targets.items():
        gaps = pd.concat([(fit[best.index] - best).clip(lower=0) for fit in defaults], axis=1)
        print(
            f"Against {name}, {len(best)} subjects. "
            f"Beyond 0.1, by seed: {(gaps > 0.1).sum().tolist()}"
        )
        met.append(check("Share within 0.1, worst seed", (gaps <= 0.1).mean().min(), at_least=0.95))
        met.append(check("Mean gap, worst seed", gaps.mean().max(), at_most=0.05))
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
