"""How much of a score is the luck of the photos."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

_RESAMPLES, _AT_ONCE = 1000, 50


class Estimate(NamedTuple):
    value: float
    low: float  # of the 95% percentile interval; NaN with only one group
    high: float


def bootstrap(
    counts: np.ndarray, groups: Sequence[str], statistics: Callable[[np.ndarray], dict[str, np.ndarray]]
) -> dict[str, Estimate]:
    """Each of `statistics(pooled counts)`, from (photos, ...) counts.

    Whole groups are redrawn, since one person's two eyes are not independent.
    """
    names, group_of = np.unique(groups, return_inverse=True)
    draws = np.random.default_rng(0).multinomial(len(names), np.full(len(names), 1 / len(names)), _RESAMPLES)
    weights = np.split(draws[:, group_of].astype(float), _RESAMPLES // _AT_ONCE)
    redrawn = [statistics(np.tensordot(some, counts, 1)) for some in weights]
    estimates = {}
    for name, value in statistics(counts.sum(axis=0)).items():
        values = np.concatenate([some[name] for some in redrawn])
        defined = len(names) > 1 and np.isfinite(values).any()
        low, high = np.nanpercentile(values, [2.5, 97.5]) if defined else (np.nan, np.nan)
        estimates[name] = Estimate(float(value), float(low), float(high))
    return estimates


def paired_test(first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    """The mean of `second` − `first` over the photos where both are defined, and a two-sided paired t-test's p."""
    differences = (second - first)[np.isfinite(second - first)]
    if not len(differences):
        return np.nan, np.nan
    varies = np.ptp(differences) > 1e-12
    return float(differences.mean()), float(stats.ttest_1samp(differences, 0).pvalue) if varies else np.nan
