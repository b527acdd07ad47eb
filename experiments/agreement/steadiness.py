"""How far the measures move when a clear photo is turned, reduced or hazy."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from experiments.agreement.store import HEADLINES, Store, Values, pairs_of, values_of
from experiments.tables import write_scores
from retseg.analysis.eye import analyse
from retseg.datasets import Sample
from retseg.datasets.reading import list_dataset
from retseg.images.field import find_field
from retseg.images.reading import read_photo

Change = Callable[[Image.Image], Image.Image]

_PER_SET = 6
_HAZE = np.array([190, 150, 120])


def reduced(photo: Image.Image) -> Image.Image:
    zoom = 560 / find_field(photo).diameter
    return photo.resize((round(photo.width * zoom), round(photo.height * zoom)), Image.Resampling.LANCZOS)


def hazy(photo: Image.Image) -> Image.Image:
    """Under a veil of 40%, and blurred by 1/500 of the field."""
    field = find_field(photo)
    pixels = np.asarray(photo)
    blurred = cv2.GaussianBlur(pixels, (0, 0), field.diameter / 500)
    veiled = cv2.add(cv2.convertScaleAbs(blurred, alpha=0.6), (*(0.4 * _HAZE), 0))
    return Image.fromarray(np.where(field.mask()[..., None], veiled, pixels))


CHANGES: dict[str, Change] = {
    "turned_30": lambda photo: photo.rotate(30, Image.Resampling.BICUBIC, expand=True),
    "mirrored": lambda photo: photo.transpose(Image.Transpose.FLIP_LEFT_RIGHT),
    "reduced": reduced,
    "hazy": hazy,
}


def run(data: Path, store: Store) -> None:
    healthy = [sample for sample in list_dataset(data / "HRF").split("test") if "_h" in sample.name]
    left_eyes = list_dataset(data / "CHASE_DB1").split("test")[::2]
    photos = {
        f"{name}/{sample.name}": sample
        for name, samples in (("HRF", healthy), ("CHASE_DB1", left_eyes))
        for sample in samples[:_PER_SET]
    }
    before = [store.values(key, partial(_measured, sample, store)) for key, sample in photos.items()]
    rows = {name: {"measure": name} for name in ("photos that are ok", *HEADLINES)}
    for title, change in CHANGES.items():
        after = [store.values(f"{key}-{title}", partial(_measured, one, store, change)) for key, one in photos.items()]
        rows["photos that are ok"][title] = f"{sum(map(bool, after))} of {len(after)}"
        for name in HEADLINES:
            rows[name][title] = _described(name, pairs_of(name, list(zip(before, after, strict=True))))
    write_scores("agreement/steadiness", rows.values())


def _measured(sample: Sample, store: Store, change: Change = lambda photo: photo) -> Values:
    return values_of(analyse(change(read_photo(sample.photo)), store.models))


def _described(name: str, pairs: np.ndarray) -> str:
    """The median change, and in brackets its median size."""
    if not len(pairs):
        return ""
    before, after = pairs.T
    changes, form = (after - before, ".3f") if name == "fractal_dimension" else (after / before - 1, ".1%")
    return f"{np.median(changes):z{form}} ({np.median(np.abs(changes)):{form}})".replace("-", "−")
