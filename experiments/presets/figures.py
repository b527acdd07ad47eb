"""What a preset's trials give, and the sums that several of them share."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.stats import mannwhitneyu

from retseg.images.reading import PhotoSource
from retseg.inference.findings import Findings

SEEN, LEFT_OUT = "in training", "left out"  # whether other photos of that camera trained the preset

Model = Callable[[PhotoSource], Findings]


class Figure(NamedTuple):
    data: str
    camera: str
    measure: str
    values: Sequence[float | np.bool_]  # one for each photo or lesion; booleans are counted

    @property
    def mean(self) -> float:
        return float(np.array(self.values).mean())

    def row(self) -> dict[str, object]:
        values = np.array(self.values)
        result = f"{values.sum():,} of {len(values):,}" if values.dtype == bool else f"{self.mean:.3f}"
        return {"data": self.data, "camera": self.camera, "measure": self.measure, "result": result}


def dice(one: np.ndarray, other: np.ndarray) -> float:
    return 2 * (one & other).sum() / (one.sum() + other.sum())


def auc(higher: Sequence[float], lower: Sequence[float]) -> float:
    """The share of pairs that are in that order."""
    return mannwhitneyu(higher, lower)[0] / len(higher) / len(lower)
