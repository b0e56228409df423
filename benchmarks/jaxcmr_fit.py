"""Fit subjects with jaxcmr 0.1.1's ScipyDE at its defaults. Runs in jaxcmr's own environment.

Usage: python jaxcmr_fit.py LISTS.npz BOUNDS.json
"""

import json
import sys
from pathlib import Path

import numpy as np
from jaxcmr.cmr import CMRFactory
from jaxcmr.fitting import ScipyDE
from jaxcmr.likelihood import MemorySearchLikelihoodFnGenerator


def main(lists: str, bounds: str) -> None:
    dataset = dict(np.load(lists))
    fitter = ScipyDE(
        dataset,
        None,
        {},
        CMRFactory,
        MemorySearchLikelihoodFnGenerator,
        hyperparams={"bounds": json.loads(Path(bounds).read_text()), "progress_bar": False},
    )
    # ScipyDE takes no seed, and draws from NumPy's global generator.
    np.random.seed(0)  # noqa: NPY002
    result = fitter.fit(np.ones(len(dataset["subject"]), dtype=bool))
    print(json.dumps(result["fitness"]))


if __name__ == "__main__":
    main(*sys.argv[1:])
