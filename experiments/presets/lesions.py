"""Write DATA/HEI-MED-exudates and DATA/DeepDRiD-healthy: python -m experiments.presets.lesions DATA

HEI-MED's outlines are generous, so only the bright core of each counts as an exudate, and the rest is unknown.
DeepDRiD's eyes without retinopathy get a black mask.
"""

import sys
from pathlib import Path

import cv2
import numpy as np

from experiments.presets.sets import UNKNOWN, deepdrid, grown, indices, photos, spread, write
from retseg.images.reading import read_photo

EXUDATE, OTHER_BRIGHT = 1, 2
_HARD_EXUDATE = 3  # the written index
_LARGEST_DRUSEN_PX = 28  # Larger marks may ring a cotton wool spot, so their inside is unknown.
_CORE = 0.4  # of the brightest exudate nearby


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


def main(root: str) -> None:
    data = Path(root)
    for photo in photos(data / "HEI-MED", "train", "val"):
        green = np.asarray(read_photo(photo).getchannel("G"))
        write(data / "HEI-MED-exudates", photo, exudate_cores(green, indices(photo)))
    for photo in spread(deepdrid(data, "train", lambda row: row["retinopathy"] == "0"), 80):
        write(data / "DeepDRiD-healthy", photo, np.zeros(read_photo(photo).size[::-1]))


if __name__ == "__main__":
    main(*sys.argv[1:])
