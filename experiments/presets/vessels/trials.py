"""Vessels on cameras whose labels are too coarse for `retseg evaluate` to say much."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from experiments.data.sets import indices, photos
from experiments.presets.figures import LEFT_OUT, SEEN, Figure, Model, dice
from retseg.anatomy import VESSELS
from retseg.measures.thinning import thin


def trials(model: Model, data: Path, split: str) -> Iterator[Figure]:
    for name in ("ORVS", "ARIA"):
        yield Figure(name, SEEN, "Dice", [dice(*pair) for pair in _pairs(model, data / name, split)])
    yield from centrelines(model, data / "AVRDB", split)


def centrelines(model: Model, folder: Path, split: str) -> Iterator[Figure]:
    """Of a set that was left out. Its labels may be wider than its vessels."""
    pairs = _pairs(model, folder, split)
    marked = [mask[thin(label)].mean() for mask, label in pairs]
    yield Figure(folder.name, LEFT_OUT, "share of the label's centrelines that is marked", marked)
    labelled = [label[thin(mask)].mean() for mask, label in pairs]
    yield Figure(folder.name, LEFT_OUT, "share of the mask's centrelines that is labelled", labelled)


def _pairs(model: Model, folder: Path, split: str) -> list[tuple[np.ndarray, np.ndarray]]:
    return [(model(photo).masks[VESSELS], indices(photo) > 0) for photo in photos(folder, split)]
