"""Draws as ArviZ holds them, and their diagnostics."""

import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from reinstate.data import RecallData
from reinstate.data.cells import label_key
from reinstate.errors import ReinstateError

MOST_R_HAT = 1.05
LEAST_ESS = 100


def arviz() -> Any:
    """The module, which is in an extra, as NumPyro is."""
    try:
        with warnings.catch_warnings():
            # It announces its next major version on import.
            warnings.simplefilter("ignore", FutureWarning)
            import arviz
            import numpyro  # noqa: F401
    except ImportError:
        raise ReinstateError(
            "A hierarchical fit needs NumPyro and ArviZ. Install reinstate with its 'bayes' extra."
        ) from None
    return arviz


def to_bytes(inference_data: Any) -> bytes:
    """As a netCDF file. ArviZ reads and writes only files on disk."""
    with tempfile.TemporaryDirectory() as folder:
        return Path(inference_data.to_netcdf(f"{folder}/posterior.nc")).read_bytes()


def from_bytes(netcdf: bytes) -> Any:
    """The `InferenceData` again."""
    az = arviz()
    with tempfile.TemporaryDirectory() as folder, az.rc_context({"data.load": "eager"}):
        Path(folder, "posterior.nc").write_bytes(netcdf)
        return az.from_netcdf(f"{folder}/posterior.nc")


def subject_draws(inference_data: Any, data: RecallData, count: int, seed: int) -> np.ndarray:
    """(count, subjects, free parameters) values, from draws picked at random."""
    values = inference_data.posterior["value"].sel(subject=[*map(label_key, data.subjects)])
    return np.random.default_rng(seed).choice(
        values.to_numpy().reshape(-1, *values.shape[2:]), count
    )


def convergence(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rank-normalised split R-hat and bulk effective sample size, of (chains, draws, ...)."""
    az = arviz()
    dataset = az.convert_to_dataset(draws)
    with np.errstate(invalid="ignore", divide="ignore"):
        return az.rhat(dataset)["x"].to_numpy(), az.ess(dataset)["x"].to_numpy()
