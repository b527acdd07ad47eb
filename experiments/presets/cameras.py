"""Score a preset where `retseg evaluate` cannot: python -m experiments.presets.cameras DATA PRESET

These sets label only a part of what the preset finds, or nothing. The figures go to PRESET/cameras.csv and onto the
preset's card. With --model, another model is scored instead, and its figures are only printed.
"""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from experiments.data.kinds import ARTERY, VEIN
from experiments.data.lesions import EXUDATE
from experiments.data.sets import deepdrid, indices, photos, spread
from experiments.tables import write_scores
from retseg.datasets.reading import list_dataset
from retseg.inference.loading import load, locate
from retseg.inference.segmenter import Segmenter
from retseg.inference.tflite import read_tflite, write_tflite
from retseg.measures.thinning import thin

_SEEN, _LEFT_OUT = "in training", "left out"
_CUP_SETS = ("GAMMA", "G1020", "ORIGA")
_NORMAL_IN_STARE = ("0162", "0163", "0235", "0236", "0239", "0240", "0255")  # of its test photos


class Figure(NamedTuple):
    data: str
    camera: str
    measure: str
    values: Sequence[float | np.bool_]  # one for each photo or lesion; booleans are counted

    def row(self) -> dict[str, object]:
        values = np.array(self.values)
        result = f"{values.sum():,} of {len(values):,}" if values.dtype == bool else f"{values.mean():.3f}"
        return {"data": self.data, "camera": self.camera, "measure": self.measure, "result": result}


def vessels(model: Segmenter, data: Path) -> Iterator[Figure]:
    for name in ("ORVS", "ARIA"):
        pairs = ((model(photo).mask, indices(photo) > 0) for photo in photos(data / name, "test"))
        yield Figure(name, _SEEN, "Dice", [_dice(*pair) for pair in pairs])
    pairs = ((model(photo).mask, indices(photo) > 0) for photo in photos(data / "AVRDB", "test"))
    found, true = np.transpose([(mask[thin(label)].mean(), label[thin(mask)].mean()) for mask, label in pairs])
    yield Figure("AVRDB", _LEFT_OUT, "share of the label's centrelines that is marked", found)
    yield Figure("AVRDB", _LEFT_OUT, "share of the mask's centrelines that is labelled", true)


def artery_vein(model: Segmenter, data: Path) -> Iterator[Figure]:
    right = []
    for photo in photos(data / "AVRDB", "test"):
        masks, kinds = model(photo).masks, indices(photo)
        judged = (masks["arteries"] ^ masks["veins"]) & np.isin(kinds, (ARTERY, VEIN))
        right.append(np.mean(masks["arteries"][judged] == (kinds[judged] == ARTERY)))
    yield Figure("AVRDB", _SEEN, "vessel pixels of the right kind", right)
    yield Figure("AVRDB", _SEEN, "the same in the worst photo", [min(right)])
    areas = [
        [mask.sum() for mask in model(sample.photo).masks.values()]
        for sample in list_dataset(data / "CHASE_DB1").samples
    ]
    shares = [arteries / (arteries + veins) for arteries, veins in areas]
    yield Figure("CHASE_DB1", _LEFT_OUT, "share of the vessel area called artery", shares)
    yield Figure("CHASE_DB1", _LEFT_OUT, "photos with over 60% artery", [share > 0.6 for share in shares])


def disc(model: Segmenter, data: Path) -> Iterator[Figure]:
    overlaps, errors = [], []
    for photo in (one for name in _CUP_SETS for one in photos(data / name, "test")):
        masks, label = model(photo).masks, indices(photo)
        overlaps.append(_dice(masks["cup"], label == 2))
        errors.append(abs(_vertical_ratio(masks["cup"], masks["disc"]) - _vertical_ratio(label == 2, label > 0)))
    yield Figure(", ".join(_CUP_SETS), _SEEN, "cup Dice", overlaps)
    yield Figure(", ".join(_CUP_SETS), _SEEN, "error of the vertical cup-to-disc ratio", errors)

    # HRF labels no cups, but it says which eyes have glaucoma.
    tested = [sample.photo for sample in list_dataset(data / "HRF").test]
    healthy, ill = (
        [
            _vertical_ratio(masks["cup"], masks["disc"])
            for masks in (model(one).masks for one in tested if mark in one.name)
        ]
        for mark in ("_h.", "_g.")
    )
    yield Figure("HRF", _LEFT_OUT, "vertical cup-to-disc ratio in healthy eyes", healthy)
    yield Figure("HRF", _LEFT_OUT, "the same in eyes with glaucoma", ill)
    ordered = [one > other for one in ill for other in healthy]
    yield Figure("HRF", _LEFT_OUT, "pairs of the two in which glaucoma has the higher ratio", ordered)


def lesions(model: Segmenter, data: Path) -> Iterator[Figure]:
    touched, clear, marked = [], [], []
    for photo in photos(data / "HEI-MED", "test"):
        found, (numbered, count) = model(photo).masks["hard_exudates"], ndimage.label(indices(photo) == EXUDATE)
        touched += np.isin(np.arange(1, count + 1), numbered[found]).tolist()
        marked += [found.any()] * (count > 0)
        clear += [not found.any()] * (count == 0)
    yield Figure("HEI-MED", _SEEN, "exudates found", touched)
    yield Figure("HEI-MED", _SEEN, "eyes with exudates that get one", marked)
    yield Figure("HEI-MED", _SEEN, "eyes without exudates that get none", clear)

    def graded(grades: str, count: int) -> list[Path]:
        return spread(deepdrid(data, "test", lambda row: row["retinopathy"] in grades), count)

    hrf, stare = ([sample.photo for sample in list_dataset(data / name).test] for name in ("HRF", "STARE"))
    for name, camera, healthy in (
        ("HRF", _SEEN, [photo for photo in hrf if "_h." in photo.name]),
        ("STARE", _LEFT_OUT, [photo for photo in stare if photo.name[2:6] in _NORMAL_IN_STARE]),
        ("DeepDRiD", _SEEN, graded("0", 30)),
    ):
        yield Figure(name, camera, "healthy eyes that get no lesion", [not model(one).mask.any() for one in healthy])
    for words, ill in (("mild", graded("1", 10)), ("moderate or worse", graded("234", 20))):
        measure = f"eyes with {words} retinopathy that get one"
        yield Figure("DeepDRiD", _SEEN, measure, [model(photo).mask.any() for photo in ill])


def _vertical_ratio(cup: np.ndarray, disc: np.ndarray) -> float:
    return cup.any(axis=1).sum() / max(1, disc.any(axis=1).sum())


def _dice(one: np.ndarray, other: np.ndarray) -> float:
    return 2 * (one & other).sum() / (one.sum() + other.sum())


def _record(preset: str, figures: list[Figure]) -> None:
    write_scores(f"presets/{preset}/cameras", [figure.row() for figure in figures])
    graph, card = read_tflite(locate(preset))
    scores = {name: dict(values) for name, values in card.scores.items()}
    for figure in figures:
        name = f"{figure.data}/{'test' if figure.camera == _SEEN else figure.camera}"
        scores.setdefault(name, {})[figure.measure] = round(float(np.array(figure.values).mean()), 4)
    write_tflite(locate(preset), graph, card.but(scores=scores))


def main() -> None:
    scorers = {"vessels": vessels, "artery-vein": artery_vein, "disc": disc, "lesions": lesions}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("preset", choices=scorers)
    parser.add_argument("--model")
    given = parser.parse_args()
    figures = list(scorers[given.preset](load(given.model or given.preset), given.data))
    for figure in figures:
        print(*figure.row().values(), sep="; ")
    if not given.model:
        _record(given.preset, figures)


if __name__ == "__main__":
    main()
