"""Other views of a training photo than the whole field at working scale."""

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from retseg.images.field import Field
from retseg.images.frame import Frame, Scaling
from retseg.inference.steps.close_up import CLOSE_UP_DIAMETERS

_FRAME_FIELD_PX = 480
_CLOSE_UPS, _DECOYS = 10, 6


def small_frame(frame: Frame, _: list[np.ndarray]) -> list[Frame]:
    """The whole photo with its surround, as the small frame of a handheld camera."""
    scaling = Scaling(fundus=False, zoom=min(1, _FRAME_FIELD_PX / frame.field.diameter))
    return [Frame.of(replace(frame, field=Field.whole(frame.field.size)), scaling)]


def close_ups(frame: Frame, planes: list[np.ndarray], px: int, rng: np.random.Generator) -> Iterator[Frame]:
    """Squares around the first class, as far off as a first look may be; and around decoys, bright or not."""
    moments = cv2.moments((planes[0] > 0.5).view(np.uint8))
    if not moments["m00"]:
        return
    centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    diameter = 2 * np.sqrt(moments["m00"] / np.pi)
    for _ in range(_CLOSE_UPS):
        side = CLOSE_UP_DIAMETERS * diameter * np.exp(rng.uniform(-0.2, 0.5))
        yield frame.close_up(centre + rng.normal(0, 0.07 * diameter, 2), side, px)
    if diameter > frame.field.diameter / 3:  # The photo is itself a close-up.
        return
    green, radius = frame.view()[..., 1].astype(np.float32), diameter * frame.zoom / 2
    brightness = cv2.GaussianBlur(green, (0, 0), radius / 3) - cv2.GaussianBlur(green, (0, 0), 2 * radius)
    places = frame.to_photo(np.argwhere(green > 10)[:, ::-1])
    brightness, taken = brightness[green > 10], centre
    for decoy in range(_DECOYS):
        apart = np.hypot(*(places - taken).T) > 1.3 * diameter
        if not apart.any():
            return
        places, brightness = places[apart], brightness[apart]
        taken = places[rng.integers(len(places)) if decoy % 2 else brightness.argmax()]
        yield frame.close_up(taken, diameter * np.exp(rng.uniform(-0.2, 1.3)), px)
