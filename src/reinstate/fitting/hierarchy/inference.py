"""Draws as ArviZ holds them, and their diagnostics."""

import tempfile
import warnings
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from reinstate.data import RecallData
from reinstate.data.cells import label_key
from reinstate.errors import ReinstateError

MOST_R_HAT = 1.05
LEAST_ESS = 100


def arviz() -> Any:
    """The ArviZ module, or an error that names the extra to install."""
    try:
        with warnings.catch_warnings():
            # ArviZ 0.23 announces version 1 on import.
            warnings.simplefilter("ignore", FutureWarning)
            return _import_arviz()
    except ImportError:
        raise ReinstateError(
            "A hierarchical fit needs ArviZ and h5netcdf. Install reinstate with its 'bayes' extra."
        ) from None


def _import_arviz() -> Any:
    """The ArviZ module, even if the user's cache folder is read-only."""
    # ArviZ 1 can be installed without it, and saving would then fail after all the sampling.
    import_module("h5netcdf")
    try:
        return import_module("arviz")
    except OSError:
        # ArviZ 0.23 must note the day of its announcement there, and has no setting for that.
        from unittest.mock import patch

        with (
            tempfile.TemporaryDirectory() as folder,
            patch("platformdirs.user_cache_dir", return_value=folder),
        ):
            return import_module("arviz")


def to_bytes(groups: Mapping[str, Any]) -> bytes:
    """A compressed netCDF file with a group for each xarray data set, as ArviZ reads it."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "posterior.nc")
        for group, dataset in groups.items():
            encoding = {name: {"zlib": True} for name in dataset.data_vars}
            dataset.to_netcdf(path, mode="a", group=group, engine="h5netcdf", encoding=encoding)
        return path.read_bytes()


def from_bytes(netcdf: bytes) -> Any:
    """The file's groups in memory: an `InferenceData` in ArviZ 0.23, and a `DataTree` in 1."""
    az = arviz()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "posterior.nc")
        path.write_bytes(netcdf)
        if az.__version__.startswith("0."):
            with az.rc_context({"data.load": "eager"}):
                return az.from_netcdf(str(path))
        with az.from_netcdf(path, engine="h5netcdf") as tree:
            return tree.load()


def subject_draws(inference_data: Any, data: RecallData, count: int, seed: int) -> np.ndarray:
    """(count, subjects, free parameters) values, from draws picked at random."""
    subjects = [label_key(subject) for subject in data.subjects]
    by_chain = inference_data.posterior["value"].sel(subject=subjects).to_numpy()
    draws = by_chain.reshape(-1, *by_chain.shape[2:])
    return np.random.default_rng(seed).choice(draws, count)


def convergence(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rank-normalised split R-hat and bulk effective sample size, of (chains, draws, ...)."""
    az = arviz()
    dataset = az.dict_to_dataset({"x": draws})
    with np.errstate(invalid="ignore", divide="ignore"):
        return az.rhat(dataset)["x"].to_numpy(), az.ess(dataset)["x"].to_numpy()
