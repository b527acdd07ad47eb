"""Label lesions for training: python -m experiments.data.lesions DATA [KEEN_RUN WARY_RUN]

Without runs it writes DATA/HEI-MED-exudates and DATA/DeepDRiD-healthy. HEI-MED's outlines are generous, so only the
bright core of each counts as an exudate, and the rest is unknown. DeepDRiD's eyes without retinopathy get a black mask.

With runs it writes DATA/red-lesions: model-labelled eyes of both sets that are known to have retinopathy. Without
them, only IDRiD's camera would show red lesions, and a network could learn that other cameras show none.
"""

import sys
from pathlib import Path

import cv2
import numpy as np

from experiments.data.sets import UNKNOWN, deepdrid, grown, indices, photos, spread, write
from retseg.images.reading import read_photo
from retseg.inference.loading import load

EXUDATE, OTHER_BRIGHT = 1, 2
_HARD_EXUDATE = 3  # the written index
_LARGEST_DRUSEN_PX = 28  # Larger marks may ring a cotton wool spot, so their inside is unknown.
_CORE = 0.4  # of the brightest exudate nearby
_RED = ("microaneurysms", "haemorrhages")
_KEEN_SHARE, _POSSIBLE = 0.6, 0.15


def exudate_cores(green: np.ndarray, marked: np.ndarray) -> np.ndarray:
    label, outlined = np.zeros(marked.shape, np.uint8), marked == EXUDATE
    count, numbered, boxes, _ = cv2.connectedComponentsWithStats(grown(marked == OTHER_BRIGHT, 7).astype(np.uint8))
    for part in (part for part in range(1, count) if boxes[part, 2:4].max() > _LARGEST_DRUSEN_PX):
        cv2.fillConvexPoly(label, cv2.convexHull(cv2.findNonZero((numbered == part).astype(np.uint8))), (UNKNOWN,))
    raised = cv2.GaussianBlur(green.astype(np.float32), (0, 0), 0.8) - cv2.medianBlur(green, 61)
    brightest = cv2.dilate(raised * outlined, np.ones((15, 15)))
    label[grown(outlined, 7)] = UNKNOWN
    label[outlined & (raised > np.maximum(2, _CORE * brightest))] = _HARD_EXUDATE
    return label


def red_lesions(keen: np.ndarray, wary: np.ndarray) -> np.ndarray:
    """From two models' (2, h, w) probabilities. One misses little, and the other knows dust and the fovea."""
    mixed = _KEEN_SHARE * keen + (1 - _KEEN_SHARE) * wary
    doubtful = grown(mixed.max(axis=0) > _POSSIBLE, 3)
    return np.where(mixed.sum(axis=0) > 0.5, 1 + mixed.argmax(axis=0), doubtful * UNKNOWN)


def diseased(data: Path) -> list[Path]:
    with_exudates = [photo for photo in photos(data / "HEI-MED", "train") if (indices(photo) == EXUDATE).any()]
    graded = deepdrid(data, "train", lambda row: row["retinopathy"] in "23" and int(row["clarity"]) >= 8)
    return [*with_exudates, *spread(graded, 45)]


def main(root: str, *runs: str) -> None:
    data, models = Path(root), [load(run).bare() for run in runs]
    if models:
        for photo in diseased(data):
            found = (model(photo).probabilities for model in models)
            write(data / "red-lesions", photo, red_lesions(*(np.stack([one[name] for name in _RED]) for one in found)))
        return
    for photo in photos(data / "HEI-MED", "train"):
        green = np.asarray(read_photo(photo).getchannel("G"))
        write(data / "HEI-MED-exudates", photo, exudate_cores(green, indices(photo)))
    for photo in spread(deepdrid(data, "train", lambda row: row["retinopathy"] == "0"), 80):
        write(data / "DeepDRiD-healthy", photo, np.zeros(read_photo(photo).size[::-1]))


if __name__ == "__main__":
    main(*sys.argv[1:])
