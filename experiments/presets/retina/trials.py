"""`retina` on sets that label only a part of what it finds, or only say whether an eye is ill."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from scipy import ndimage

from experiments.data.sets import indices, photos, photos_where
from experiments.presets.figures import LEFT_OUT, SEEN, Figure, Model, auc
from experiments.presets.vessels.trials import centrelines
from retseg._support.picking import spread
from retseg.anatomy import ARTERIES, EXUDATES, LESIONS, VEINS
from retseg.inference.findings import Findings

_ARTERY, _VEIN, _EXUDATE = 1, 2, 1  # indices in the labels
_MOST_EYES = 40  # of each grade


def trials(model: Model, data: Path, split: str) -> Iterator[Figure]:
    for name in ("ORVS", "ARIA"):
        yield from centrelines(model, data / name, split)
    for name in ("AVRDB", "GAVE"):
        right = [_right_kind(model(photo), indices(photo)) for photo in photos(data / name, split)]
        yield Figure(name, SEEN, "vessel pixels of the right kind", right)
    yield from _exudates(model, data / "HEI-MED", split)
    yield from _grades(model, data / "Rahim", split, SEEN, {"no": "none", "mild": "mild", "moderate": "moderate"})
    yield from _grades(
        model, data / "DeepDRiD", split, LEFT_OUT, {"no": "0", "mild": "1", "moderate or worse": "[234]"}
    )
    folder, camera = ("GRAPE-unseen", LEFT_OUT) if split == "test" else ("GRAPE", SEEN)
    clear = [not _lesion_share(model(photo)) for photo in photos(data / folder, split)]
    yield Figure("GRAPE", camera, "eyes with glaucoma that get no lesion", clear)


def _right_kind(found: Findings, kinds: np.ndarray) -> float:
    """Of the pixels to which both the label and the model give one kind."""
    arteries = found.masks[ARTERIES]
    judged = (arteries ^ found.masks[VEINS]) & np.isin(kinds, (_ARTERY, _VEIN))
    return float(np.mean(arteries[judged] == (kinds[judged] == _ARTERY)))


def _exudates(model: Model, folder: Path, split: str) -> Iterator[Figure]:
    touched, clear, marked = [], [], []
    for photo in photos(folder, split):
        found = model(photo).masks[EXUDATES]
        numbered, count = ndimage.label(indices(photo) == _EXUDATE)
        touched += np.isin(np.arange(1, count + 1), numbered[found]).tolist()
        if count:
            marked.append(found.any())
        else:
            clear.append(not found.any())
    yield Figure(folder.name, SEEN, "exudates found", touched)
    yield Figure(folder.name, SEEN, "eyes with exudates that get one", marked)
    yield Figure(folder.name, SEEN, "eyes without exudates that get none", clear)


def _grades(model: Model, folder: Path, split: str, camera: str, grades: Mapping[str, str]) -> Iterator[Figure]:
    """`grades` are patterns for the set's table, by their words, and begin with the healthy eyes."""
    shares: dict[str, Sequence[float]] = {}
    for words, pattern in grades.items():
        eyes = spread(photos_where(folder, split, "retinopathy", pattern), _MOST_EYES)
        shares[words] = [_lesion_share(model(photo)) for photo in eyes]
    (_, healthy), *ill = shares.items()
    yield Figure(folder.name, camera, "healthy eyes that get no lesion", [not share for share in healthy])
    for words, some in ill:
        yield Figure(folder.name, camera, f"eyes with {words} retinopathy that get one", [one > 0 for one in some])
    ranked = auc([share for _, some in ill for share in some], healthy)
    yield Figure(folder.name, camera, "AUC of the lesions' area for any retinopathy", [ranked])


def _lesion_share(found: Findings) -> float:
    return sum(found.area(name) for name in LESIONS) / found.field.area
