"""Write DATA/DeepDRiD-discs: python -m experiments.data.discs DATA RUN

DeepDRiD shows each eye twice. The two photos are laid over each other at the disc, and both get one model-made label,
mostly from the photo that RUN is surer of. So a hazy or dark photo learns from its clear twin.
"""

import sys
from pathlib import Path

import cv2
import numpy as np

from experiments.data.sets import deepdrid, spread, write
from retseg.inference.findings import Findings
from retseg.inference.loading import load

_EYES, _REACH_PX = 220, 64
_LEAST_LIKENESS = 0.55  # the correlation of the two photos' vessels
_MOST_DOUBT = 0.28


def doubt(found: Findings) -> float:
    """The disc's unsure fringe, as a share of its area."""
    disc = found.probabilities["disc"]
    return float(((disc > 0.15) & (disc < 0.85)).sum() / (disc > 0.5).sum()) if (disc > 0.5).any() else np.inf


def _vessels(found: Findings) -> np.ndarray:
    green = cv2.GaussianBlur(np.asarray(found.photo.picture)[..., 1].astype(np.float32), (0, 0), 1)
    dark = cv2.morphologyEx(green, cv2.MORPH_BLACKHAT, np.ones((9, 9)))
    return dark / (cv2.GaussianBlur(dark, (0, 0), 12) + 0.3)


def laid_over(clear: Findings, other: Findings) -> np.ndarray | None:
    """The affine map from the clear photo to the other, near the disc."""
    centre, side = np.argwhere(clear.masks["disc"]).mean(axis=0)[::-1].round(), 2 * _REACH_PX + 1
    pattern = cv2.getRectSubPix(_vessels(clear), (side, side), centre.tolist())
    searched = np.pad(_vessels(other), _REACH_PX)
    left, top = cv2.minMaxLoc(cv2.matchTemplate(searched, pattern, cv2.TM_CCOEFF_NORMED))[3]
    try:
        start = np.array([[1, 0, left], [0, 1, top]], np.float32)
        likeness, onto = cv2.findTransformECC(pattern, searched, start, cv2.MOTION_AFFINE)
    except cv2.error:  # It did not converge.
        return None
    onto[:, 2] -= _REACH_PX + onto[:, :2] @ (centre - _REACH_PX)
    return onto if likeness > _LEAST_LIKENESS else None


def labels(clear: Findings, other: Findings, onto: np.ndarray) -> list[np.ndarray]:
    """For each of the two, 1 for the rim and 2 for the cup."""
    own, theirs = (np.dstack([one.probabilities["disc"], one.probabilities["cup"]]) for one in (clear, other))
    share = 1 / (1 + (doubt(clear) / doubt(other)) ** 3)
    joint = share * own + (1 - share) * cv2.warpAffine(
        theirs, onto, clear.field.size, flags=cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    )
    joint = cv2.GaussianBlur(joint, (0, 0), 1.5)
    return [(planes > 0.5).sum(axis=2) for planes in (joint, cv2.warpAffine(joint, onto, other.field.size))]


def _second(first: Path) -> Path:
    return first.with_stem(f"{first.stem[:-1]}2")


def main(root: str, run: str) -> None:
    data, model = Path(root), load(run)
    every = deepdrid(data, "train", lambda _: True)
    firsts = [one for one in every if one.stem.endswith("1") and _second(one) in every]
    for first in spread(firsts, _EYES):
        found = {one: model(one) for one in (first, _second(first))}
        photos = sorted(found, key=lambda one: doubt(found[one]))
        clear, other = (found[one] for one in photos)
        if doubt(clear) < _MOST_DOUBT and (onto := laid_over(clear, other)) is not None:
            for photo, label in zip(photos, labels(clear, other, onto), strict=True):
                write(data / "DeepDRiD-discs", photo, label)


if __name__ == "__main__":
    main(*sys.argv[1:])
