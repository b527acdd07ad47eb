"""How far widths move when a photo is reduced, blurred or hazy: python -m experiments.agreement.widths DATA [SPLIT]

DATA holds HRF, ORVS and HEI-MED. The result goes to this folder.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from experiments.agreement.repeats import SPLITS
from experiments.presets.overview.sets import photos_of
from experiments.tables import write_scores
from retseg.analysis.eye import measure
from retseg.images.field import find_field
from retseg.images.reading import read_photo

_SETS, _PER_SET = ("HRF", "ORVS", "HEI-MED"), 3
_WIDTHS = ("calibre", "crae", "crve")
_HAZE = np.array([190, 150, 120])


def widths(photo: Image.Image, zoom: float = 1) -> np.ndarray:
    values = measure(photo, model=["vessels", "artery-vein", "disc"]).values
    return np.array([values[f"{name}_px"] for name in _WIDTHS], float) / zoom


def changed(photo: Image.Image) -> Iterator[tuple[str, Image.Image, float]]:
    field, pixels = find_field(photo), np.asarray(photo)
    zoom = 560 / field.diameter
    size = round(photo.width * zoom), round(photo.height * zoom)
    yield "reduced to a field of 560 px", photo.resize(size, Image.Resampling.LANCZOS), zoom
    yield "blurred by 1/500 of the field", Image.fromarray(cv2.GaussianBlur(pixels, (0, 0), field.diameter / 500)), 1
    hazy = np.where(field.mask()[..., None], 0.6 * pixels + 0.4 * _HAZE, pixels)
    yield "veiled by 40%", Image.fromarray(hazy.round().astype(np.uint8)), 1


def main(root: str, split: str = "test") -> None:
    changes = defaultdict(list)
    for file in (file for name in _SETS for file in photos_of(Path(root), name, split)[:_PER_SET]):
        before = widths(photo := read_photo(file))
        for condition, other, zoom in changed(photo):
            changes[condition].append(abs(widths(other, zoom) / before - 1))
    rows = (
        {"condition": condition, "data": f"{len(found)} {SPLITS[split]} photos"}
        | {
            name: f"{np.nanmedian(some):.1%} ({np.isfinite(some).sum()})"
            for name, some in zip(_WIDTHS, np.transpose(found), strict=True)
        }
        for condition, found in changes.items()
    )
    write_scores("agreement/widths", rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
