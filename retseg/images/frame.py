"""The way from a photo to what a network sees, and back."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Self

import cv2
import numpy as np
import pydantic

from retseg._support.settings import Settings
from retseg.images.photo import Photo
from retseg.images.reading import PhotoSource

Side = Annotated[int, pydantic.Field(ge=8, le=8192)]

# The same for every preset, so that one decoding serves them all, and each gives the masks that it would alone.
_DECODED_FIELD_PX = 1600
_STRIP_ROWS = 32
_OVERSHOOT = 1.45  # the most that the positive weights of cubic interpolation add up to


class Scaling(Settings):
    """The working scale of a model."""

    fundus: bool = True  # crop to the field of view and blacken its surround
    field_px: tuple[Side, Side] = (512, 1280)  # a field's diameter is brought into this range
    longest_px: Side | None = None  # instead, the field's box at this length, so that one window holds it
    resize: tuple[Side, Side] | None = None  # instead, the whole image at this height and width
    zoom: float = pydantic.Field(1.0, gt=0, le=8)  # instead, for images that are not fundus photos

    @pydantic.model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.field_px[0] > self.field_px[1]:
            raise ValueError("field_px is [smallest, largest]")
        return self


def read_for(source: PhotoSource, scalings: Sequence[Scaling]) -> Photo:
    """The photo, decoded finely enough for all of these."""
    fundus, field_px = scalings[0].fundus, max(_DECODED_FIELD_PX, *(one.field_px[1] for one in scalings))
    reducible = fundus and not any(one.resize for one in scalings)
    return Photo.read(source, fundus=fundus, field_px=field_px if reducible else None)


@dataclass(frozen=True)
class Frame(Photo):
    """A photo, and the `size` (width, height) that its field's box has at working scale."""

    size: tuple[int, int]
    source: Photo  # All frames of a photo share its pixels.

    @classmethod
    def of(cls, photo: Photo, scaling: Scaling) -> "Frame":
        picture, reduction, field = photo.picture, photo.reduction, photo.field
        if scaling.resize:
            return cls(picture, reduction, replace(field, box=(0, 0, *field.size)), scaling.resize[::-1], photo)
        if scaling.longest_px:
            zoom = scaling.longest_px / max(field.box_size)
        elif scaling.fundus:
            zoom = float(np.clip(field.diameter, *scaling.field_px)) / field.diameter
        else:
            zoom = scaling.zoom
        return cls(picture, reduction, field, _zoomed(field.box_size, zoom), photo)

    @classmethod
    def of_file(cls, source: PhotoSource, scaling: Scaling) -> "Frame":
        return cls.of(read_for(source, [scaling]), scaling)

    @property
    def zoom(self) -> float:
        return self.size[0] / self.field.box_size[0]

    def close_up(self, centre: np.ndarray, side: float, px: int) -> "Frame":
        """A square around (x, y), as far as it lies in the field's box, at the scale that makes its side `px`."""
        first, last, step = np.array(self.field.box[:2]), np.array(self.field.box[2:]), self.reduction
        start = (np.rint((centre - side / 2) / step) * step).clip(first, (last - 1) // step * step)
        end = (np.rint((centre + side / 2) / step) * step).clip(start + 1, last)
        field = replace(self.field, box=(int(start[0]), int(start[1]), int(end[0]), int(end[1])))
        width, height = _zoomed(field.box_size, px / side)
        return replace(self, field=field, size=(min(width, px), min(height, px)))

    def reduced(self) -> "Frame":
        """As if its `picture` were the photo."""
        return replace(self, reduction=1, field=self.working_field)

    def to_photo(self, points: np.ndarray) -> np.ndarray:
        """(..., 2) x and y, from working pixels' indices to the photo's coordinates."""
        return (points + 0.5) * self.field.box_size / self.size + self.field.box[:2]

    def view(self) -> np.ndarray:
        """(h, w, 3) bytes, black outside the field."""
        return self.field.clear_surround(resize(self.source.pixels[self.working_field.window], self.size))

    def coverage(self, mask: np.ndarray) -> np.ndarray:
        """(h, w) bytes: how much of each working pixel a photo-sized mask covers. Thin vessels fade but survive."""
        boxed = mask[self.field.window]
        return shrink_mask(boxed if boxed.dtype == bool else boxed * np.uint8(255), self.size)  # A label may be soft.

    def boxed(self, plane: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """(h, w) probabilities at the size of the field's box."""
        return resize(np.ascontiguousarray(plane, np.float32), self.field.box_size, out)

    def restore(self, plane: np.ndarray) -> np.ndarray:
        """(h, w) probabilities at the photo's own size."""
        restored = np.zeros(self.field.size[::-1], np.float32)
        boxed = restored[self.field.window]
        self.boxed(plane, boxed)
        self.field.clear_surround(boxed.clip(0, 1, out=boxed))
        return restored

    def above(self, plane: np.ndarray, level: float) -> np.ndarray:
        """`restore(plane) > level`, with no work outside the box, and none at all for a faint plane."""
        mask = np.zeros(self.field.size[::-1], bool)
        if may_pass(plane, level):
            self.field.clear_surround(np.greater(self.boxed(plane), level, out=mask[self.field.window]))
        return mask


def may_pass(plane: np.ndarray, level: float) -> bool:
    """Whether these probabilities could exceed `level` once they are resized."""
    return bool(_OVERSHOOT * plane.max() > level)


def _zoomed(size: tuple[int, int], zoom: float) -> tuple[int, int]:
    return max(1, round(size[0] * zoom)), max(1, round(size[1] * zoom))


def resize(pixels: np.ndarray, size: tuple[int, int], out: np.ndarray | None = None) -> np.ndarray:
    """An image at `size` (width, height), as sharp as it can be without stepping over pixels."""
    if max(pixels.shape[1] / size[0], pixels.shape[0] / size[1]) > 1.5:
        return _resample(_halved_towards(pixels, size, least=3), size, out)  # A smaller last step would blur it.
    return cv2.resize(pixels, size, out, interpolation=cv2.INTER_CUBIC)


def as_levels(mask: np.ndarray) -> np.ndarray:
    """Booleans as 0 and 255. Levels stay as they are."""
    return mask * np.uint8(255) if mask.dtype == bool else mask


def shrink_mask(mask: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Bytes: the share of each pixel at `size` that a mask covers, which is booleans, or 0 and 255."""
    if not mask.any():
        return np.zeros(size[::-1], np.uint8)
    return _resample(as_levels(_halved_towards(mask, size, least=2)), size)


def _halved_towards(pixels: np.ndarray, size: tuple[int, int], least: int) -> np.ndarray:
    """While it is `least` times too large. OpenCV halves ten times as fast as it shrinks by any other factor."""

    def has_room(side: int, wanted: int) -> bool:
        return side >= (2 * least if side % 2 else least) * wanted  # An odd side gains or loses half a pixel.

    while all(map(has_room, pixels.shape[1::-1], size)):
        pixels = _halved(pixels)
    return pixels


def _halved(mask: np.ndarray) -> np.ndarray:
    """Booleans go in strips, which stay in the processor's cache, and of which most are empty in most masks."""
    if mask.dtype != bool:
        return cv2.resize(mask, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    half = np.zeros((round(len(mask) / 2), round(mask.shape[1] / 2)), np.uint8)
    for top in range(0, len(half), _STRIP_ROWS):
        if (strip := mask[2 * top : 2 * (top + _STRIP_ROWS)]).any():
            cv2.resize(as_levels(strip), None, half[top : top + _STRIP_ROWS], 0.5, 0.5, cv2.INTER_AREA)
    return half


def _resample(pixels: np.ndarray, size: tuple[int, int], out: np.ndarray | None = None) -> np.ndarray:
    """Average along an axis that shrinks, then interpolate along one that grows. OpenCV cannot do both at once."""
    shrunk = min(size[0], pixels.shape[1]), min(size[1], pixels.shape[0])
    if shrunk != pixels.shape[1::-1]:
        pixels = cv2.resize(pixels, shrunk, interpolation=cv2.INTER_AREA)
    return cv2.resize(pixels, size, out, interpolation=cv2.INTER_LINEAR)
