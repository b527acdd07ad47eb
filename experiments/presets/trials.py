"""Score a model where `retseg evaluate` cannot: python -m experiments.presets.trials PRESET [--model M] [--split val]

These sets label only a part of what the preset finds, or only say whether an eye is ill.
"""

import argparse
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from experiments.data.sets import indices, photos, photos_where
from experiments.presets.derived import spread
from retseg.anatomy import ARTERIES, CUP, DISC, EXUDATES, LESIONS, VEINS, VESSELS
from retseg.datasets.reading import list_dataset
from retseg.inference.findings import Findings
from retseg.inference.loading import load
from retseg.inference.segmenter import Segmenter, find
from retseg.measures.thinning import thin

_SEEN, _LEFT_OUT = "in training", "left out"
_ARTERY, _VEIN, _EXUDATE, _CUP = 1, 2, 1, 2  # indices in the labels
_CUP_SETS = ("GAMMA", "G1020", "ORIGA")
_MARKED, _LABELLED = (
    "share of the label's centrelines that is marked",
    "share of the mask's centrelines that is labelled",
)

Model = Callable[[Path], Findings]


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


def vessels(model: Model, data: Path, split: str) -> Iterator[Figure]:
    for name in ("ORVS", "ARIA"):
        yield Figure(name, _SEEN, "Dice", [_dice(*pair) for pair in _vessel_pairs(model, data / name, split)])
    yield from _centrelines("AVRDB", _LEFT_OUT, _vessel_pairs(model, data / "AVRDB", split))


def retina(model: Model, data: Path, split: str) -> Iterator[Figure]:
    for name in ("ORVS", "ARIA"):
        pairs = _vessel_pairs(model, data / name, split)
        yield Figure(name, _LEFT_OUT, "vessel Dice", [_dice(*pair) for pair in pairs])
        yield from _centrelines(name, _LEFT_OUT, pairs)
    for name in ("AVRDB", "GAVE"):
        right = [_right_kind(model(photo), indices(photo)) for photo in photos(data / name, split)]
        yield Figure(name, _SEEN, "vessel pixels of the right kind", right)
    yield from _exudates(model, data, split)
    for grades, words in (("none", "healthy"), ("mild", "mild"), ("moderate", "moderate")):
        yield _eyes(model, "Rahim", _SEEN, words, photos_where(data / "Rahim", split, "retinopathy", grades))
    for grades, words, count in (("0", "healthy", 30), ("1", "mild", 10), ("[234]", "moderate or worse", 20)):
        graded = spread(photos_where(data / "DeepDRiD", split, "retinopathy", grades), count)
        yield _eyes(model, "DeepDRiD", _LEFT_OUT, words, graded)
    folder, camera = ("GRAPE-unseen", _LEFT_OUT) if split == "test" else ("GRAPE", _SEEN)
    clear = [not _has_lesion(model(photo)) for photo in photos(data / folder, split)]
    yield Figure("GRAPE", camera, "eyes with glaucoma that get no lesion", clear)


def disc(model: Model, data: Path, split: str) -> Iterator[Figure]:
    overlaps, errors = [], []
    for photo in (one for name in _CUP_SETS for one in photos(data / name, split)):
        masks, label = model(photo).masks, indices(photo)
        overlaps.append(_dice(masks[CUP], label == _CUP))
        errors.append(abs(_vertical_ratio(masks[CUP], masks[DISC]) - _vertical_ratio(label == _CUP, label > 0)))
    yield Figure(", ".join(_CUP_SETS), _SEEN, "cup Dice", overlaps)
    yield Figure(", ".join(_CUP_SETS), _SEEN, "error of the vertical cup-to-disc ratio", errors)

    # HRF labels no cups, but it says which eyes have glaucoma.
    eyes = [sample.photo for sample in list_dataset(data / "HRF").split(split)]
    healthy, ill = (
        [_vertical_ratio(masks[CUP], masks[DISC]) for masks in (model(one).masks for one in eyes if mark in one.name)]
        for mark in ("_h.", "_g.")
    )
    yield Figure("HRF", _LEFT_OUT, "vertical cup-to-disc ratio in healthy eyes", healthy)
    yield Figure("HRF", _LEFT_OUT, "the same in eyes with glaucoma", ill)
    ordered = [one > other for one in ill for other in healthy]
    yield Figure("HRF", _LEFT_OUT, "pairs of the two in which glaucoma has the higher ratio", ordered)


TRIALS = {"vessels": vessels, "retina": retina, "disc": disc}


def _vessel_pairs(model: Model, folder: Path, split: str) -> list[tuple[np.ndarray, np.ndarray]]:
    return [(model(photo).masks[VESSELS], indices(photo) > 0) for photo in photos(folder, split)]


def _centrelines(name: str, camera: str, pairs: list[tuple[np.ndarray, np.ndarray]]) -> Iterator[Figure]:
    yield Figure(name, camera, _MARKED, [mask[thin(label)].mean() for mask, label in pairs])
    yield Figure(name, camera, _LABELLED, [label[thin(mask)].mean() for mask, label in pairs])


def _right_kind(found: Findings, kinds: np.ndarray) -> float:
    """Of the pixels to which both the label and the model give one kind."""
    arteries = found.masks[ARTERIES]
    judged = (arteries ^ found.masks[VEINS]) & np.isin(kinds, (_ARTERY, _VEIN))
    return float(np.mean(arteries[judged] == (kinds[judged] == _ARTERY)))


def _exudates(model: Model, data: Path, split: str) -> Iterator[Figure]:
    touched, clear, marked = [], [], []
    for photo in photos(data / "HEI-MED", split):
        found, (numbered, count) = model(photo).masks[EXUDATES], ndimage.label(indices(photo) == _EXUDATE)
        touched += np.isin(np.arange(1, count + 1), numbered[found]).tolist()
        if count:
            marked.append(found.any())
        else:
            clear.append(not found.any())
    yield Figure("HEI-MED", _SEEN, "exudates found", touched)
    yield Figure("HEI-MED", _SEEN, "eyes with exudates that get one", marked)
    yield Figure("HEI-MED", _SEEN, "eyes without exudates that get none", clear)


def _eyes(model: Model, name: str, camera: str, grade: str, eyes: Sequence[Path]) -> Figure:
    marked = [_has_lesion(model(photo)) for photo in eyes]
    if grade == "healthy":
        return Figure(name, camera, "healthy eyes that get no lesion", [not one for one in marked])
    return Figure(name, camera, f"eyes with {grade} retinopathy that get one", marked)


def _has_lesion(found: Findings) -> bool:
    return any(found.masks[name].any() for name in LESIONS)


def _vertical_ratio(cup: np.ndarray, disc: np.ndarray) -> float:
    return cup.any(axis=1).sum() / max(1, disc.any(axis=1).sum())


def _dice(one: np.ndarray, other: np.ndarray) -> float:
    return 2 * (one & other).sum() / (one.sum() + other.sum())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("preset", choices=TRIALS)
    parser.add_argument("--model", action="append", help="to score in its place; may be repeated")
    parser.add_argument("--data", type=Path, default=Path("data"))
    parser.add_argument("--split", choices=("val", "test"), default="val")
    given = parser.parse_args()
    models: list[Segmenter] = [load(name) for name in given.model or [given.preset]]
    for figure in TRIALS[given.preset](lambda photo: find(photo, models), given.data, given.split):
        print(*figure.row().values(), sep="; ", flush=True)


if __name__ == "__main__":
    main()
