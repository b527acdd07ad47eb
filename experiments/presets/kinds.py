"""Arteries and veins on sets whose strokes say which kind a vessel is, but not quite where it is."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from experiments.data.sets import indices, photos
from experiments.presets.figures import LEFT_OUT, SEEN, Figure, Model
from retseg.anatomy import ARTERIES, VEINS
from retseg.inference.findings import Findings

_ARTERY, _VEIN = 1, 2  # indices in the labels


def trials(model: Model, data: Path, split: str) -> Iterator[Figure]:
    for name, camera in (("AVRDB", SEEN), ("GAVE", LEFT_OUT)):
        right = [_right_kind(model(photo), indices(photo)) for photo in photos(data / name, split)]
        yield Figure(name, camera, "vessel pixels of the right kind", right)


def _right_kind(found: Findings, kinds: np.ndarray) -> float:
    """Of the pixels to which both the label and the model give one kind."""
    arteries = found.masks[ARTERIES]
    judged = (arteries ^ found.masks[VEINS]) & np.isin(kinds, (_ARTERY, _VEIN))
    return float(np.mean(arteries[judged] == (kinds[judged] == _ARTERY)))
