"""Cups, and their ratio to the disc."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from experiments.data.sets import indices, photos
from experiments.presets.figures import LEFT_OUT, SEEN, Figure, Model, dice
from retseg.anatomy import CUP, DISC
from retseg.datasets.reading import list_dataset

_CUP = 2  # its index in the labels
_SMALL_SETS = ("GAMMA", "G1020", "ORIGA")


def trials(model: Model, data: Path, split: str) -> Iterator[Figure]:
    # REFUGE's test photos are from the camera of its training photos.
    yield from _cups(model, "REFUGE", photos(data / "REFUGE", split))
    yield from _cups(model, ", ".join(_SMALL_SETS), [one for name in _SMALL_SETS for one in photos(data / name, split)])

    # HRF labels no cups, but it says which eyes have glaucoma.
    eyes = [sample.photo for sample in list_dataset(data / "HRF").split(split)]
    healthy, ill = ([_ratio(model(one).masks) for one in eyes if mark in one.name] for mark in ("_h.", "_g."))
    yield Figure("HRF", LEFT_OUT, "vertical cup-to-disc ratio in healthy eyes", healthy)
    yield Figure("HRF", LEFT_OUT, "the same in eyes with glaucoma", ill)
    ordered = [one > other for one in ill for other in healthy]
    yield Figure("HRF", LEFT_OUT, "pairs of the two in which glaucoma has the higher ratio", ordered)


def _cups(model: Model, name: str, eyes: Sequence[Path]) -> Iterator[Figure]:
    overlaps, ratios = [], []
    for photo in eyes:
        masks, label = model(photo).masks, indices(photo)
        overlaps.append(dice(masks[CUP], label == _CUP))
        ratios.append((_ratio({CUP: label == _CUP, DISC: label > 0}), _ratio(masks)))
    true, found = np.array(ratios).T
    yield Figure(name, SEEN, "cup Dice", overlaps)
    yield Figure(name, SEEN, "error of the vertical cup-to-disc ratio", np.abs(found - true).tolist())
    yield Figure(name, SEEN, "slope of that ratio against the label's", [np.polyfit(true, found, 1)[0]])


def _ratio(masks: Mapping[str, np.ndarray]) -> float:
    return masks[CUP].any(axis=1).sum() / max(1, masks[DISC].any(axis=1).sum())
