"""The intraclass correlation between two ratings of the same things."""

import numpy as np


def icc(pairs: np.ndarray, *, absolute: bool = True) -> float:
    """Of (N, 2) ratings: ICC(A,1), which a bias lowers, or else ICC(C,1), which it does not."""
    between, error = 2 * pairs.mean(axis=1).var(ddof=1), np.diff(pairs).var(ddof=1) / 2
    raters = len(pairs) * pairs.mean(axis=0).var(ddof=1)
    return float((between - error) / (between + error + absolute * 2 * (raters - error) / len(pairs)))


def interval(pairs: np.ndarray) -> list[float]:
    """The middle 95% of 1,000 resamples."""
    draws = np.random.default_rng(0).integers(len(pairs), size=(1000, len(pairs)))
    return np.percentile([icc(pairs[draw]) for draw in draws], [2.5, 97.5]).tolist()
