"""A photo as all models and pictures get it: decoded once, with its field of view, and with its lettering hidden."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from PIL import Image

from retseg.images.field import Box, Field, find_field
from retseg.images.lettering import find_lettering
from retseg.images.reading import PhotoSource, read_reduced
from retseg.images.two_colour import lacks_blue, with_blue


@dataclass(frozen=True)
class Photo:
    picture: Image.Image  # at 1/`reduction` of the photo's size, which is the scale that it is worked on at
    reduction: int
    field: Field  # at the photo's own size

    @classmethod
    def read(cls, source: PhotoSource, *, fundus: bool = True, field_px: int | None = None) -> "Photo":
        """A large photo is reduced, as far as its field stays `field_px` across."""
        needed_px = field_px
        while True:
            picture, reduction, size = read_reduced(source, needed_px)
            field = find_field(picture) if fundus else Field.whole(picture.size)
            if reduction == 1 or field.diameter >= (field_px or 0):
                break
            needed_px = 2 * max(size) // reduction  # The field fills too little of the photo.
        if field_px and (further := int(field.diameter // field_px)) > 1:  # Few formats can be decoded reduced.
            picture = picture.reduce(further)
            field = _reduced(field, further, picture.size)
            reduction *= further
        hidden = find_lettering(picture, fundus=fundus)
        private = bool(picture.info.get("burned_in"))  # To find one line is not to find them all.
        field = replace(field, hidden=hidden, private=private)
        field = field.scaled(reduction, size)
        if fundus and lacks_blue(picture):
            picture = with_blue(picture)
        return cls(_blackened(picture, hidden), reduction, field)

    @cached_property
    def pixels(self) -> np.ndarray:
        """The picture as (h, w, 3) bytes, not to be written to."""
        return np.asarray(self.picture)

    @cached_property
    def working_field(self) -> Field:
        """The field in the `picture`."""
        return _reduced(self.field, self.reduction, self.picture.size)

    @property
    def stated_side(self) -> str | None:
        """The eye that its file names: "left" or "right"."""
        return self.picture.info.get("side")

    @property
    def two_colour(self) -> bool:
        """Whether its blue was made from its green."""
        return "two_colour" in self.picture.info

    def hiding(self, boxes: tuple[Box, ...]) -> "Photo":
        """Without these parts too, which are given at the photo's own size."""
        if not boxes:
            return self
        field = replace(self.field, hidden=self.field.hidden + boxes)
        reduced = _reduced(field, self.reduction, self.picture.size)
        return Photo(_blackened(self.picture, reduced.hidden), self.reduction, field)


def _reduced(field: Field, factor: int, size: tuple[int, int]) -> Field:
    """A last row or column that is partly filled stays in the box."""
    left, top, right, bottom = (-(-side // factor) for side in field.box)
    return replace(field.scaled(1 / factor, size), box=(left, top, right, bottom))


def _blackened(picture: Image.Image, boxes: tuple[Box, ...]) -> Image.Image:
    if boxes:
        picture = picture.copy()  # It may be the caller's.
    for box in boxes:
        picture.paste("black", box)
    return picture
