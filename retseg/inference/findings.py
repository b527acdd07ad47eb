"""What networks have found in one photo, by name."""

import mmap
from collections import UserDict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import cv2
import numpy as np
from PIL import Image

from retseg.images.field import Field
from retseg.images.frame import shrink_mask
from retseg.images.overlay import overlay
from retseg.images.photo import Photo
from retseg.inference.outputs import Value

_LARGE_PIXELS = 2**20


class Planes(UserDict[str, Any]):
    """Arrays, some of which are made when asked for: at a large photo's size, all at once take gigabytes."""

    @classmethod
    def made_by(cls, make: Callable[[str], np.ndarray], names: Iterable[str]) -> "Planes":
        return cls({name: partial(make, name) for name in names})

    def __getitem__(self, name: str) -> np.ndarray:
        return plane() if callable(plane := self.data[name]) else plane


def compact(mask: np.ndarray) -> np.ndarray:
    """An equal array whose empty rows take no memory, since the system lends a page only once it is written to."""
    marked = mask.any(axis=1)
    if mask.size < _LARGE_PIXELS or marked.mean() > 0.75:
        return mask
    lean = np.frombuffer(mmap.mmap(-1, mask.nbytes, access=mmap.ACCESS_COPY), mask.dtype).reshape(mask.shape)
    lean[marked] = mask[marked]
    return lean


@dataclass(frozen=True, repr=False)
class Findings:
    """Boolean `masks` and float32 `probabilities` are (H, W), and zero outside the `field`."""

    photo: Photo
    masks: Planes = field(default_factory=Planes)
    probabilities: Planes = field(default_factory=Planes)
    values: dict[str, Value] = field(default_factory=dict)  # points, labels and scores
    overruled: Planes = field(default_factory=Planes)  # the models' masks for which a user's stand in
    uncertainty: dict[str, float] = field(default_factory=dict)  # of the models' masks, from 0 to 1

    @property
    def field(self) -> Field:
        return self.photo.field

    @property
    def mask(self) -> np.ndarray:
        """Pixels of any class."""
        return np.logical_or.reduce(list(self.masks.values()))

    def cover(self, name: str, size: tuple[int, int] | None = None) -> np.ndarray:
        """Bytes: how much of each pixel a mask covers, with the photo at `size`, or as it was decoded."""
        return shrink_mask(self.masks[name], size or self.photo.picture.size)

    def cover_in_field(self, name: str, diameter_px: int) -> np.ndarray:
        """Likewise in the field's box, at the scale that makes the field this wide."""
        return shrink_mask(self.masks[name][self.field.window], self.field.box_size_at(diameter_px))

    def overlay(self) -> Image.Image:
        return overlay(self.photo.picture, self.masks, self.field)

    def __or__(self, more: "Findings") -> "Findings":
        parts = self.masks | more.masks, self.probabilities | more.probabilities, self.values | more.values
        return Findings(self.photo, *parts, self.overruled | more.overruled, self.uncertainty | more.uncertainty)

    def enlarged(self, photo: Photo) -> "Findings":
        """From `photo.as_decoded()` to the photo's own size."""
        width, height = photo.field.size

        def grown(plane: np.ndarray) -> np.ndarray:
            return cv2.resize(plane, None, fx=photo.reduction, fy=photo.reduction)[:height, :width]

        def grown_masks(masks: Planes) -> Planes:
            return Planes.made_by(lambda name: grown(masks[name] * np.uint8(255)) > 127, masks)

        probabilities = Planes.made_by(lambda name: grown(self.probabilities[name]), self.probabilities)
        points = {name: at * photo.reduction for name, at in self.values.items() if isinstance(at, np.ndarray)}
        later = self.field.scaled(photo.reduction, photo.field.size).hidden[len(photo.field.hidden) :]
        return Findings(
            photo.hiding(later),
            grown_masks(self.masks),
            probabilities,
            self.values | points,
            grown_masks(self.overruled),
            self.uncertainty,
        )

    def __repr__(self) -> str:
        return f"Findings({self.field.size[0]}×{self.field.size[1]}: {', '.join([*self.masks, *self.values])})"
