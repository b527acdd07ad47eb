"""Tell a sheet with two photos on it, such as both eyes or a stereo pair, from one photo."""

import cv2
import numpy as np
from PIL import Image

from retseg.images.field import Field, standing_out

_SEARCH_PX = 256
_LONGEST = 1.9  # Without a rim: no camera's frame is longer for its width than 16:9.


def holds_two(picture: Image.Image, field: Field) -> bool:
    """Side by side or stacked, touching or not. The `field` is the picture's, and may be that of either or both."""
    if min(field.box_size) < 64:
        return False
    step = min(-(-max(picture.size) // _SEARCH_PX), min(field.box_size) // 32)
    small = np.asarray(picture.reduce(step))
    inside = small[field.scaled(1 / step, (small.shape[1], len(small))).window]
    if _seam(inside) or _seam(inside.swapaxes(0, 1)):
        return True
    green, long = inside[..., 1], max(field.box_size) > _LONGEST * min(field.box_size)
    if not field.ellipse and (long or _twins(green) or _twins(green.T)):
        return True
    lit = standing_out(small)
    if lit is None or (field.ellipse and lit.sum() * step**2 < 1.15 * field.area and _round(field.ellipse)):
        return False
    return _waist(lit) or _waist(lit.T)


def _round(ellipse: tuple[float, ...]) -> bool:
    return max(ellipse[2:]) < 1.2 * min(ellipse[2:])


def _waist(lit: np.ndarray) -> bool:
    """One field is convex. Two are narrower between them than on either side."""
    heights = (len(lit) - lit[::-1].argmax(axis=0) - lit.argmax(axis=0)) * lit.any(axis=0)
    beside = np.minimum(np.maximum.accumulate(heights), np.maximum.accumulate(heights[::-1])[::-1])
    before = np.cumsum(lit.sum(axis=0)) / max(1, lit.sum())
    return bool(((heights < 0.85 * beside) & (np.abs(before - 0.5) < 0.25)).any())


def _seam(pixels: np.ndarray) -> bool:
    """A straight edge down the middle, where one photo ends."""
    width = pixels.shape[1]
    middle = pixels[:, width * 2 // 5 : width * 3 // 5].astype(np.int16)
    steps = np.percentile(np.abs(middle[:, 2:] - middle[:, :-2]).sum(axis=2), 35, axis=0)
    return bool(steps.max() > 6 + 4 * np.median(steps))


def _twins(plane: np.ndarray) -> bool:
    """Whether the left half shows in the right one, as it is or mirrored. Such halves may meet without a seam."""
    detail = cv2.Laplacian(cv2.GaussianBlur(plane.astype(np.float32), (0, 0), 2), cv2.CV_32F)
    tall, wide = len(plane) // 8, plane.shape[1] // 16
    part, right = detail[tall:-tall, wide : 7 * wide], detail[:, 8 * wide :]
    likeness = max(cv2.matchTemplate(right, one, cv2.TM_CCOEFF_NORMED).max() for one in (part, part[:, ::-1]))
    return bool(likeness > 0.6 and part.std() > 0.05)
