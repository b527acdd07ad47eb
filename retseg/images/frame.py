"""The way from a photo to what a network sees, and back."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
import pydantic
from PIL import Image

from retseg.images.field import Field, find_field
from retseg.settings import Settings

Side = Annotated[int, pydantic.Field(ge=8, le=8192)]


class Scaling(Settings):
    """The working scale of a model."""

    fundus: bool = True  # crop to the field of view and blacken its surround
    field_px: tuple[Side, Side] = (512, 1280)  # a field's diameter is brought into this range
    resize: tuple[Side, Side] | None = None  # instead, the whole image at this height and width
    zoom: float = pydantic.Field(1.0, gt=0, le=8)  # instead, for images that are not fundus photos

    @pydantic.model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.field_px[0] > self.field_px[1]:
            raise ValueError("field_px is [smallest, largest]")
        return self


@dataclass(frozen=True)
class Frame:
    """A photo's field, and the `size` (width, height) that its box has at working scale."""

    field: Field
    size: tuple[int, int]

    @classmethod
    def of(cls, photo: Image.Image, scaling: Scaling) -> "Frame":
        field = find_field(photo) if scaling.fundus else Field.whole(photo.size)
        if scaling.resize:
            return cls(Field(photo.size, (0, 0, *photo.size), field.ellipse), scaling.resize[::-1])
        zoom = float(np.clip(field.diameter, *scaling.field_px)) / field.diameter if scaling.fundus else scaling.zoom
        width, height = (max(1, round(side * zoom)) for side in field.box_size)
        return cls(field, (width, height))

    def view(self, photo: Image.Image) -> np.ndarray:
        """(h, w, 3) bytes, black outside the field."""
        view = Image.new("RGB", self.size)
        scaled = photo.crop(self.field.box).resize(self.size, Image.Resampling.LANCZOS, reducing_gap=3)
        view.paste(scaled, mask=self.field.stencil(self.size))
        return np.asarray(view)

    def coverage(self, mask: np.ndarray) -> np.ndarray:
        """(h, w) bytes: how much of each working pixel a photo-sized mask covers. Thin vessels fade but survive."""
        image = Image.fromarray(mask).crop(self.field.box).convert("L")
        shrinks = self.size[0] < image.width
        return np.asarray(image.resize(self.size, Image.Resampling.HAMMING if shrinks else Image.Resampling.BILINEAR))

    def restore(self, plane: np.ndarray) -> np.ndarray:
        """(h, w) probabilities at the photo's own size."""
        size = self.field.box_size
        scaled = Image.fromarray(np.ascontiguousarray(plane, np.float32)).resize(size, Image.Resampling.BILINEAR)
        restored = Image.new("F", self.field.size)
        restored.paste(scaled, self.field.box[:2], self.field.stencil(size))
        return np.array(restored)
