"""The frames that a file is made for."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from retseg._support.errors import prefixed
from retseg._support.picking import spread
from retseg.images.frame import Frame, Scaling, read_for
from retseg.images.photo import Photo
from retseg.images.reading import PhotoSource, read_photo
from retseg.inference.card import Card
from retseg.inference.steps import CloseUp

Size = tuple[int, int]  # height, width

CAMERA = "camera"  # in a card's `training`, if the run's photos were of one
SMALL = 10**6  # weights. A larger network is slow on a device, so its file spares pixels and passes.
_LARGE_NETWORKS_SIDE = 1024
_LOOKED_AT = 5  # photos
_PROPORTIONS = 1.2  # between a square and 3:2, so that no usual frame is stretched much
_NEARLY = 0.03
_CLOSE_UP_FIELD = 6  # close-ups' sides across a field that shows even a small disc finely enough


@dataclass(frozen=True)
class Camera:
    size: Size  # of the file's input
    field_px: float  # the field of view's diameter there
    field_proportions: float = 1  # the width over the height of its box, in the camera's own frames

    @classmethod
    def of(cls, card: Card, photos: Sequence[PhotoSource] = (), size: Size | None = None) -> "Camera":
        """Without `size`, the photos' own, less any pixels that the model has no use for; or one for any camera.

        Without `photos`, the field is taken to be as wide as a square of the frame's area, as it mostly is.
        With neither, a model that was trained for one camera gets that one.
        """
        if not photos and not size and (own := card.training.get(CAMERA)):
            return cls(**own | {"size": tuple(own["size"])})
        least, most = _useful_field_px(card)
        if not photos:
            side = math.sqrt(least * most)
            if card.training.get("weights", 0) > SMALL:
                side = min(side, max(least, _LARGE_NETWORKS_SIDE))
            size = size or (_whole(side / _PROPORTIONS**0.5), _whole(side * _PROPORTIONS**0.5))
            return cls(size, math.sqrt(math.prod(size)))
        fields = [_read(photo, card.scaling).field for photo in spread(photos, _LOOKED_AT)]
        field = sorted(fields, key=lambda one: one.diameter)[len(fields) // 2]
        (width, height), zoom = field.size, min(1, most / field.diameter)
        size = size or (round(height * zoom), round(width * zoom))
        zoom = math.sqrt(math.prod(size) / (height * width))
        return cls(size, field.diameter * zoom, field.box_size[0] / field.box_size[1])

    def zoom(self, scaling: Scaling) -> float:
        """From a frame to the working scale. A frame that is nearly there is spared the blur of resizing."""
        zoom = float(np.clip(self.field_px, *scaling.field_px)) / self.field_px
        return 1 if abs(zoom - 1) < _NEARLY else zoom

    def frame(self, photo: PhotoSource) -> np.ndarray:
        """As the file's input."""
        with prefixed(f"{photo}:"):
            return Frame.of_file(photo, Scaling(fundus=False, resize=self.size)).view()

    def stand_in(self, photo: PhotoSource) -> np.ndarray:
        """A square photo that its field fills, as this camera would have taken it."""
        square = read_photo(photo).resize((side := round(self.field_px), side), Image.Resampling.LANCZOS)
        (height, width), left, top = self.size, (side - self.size[1]) // 2, (side - self.size[0]) // 2
        return np.asarray(square.crop((left, top, left + width, top + height)))


def _read(photo: PhotoSource, scaling: Scaling) -> Photo:
    with prefixed(f"{photo}:"):
        return read_for(photo, [scaling])


def _useful_field_px(card: Card) -> tuple[float, float]:
    if close_up := card.step(CloseUp):
        return (_CLOSE_UP_FIELD * close_up.side_px,) * 2
    if card.scaling.longest_px:
        return (1.25 * card.scaling.longest_px,) * 2
    if card.scaling.resize:
        return (math.sqrt(math.prod(card.scaling.resize)),) * 2
    return card.scaling.field_px


def _whole(side: float) -> int:
    return 16 * max(1, round(side / 16))
