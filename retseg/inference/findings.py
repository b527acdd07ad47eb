"""What networks have found in one photo, by name."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from PIL import Image

from retseg.images.field import Field
from retseg.images.frame import shrink_mask
from retseg.images.overlay import overlay
from retseg.images.photo import Photo
from retseg.inference.marks import Mark, Own, enlarged_in_turn
from retseg.inference.outputs import Value


@dataclass(frozen=True, repr=False)
class Findings:
    """Checks and measures take the `working` masks. `masks` and `probabilities` enlarge all classes, once."""

    photo: Photo
    marks: dict[str, Mark] = field(default_factory=dict)
    values: dict[str, Value] = field(default_factory=dict)  # points, labels and scores
    uncertainty: dict[str, float] = field(default_factory=dict)  # of the models' masks, from 0 to 1

    @property
    def field(self) -> Field:
        return self.photo.field

    @property
    def working(self) -> dict[str, np.ndarray]:
        """Booleans, the size of the photo's `picture`."""
        return {name: mark.working for name, mark in self.marks.items()}

    @cached_property
    def masks(self) -> dict[str, np.ndarray]:
        """(H, W) booleans at the photo's own size."""
        return dict(enlarged_in_turn(self.marks))

    @cached_property
    def probabilities(self) -> dict[str, np.ndarray]:
        """(H, W) float32, and zero outside the `field`."""
        return {name: mark.probabilities() for name, mark in self.marks.items()}

    @property
    def mask(self) -> np.ndarray:
        """Pixels of any class."""
        return np.logical_or.reduce(list(self.masks.values()))

    def area(self, name: str) -> int:
        """In the photo's own pixels."""
        return int(np.count_nonzero(self.marks[name].working)) * self.photo.reduction**2

    def cover(self, name: str, size: tuple[int, int] | None = None) -> np.ndarray:
        """Bytes: how much of each pixel a mask covers, with the photo at `size`, or as it was decoded."""
        return shrink_mask(self.marks[name].cover(), size or self.photo.picture.size)

    def cover_in_field(self, name: str, diameter_px: int) -> np.ndarray:
        """Likewise in the field's box, at the scale that makes the field this wide."""
        boxed = self.marks[name].working[self.photo.working_field.window]
        return shrink_mask(boxed, self.field.box_size_at(diameter_px))

    def overlay(self) -> Image.Image:
        return overlay(self.photo.picture, self.working, self.field)

    def with_own(self, masks: Mapping[str, np.ndarray]) -> "Findings":
        """With a user's (H, W) booleans in the place of the models'."""
        own = {name: Own.of(mask, self.photo, self.marks.get(name)) for name, mask in masks.items()}
        return replace(self, marks=self.marks | own)

    def __or__(self, more: "Findings") -> "Findings":
        """Of the later photo, which may hide more lettering."""
        uncertainty = self.uncertainty | more.uncertainty
        return Findings(more.photo, self.marks | more.marks, self.values | more.values, uncertainty)

    def __repr__(self) -> str:
        return f"Findings({self.field.size[0]}×{self.field.size[1]}: {', '.join([*self.marks, *self.values])})"
