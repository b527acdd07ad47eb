"""Model-label arteries and veins: python -m experiments.data.kinds DATA [RUN]

Without RUN it writes DATA/AVRDB-kinds: AVRDB's kinds on the mask of the vessels preset, as its strokes are too wide.
With RUN it writes DATA/ranked-kinds: that model's kinds in photos of HEI-MED, DeepDRiD and ORVS.
"""

import sys
from pathlib import Path

import numpy as np

from experiments.data.sets import UNKNOWN, deepdrid, indices, photos, spread, write
from retseg.inference.findings import Findings
from retseg.inference.loading import load

ARTERY, VEIN = 1, 2
_ARTERY_SHARES = (0.42, 0.5)  # of the vessel area
_DOUBTFUL_SHARE = 0.25


def on_the_mask(kinds: np.ndarray, vessels: np.ndarray) -> np.ndarray:
    return np.where(np.isin(kinds, (ARTERY, VEIN)), kinds, UNKNOWN) * vessels


def ranked(found: Findings) -> np.ndarray:
    """A new camera shifts all votes one way, but keeps their order. So the order decides, and the middle is unknown."""
    vessels = found.mask
    arteries, veins = (found.probabilities[name][vessels] + 1e-4 for name in ("arteries", "veins"))
    votes = np.log(arteries / veins)
    votes -= np.quantile(votes, 1 - np.clip(np.mean(votes > 0), *_ARTERY_SHARES))
    sure = np.abs(votes) > np.quantile(np.abs(votes), _DOUBTFUL_SHARE)
    label = np.zeros(vessels.shape, np.uint8)
    label[vessels] = np.where(sure, np.where(votes > 0, ARTERY, VEIN), UNKNOWN)
    return label


def unlabelled(data: Path) -> list[Path]:
    tested = {photo.name for photo in photos(data / "ORDS-small", "test")}  # ORVS shares photos with it.
    return [
        *spread(photos(data / "HEI-MED", "train"), 20),
        *spread(deepdrid(data, "train", lambda row: row["gradable"] == "1"), 20),
        *spread([photo for photo in photos(data / "ORVS", "train") if photo.name not in tested], 10),
    ]


def main(root: str, run: str = "") -> None:
    data, model = Path(root), load(run or "vessels")
    if run:
        for photo in unlabelled(data):
            write(data / "ranked-kinds", photo, ranked(model(photo)))
    else:
        for photo in photos(data / "AVRDB", "train"):
            write(data / "AVRDB-kinds", photo, on_the_mask(indices(photo), model(photo).mask))


if __name__ == "__main__":
    main(*sys.argv[1:])
