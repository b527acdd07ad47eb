"""Intraclass correlations."""

from collections.abc import Sequence

import numpy as np


def icc(pairs: np.ndarray, *, absolute: bool = True) -> float:
    """Of (N, 2) ratings by two raters: ICC(A,1), which a bias lowers, or else ICC(C,1), which it does not."""
    between = 2 * pairs.mean(axis=1).var(ddof=1)
    error = np.diff(pairs).var(ddof=1) / 2
    raters = len(pairs) * pairs.mean(axis=0).var(ddof=1)
    bias = 2 * (raters - error) / len(pairs) if absolute else 0
    return float((between - error) / (between + error + bias))


def variance_within(eyes: Sequence[np.ndarray]) -> float:
    """Of each eye's values, pooled."""
    return float(np.average([eye.var(ddof=1) for eye in eyes], weights=[len(eye) - 1 for eye in eyes]))


def icc_of_repeats(eyes: Sequence[np.ndarray]) -> float:
    """ICC(1,1), from two or more values of each eye in no order."""
    sizes = np.array([len(eye) for eye in eyes])
    means = np.array([eye.mean() for eye in eyes])
    between = sizes @ (means - np.average(means, weights=sizes)) ** 2 / (len(eyes) - 1)
    within = variance_within(eyes)
    size = (sizes.sum() - sizes @ sizes / sizes.sum()) / (len(eyes) - 1)
    return float((between - within) / (between + (size - 1) * within))


def interval(eyes: Sequence[np.ndarray]) -> list[float]:
    """Of `icc_of_repeats`: the middle 95% of 1,000 resamples of the eyes."""
    draws = np.random.default_rng(0).integers(len(eyes), size=(1000, len(eyes)))
    return np.percentile([icc_of_repeats([eyes[n] for n in draw]) for draw in draws], [2.5, 97.5]).tolist()
