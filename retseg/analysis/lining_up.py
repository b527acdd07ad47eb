"""A file may ask for its photo to be turned, while a user's mask lies as the file stores the photo."""

import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from retseg.analysis.models import Models
from retseg.images.decode import orientation_of
from retseg.images.orientation import turned
from retseg.images.reading import PhotoSource
from retseg.inference.segmenter import find

_LEAST_DICE = 0.5  # Less may be chance.


def lined_up(own: Mapping[str, np.ndarray], source: PhotoSource, models: Models) -> Mapping[str, np.ndarray]:
    """Each mask as it is, or else turned with the photo if it then fits the model's mask better."""
    if not own or not isinstance(source, str | os.PathLike):
        return own
    orientation = orientation_of(Path(source))
    if orientation == 1:
        return own
    theirs = find(source, models.segmenters).masks
    return {name: _better_fit(mask, turned(mask, orientation), theirs[name]) for name, mask in own.items()}


def _better_fit(as_given: np.ndarray, as_turned: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    if as_turned.shape != theirs.shape:
        return as_given
    if as_given.shape != theirs.shape or _dice(as_turned, theirs) > max(_LEAST_DICE, _dice(as_given, theirs)):
        return np.ascontiguousarray(as_turned)
    return as_given


def _dice(one: np.ndarray, other: np.ndarray) -> float:
    return 2 * int(np.count_nonzero(one & other)) / max(1, int(np.count_nonzero(one) + np.count_nonzero(other)))
