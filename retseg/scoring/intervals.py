"""How much of a score is the luck of the photos."""

from collections.abc import Callable, Sequence

import numpy as np

_RESAMPLES, _AT_ONCE = 1000, 50


def bootstrap(
    counts: np.ndarray, groups: Sequence[str], statistic: Callable[[np.ndarray], np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """The 95% percentile interval of `statistic(pooled counts)`; NaN with only one group.

    `counts` is (photos, ...). Whole groups are redrawn, since one person's two eyes are not independent.
    """
    names, group_of = np.unique(groups, return_inverse=True)
    draws = np.random.default_rng(0).multinomial(len(names), np.full(len(names), 1 / len(names)), _RESAMPLES)
    weights = np.split(draws[:, group_of].astype(float), _RESAMPLES // _AT_ONCE)
    values = np.concatenate([statistic(np.tensordot(some, counts, 1)) for some in weights])
    undefined = np.isnan(values).all(axis=0) | (len(names) < 2)
    low, high = np.where(undefined, np.nan, np.nanpercentile(np.where(undefined, 0, values), [2.5, 97.5], axis=0))
    return low, high
