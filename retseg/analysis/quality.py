"""A fundus photo's colours, and which part of its field is lit."""

from functools import cached_property

import cv2
import numpy as np

from retseg.images.frame import Frame, Scaling
from retseg.images.photo import Photo

_SCALING = Scaling(field_px=(512, 512))
_RIM_PX = 12
_SAMPLE_STEP = 13
_SMOOTHING_PX = 7  # Noise is no colour.


class Looks:
    """A photo's colours and contrast, each worked out only when a check asks for it."""

    def __init__(self, photo: Photo) -> None:
        self._photo = photo

    @property
    def colour(self) -> float:
        """How far its pixels stray from the shades of one tint, as a share of their brightness."""
        return _beyond_one_tint(self._pixels)

    @property
    def red(self) -> float:
        """The median of red, as a share of the brightest channel."""
        return float(np.median((self._pixels[:, 0] + 1) / (self._pixels.max(axis=1) + 1)))

    @cached_property
    def _pixels(self) -> np.ndarray:
        """(N, 3): an even sample, clear of the rim."""
        view, _ = _view(self._photo)
        clear = cv2.erode(_lit(view), np.ones((_RIM_PX, _RIM_PX)), borderValue=0) > 0
        some = np.flatnonzero(clear if clear.any() else ~clear)[::_SAMPLE_STEP]
        return cv2.blur(view.astype(np.float32), (_SMOOTHING_PX,) * 2).reshape(-1, 3)[some]


def _beyond_one_tint(pixels: np.ndarray) -> float:
    """In a grey or tinted picture, brightness alone decides each of (N, 3) colours. Pigment only changes the tint."""
    brightness = pixels.mean(axis=1)
    shades = np.vander(brightness / 255, 4)
    expected = shades @ np.linalg.lstsq(shades, pixels)[0]
    return float(np.median(np.linalg.norm(pixels - expected, axis=1)) / (brightness.mean() + 1))


def visible_retina(photo: Photo) -> np.ndarray:
    """At the working scale: the field less what is black in it, such as the clipped edge of a turned photo."""
    field = photo.working_field
    view, inside = _view(photo)
    hidden = cv2.morphologyEx(inside & ~_lit(view), cv2.MORPH_OPEN, np.ones((5, 5)))
    mask = field.mask()
    if hidden.any():
        mask[field.window] &= cv2.resize(hidden * np.uint8(255), field.box_size) < 128
    return mask


def _view(photo: Photo) -> tuple[np.ndarray, np.ndarray]:
    """The field's box at a fixed scale, and 1 where it lies inside the rim."""
    view = Frame.of(photo, _SCALING).view()
    return view, photo.field.clear_surround(np.ones(view.shape[:2], np.uint8))


def _lit(view: np.ndarray) -> np.ndarray:
    brightest = np.maximum.reduce(cv2.split(view))
    return (brightest > max(2, 0.08 * np.percentile(brightest[::4, ::4], 75))).astype(np.uint8)
