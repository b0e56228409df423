"""Paired statistics over subjects."""

import numpy as np


def paired_test(differences: np.ndarray, alternative: str = "two-sided") -> dict[str, float]:
    """The mean difference, its standard error, and the Wilcoxon signed-rank test."""
    # Imported here to keep SciPy's statistics out of start-up time.
    from scipy.stats import wilcoxon

    differences = differences[~np.isnan(differences)]
    count = len(differences)
    mean = differences.mean() if count else np.nan
    se = differences.std(ddof=1) / np.sqrt(count) if count > 1 else np.nan
    statistic, p = np.nan, np.nan
    if count > 1 and differences.any():
        statistic, p = wilcoxon(differences, alternative=alternative)
    return {
        "difference": mean,
        "se": se,
        "subjects": count,
        "below_zero": int((differences < 0).sum()),
        "w": float(statistic),
        "p": float(p),
    }
