"""From subjects' curves to the group's."""

import numpy as np
import pandas as pd

from reinstate.analysis.tally import COUNTS, EXTRAS
from reinstate.errors import DataError, ReinstateError


def predictive_band(curve: pd.DataFrame, *, level: float = 0.95) -> pd.DataFrame:
    """From a simulation's curves by `repetition`: their mean, and where a new one's would fall."""
    from scipy.special import stdtrit

    bins = [name for name in curve if name not in ("subject", "repetition", *COUNTS, *EXTRAS)]
    experiments = curve.groupby([*bins, "repetition"])["value"].mean().groupby(bins)
    mean, count = experiments.mean(), experiments.count().where(lambda count: count > 1)
    margin = experiments.std() * np.sqrt(1 + 1 / count) * stdtrit(count - 1, (1 + level) / 2)
    band = pd.DataFrame({"value": mean, "low": mean - margin, "high": mean + margin}).reset_index()
    band.attrs = curve.attrs
    return band


def summarize(curve: pd.DataFrame, *, level: float = 0.95) -> pd.DataFrame:
    """The mean of subjects' values, with a t interval (`low`, `high`) over `subjects`.

    Every subject weighs the same, and one without a value in a bin is left out of that bin.
    `actual` and `possible` are summed, so their ratio is the curve pooled over lists.
    """
    # Imported here to keep SciPy out of the start-up time of per-subject analyses.
    from scipy.special import stdtrit

    if not 0 < level < 1:
        raise ReinstateError(f"level must lie between 0 and 1, such as 0.95, not {level}.")
    if not {"subject", *COUNTS} <= set(curve):
        raise DataError("summarize takes subjects' curves, such as the result of spc(data).")
    bins = [name for name in curve if name not in ("subject", *COUNTS, *EXTRAS)]
    grouped = curve.groupby(bins or np.zeros(len(curve)), dropna=False)
    mean, subjects = grouped["value"].mean(), grouped["value"].count()
    degrees = np.where(subjects > 1, subjects - 1, np.nan)
    margin = grouped["value"].sem() * stdtrit(degrees, (1 + level) / 2)
    summary = {"value": mean, "low": mean - margin, "high": mean + margin, "subjects": subjects}
    summary |= {name: grouped[name].sum() for name in ("actual", "possible")}
    summary |= {name: grouped[name].mean() for name in ("per_list", "baseline") if name in curve}
    return pd.DataFrame(summary).reset_index(drop=not bins)
