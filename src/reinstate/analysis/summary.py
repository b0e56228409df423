"""From subjects' curves to the group's."""

import numpy as np
import pandas as pd

from reinstate.analysis.tally import COUNTS, EXTRAS
from reinstate.errors import DataError, ReinstateError

# The columns that a summary adds to those of a curve.
SUMMARY_COLUMNS = ("low", "high", "subjects")


def predictive_band(curve: pd.DataFrame, *, level: float = 0.95) -> pd.DataFrame:
    """From a simulation's curves by `repetition`: their mean, and where a new one's would fall."""
    from scipy.special import stdtrit

    renamed = curve.rename(columns=renamed_groups(curve))
    bins = [name for name in _bins(renamed) if name != "repetition"]
    experiments = renamed.groupby([*bins, "repetition"], dropna=False)["value"].mean().reset_index()
    values = experiments.groupby(bins or np.zeros(len(experiments)), dropna=False)["value"]
    mean, count = values.mean(), values.count()
    count = count.where(count > 1)
    margin = values.std() * np.sqrt(1 + 1 / count) * stdtrit(count - 1, (1 + level) / 2)
    band = pd.DataFrame({"value": mean, "low": mean - margin, "high": mean + margin})
    band = band.reset_index(drop=not bins)
    band.attrs = curve.attrs
    return band


def summarize(curve: pd.DataFrame, *, level: float = 0.95) -> pd.DataFrame:
    """The mean of subjects' values, with a t interval (`low`, `high`) over `subjects`.

    Every subject weighs the same, and one without a value in a bin is left out of that bin.
    `actual` and `possible` are summed, so their ratio is the curve pooled over lists.
    A `by` column that is itself called `low`, `high` or `subjects` becomes `by_low`, and so on.
    """
    # Imported here to keep SciPy out of the start-up time of per-subject analyses.
    from scipy.special import stdtrit

    if not 0 < level < 1:
        raise ReinstateError(f"level must lie between 0 and 1, such as 0.95, not {level}.")
    if not {"subject", *COUNTS} <= set(curve):
        raise DataError("summarize takes subjects' curves, such as the result of spc(data).")
    curve = curve.rename(columns=renamed_groups(curve))
    bins = _bins(curve)
    grouped = curve.groupby(bins or np.zeros(len(curve)), dropna=False)
    mean, subjects = grouped["value"].mean(), grouped["value"].count()
    degrees = np.where(subjects > 1, subjects - 1, np.nan)
    margin = grouped["value"].sem() * stdtrit(degrees, (1 + level) / 2)
    summary = {"value": mean, "low": mean - margin, "high": mean + margin, "subjects": subjects}
    summary |= {name: grouped[name].sum() for name in ("actual", "possible")}
    summary |= {name: grouped[name].mean() for name in ("per_list", "baseline") if name in curve}
    return pd.DataFrame(summary).reset_index(drop=not bins)


def renamed_groups(curve: pd.DataFrame) -> dict[str, str]:
    """New names for those `by` columns of a curve whose names a summary needs for its own."""
    names = {}
    for name in SUMMARY_COLUMNS:
        if name in curve:
            names[name] = f"by_{name}"
            while names[name] in curve:
                names[name] = f"by_{names[name]}"
    return names


def _bins(curve: pd.DataFrame) -> list[str]:
    """The columns that tell one subject's rows apart."""
    return [name for name in curve.columns if name not in ("subject", *COUNTS, *EXTRAS)]
