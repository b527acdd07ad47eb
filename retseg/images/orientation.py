"""The EXIF tag by which a viewer turns a photo."""

import numpy as np
from PIL import ExifTags, Image

_TRANSPOSES = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_MIRRORED, _UPENDED = (2, 3, 6, 7), (3, 4, 7, 8)  # once a sideways photo has had its axes swapped


def orientation_in(image: Image.Image) -> int:
    """From 1 to 8, whatever type the tag was stored as; 1 if there is none to be read."""
    try:
        stored = image.getexif()[ExifTags.Base.Orientation]
        orientation = int(stored[0] if isinstance(stored, tuple | bytes) else stored)
    except Exception:  # Pillow raises all kinds on damaged metadata, which does not harm the pixels.
        return 1
    return orientation if orientation in _TRANSPOSES else 1


def is_sideways(orientation: int) -> bool:
    """Whether it exchanges width and height."""
    return orientation in (5, 6, 7, 8)


def turned(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """(H, W, ...) as stored, to how a viewer shows them."""
    if is_sideways(orientation):
        pixels = pixels.swapaxes(0, 1)
    return pixels[:: -1 if orientation in _UPENDED else 1, :: -1 if orientation in _MIRRORED else 1]


def turned_point(point: tuple[int, int], orientation: int, size: tuple[int, int]) -> tuple[int, int]:
    """Where `turned` puts the pixel at x and y. `size` is the width and height after the turn."""
    x, y = point[::-1] if is_sideways(orientation) else point
    return size[0] - 1 - x if orientation in _MIRRORED else x, size[1] - 1 - y if orientation in _UPENDED else y


def turned_image(image: Image.Image, orientation: int) -> Image.Image:
    """Not `ImageOps.exif_transpose`, which writes the metadata anew and fails on a field of the wrong type."""
    if orientation == 1:
        return image
    shown = image.transpose(_TRANSPOSES[orientation])
    shown.info = {key: value for key, value in image.info.items() if "exif" not in str(key) and "xmp" not in str(key)}
    return shown
