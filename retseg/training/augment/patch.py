"""A patch on the host. It stays in bytes until it is drawn on."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from retseg.datasets import artefacts


@dataclass
class Patch:
    cut_photo: np.ndarray  # (h, w, 3) bytes, or floats in 0–1
    cut_masks: np.ndarray  # (h, w, classes) likewise, without an exclusive task's background
    values: dict[str, Any]  # the photo's labels and scores by name, as far as they are known
    donor: Callable[[], "Patch"] | None = None  # cuts a patch around a rare class
    fundus: bool = False  # Black is then the surround of the field of view.
    raw: bool = False  # `segment` blackens the surround, but a device file gets it as it is.
    classes: tuple[str, ...] = ()  # of the masks
    _photo: np.ndarray | None = None

    @property
    def photo(self) -> np.ndarray:
        """(h, w, 3) float32."""
        if self._photo is None:
            self._photo = _floats(self.cut_photo)
        return self._photo

    @photo.setter
    def photo(self, photo: np.ndarray) -> None:
        self._photo = photo.clip(0, 1).astype(np.float32, copy=False)

    @cached_property
    def masks(self) -> np.ndarray:
        """(h, w, classes) shares."""
        return _floats(self.cut_masks)

    @cached_property
    def lit(self) -> np.ndarray | None:
        """(h, w, 1): how far a pixel lies in the field of view, if there is one."""
        red, green, blue = cv2.split(self.cut_photo)
        return (np.maximum(np.maximum(red, green), blue) > 0).astype(np.float32)[..., None] if self.fundus else None

    def anywhere(self, rng: np.random.Generator) -> np.ndarray:
        return rng.random(2) * self.cut_photo.shape[:2]

    def narrow_to(self, lit: np.ndarray, rng: np.random.Generator) -> None:
        self.lit = lit if self.lit is None else self.lit * lit
        if lit.min() < 1:
            self.photo = self.photo * lit + (_surround(self.photo.shape, rng) * (1 - lit) if self.raw else 0)

    def write_back(self) -> None:
        """Put what was drawn into the bytes that were cut."""
        if self._photo is not None:
            photo = self._photo if self.raw or self.lit is None or self.lit.all() else self._photo * (self.lit > 0)
            self.cut_photo[:] = np.rint(photo.clip(0, 1) * 255)
        if "masks" in vars(self):
            self.cut_masks[:] = np.rint(self.masks * 255)


def _floats(pixels: np.ndarray) -> np.ndarray:
    return np.multiply(pixels, 1 / 255, dtype=np.float32, order="C") if pixels.dtype == np.uint8 else pixels


def _surround(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """What a sensor records outside the field, which is seldom quite black."""
    level = np.full(shape, 0.15 * rng.random() ** 2 * rng.uniform(0.7, 1, 3), np.float32)
    if rng.random() < 0.4:  # A blank margin or a dark stripe, such as a scanner leaves
        start, lines = rng.integers(-10, max(shape)), level.swapaxes(0, rng.integers(2))
        lines[max(0, start) : max(0, start + rng.integers(3, 30))] *= rng.uniform(0, 0.7)
    return artefacts.add_noise(level, rng.uniform(0, 0.008), rng).clip(0)
