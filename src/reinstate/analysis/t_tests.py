"""t-tests over subjects, for many points at once, and Holm's correction.

Each test takes arrays of (subjects, points), in which NaN means that a subject has no value.
"""

from typing import NamedTuple

import numpy as np

from reinstate.analysis.tally import ratio_or_nan

# Values whose standard deviation is below this share of their size differ only by rounding.
ROUNDING = 1e-12


class Sample(NamedTuple):
    """At each point, the number of subjects, and the mean and variance of their values."""

    subjects: np.ndarray
    mean: np.ndarray
    variance: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> "Sample":
        """The sample of these values. With fewer than two, the variance is NaN."""
        count = np.isfinite(values).sum(axis=0)
        mean = ratio_or_nan(np.nansum(values, axis=0), count)
        variance = ratio_or_nan(np.nansum((values - mean) ** 2, axis=0), count - 1)
        is_constant = variance <= (ROUNDING * np.maximum(abs(mean), 1)) ** 2
        return cls(count, mean, np.where(is_constant, 0, variance))


class Difference(NamedTuple):
    """At each point, the second sample's mean minus the first's, and what a t-test needs."""

    first: Sample
    second: Sample
    standard_error: np.ndarray
    degrees_of_freedom: np.ndarray
    effect_size: np.ndarray

    @property
    def estimate(self) -> np.ndarray:
        """The difference of the means."""
        return self.second.mean - self.first.mean


def paired(first: np.ndarray, second: np.ndarray) -> Difference:
    """The paired t-test, over the subjects who have both values.

    With n differences whose standard deviation is s, the standard error is s/√n, on n − 1 degrees
    of freedom. The effect size is Cohen's d_z, the mean difference over s.
    """
    has_both = np.isfinite(first) & np.isfinite(second)
    differences = Sample.of(second - first)
    return Difference(
        Sample.of(np.where(has_both, first, np.nan)),
        Sample.of(np.where(has_both, second, np.nan)),
        standard_error=np.sqrt(ratio_or_nan(differences.variance, differences.subjects)),
        degrees_of_freedom=np.where(differences.subjects > 1, differences.subjects - 1, np.nan),
        effect_size=ratio_or_nan(differences.mean, np.sqrt(differences.variance)),
    )


def welch(first: np.ndarray, second: np.ndarray) -> Difference:
    """Welch's t-test of two groups of subjects.

    With v = s²/n for each group, the standard error is √(v₁ + v₂), on
    (v₁ + v₂)² / (v₁²/(n₁ − 1) + v₂²/(n₂ − 1)) degrees of freedom. The effect size is Cohen's d, the
    difference over the pooled standard deviation.
    """
    one = Sample.of(first)
    two = Sample.of(second)
    v_one = ratio_or_nan(one.variance, one.subjects)
    v_two = ratio_or_nan(two.variance, two.subjects)
    spread_of_v = ratio_or_nan(v_one**2, one.subjects - 1) + ratio_or_nan(
        v_two**2, two.subjects - 1
    )
    sum_of_squares = (one.subjects - 1) * one.variance + (two.subjects - 1) * two.variance
    pooled_variance = ratio_or_nan(sum_of_squares, one.subjects + two.subjects - 2)
    return Difference(
        one,
        two,
        standard_error=np.sqrt(v_one + v_two),
        degrees_of_freedom=ratio_or_nan((v_one + v_two) ** 2, spread_of_v),
        effect_size=ratio_or_nan(two.mean - one.mean, np.sqrt(pooled_variance)),
    )


def holm(p: np.ndarray) -> np.ndarray:
    """p-values corrected by Holm's method. Those that are NaN are no tests, and stay NaN.

    The k-th smallest of m is multiplied by m − k + 1, and raised to any larger one before it.
    """
    tested = np.flatnonzero(np.isfinite(p))
    ascending = tested[np.argsort(p[tested])]
    multiplied = p[ascending] * np.arange(len(ascending), 0, -1)
    corrected = np.full(len(p), np.nan)
    corrected[ascending] = np.maximum.accumulate(multiplied).clip(max=1)
    return corrected
