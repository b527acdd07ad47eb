"""Write DATA/ARIA-joined and DATA/ORVS-joined: python -m experiments.data.vessels DATA RUN

Taken as they are, these sets' labels teach a network to leave out faint vessels. So each label is joined with the mask
of RUN. The label adds the vessels that RUN misses, and where the two differ on an edge, the pixels are unknown.
"""

import sys
from pathlib import Path

import cv2
import numpy as np

from experiments.data.sets import UNKNOWN, grown, indices, photos, write
from retseg.inference.loading import load

_POSSIBLE, _SURE = 0.12, 0.85
_WIDEST_OMITTED_PX = 6  # in ARIA, whose labels lack no wider vessel. Such a mark is a scar or the choroid.


def joined(marked: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    found = probabilities > 0.5
    missed, omitted = marked & ~grown(found, 5), ~grown(marked, 7)
    doubtful = (marked ^ found) | ((probabilities > _POSSIBLE) & omitted & ~grown(found, 5))
    vessel = (marked & found) | missed | (omitted & (probabilities > _SURE))
    return np.where(vessel, 1, doubtful * UNKNOWN)


def wide_strays(marked: np.ndarray, found: np.ndarray) -> np.ndarray:
    strays = found & ~grown(marked, 9)
    disk = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (_WIDEST_OMITTED_PX,) * 2)
    return grown(cv2.morphologyEx(strays.view(np.uint8), cv2.MORPH_OPEN, disk), 9) & ~grown(marked, 5)


def main(root: str, run: str) -> None:
    data, model = Path(root), load(run)
    model.card = model.card.but(flips_up_to_px=0)
    tested = {photo.name for photo in photos(data / "ORDS-small", "test")}  # ORVS shares photos with it.
    for name in ("ARIA", "ORVS"):
        for photo in (one for one in photos(data / name, "train", "val") if one.name not in tested):
            marked, probabilities = indices(photo) > 0, model(photo).probabilities["vessels"]
            label = joined(marked, probabilities)
            if name == "ARIA":
                label[wide_strays(marked, probabilities > 0.5)] = 0
            write(data / f"{name}-joined", photo, label)


if __name__ == "__main__":
    main(*sys.argv[1:])
