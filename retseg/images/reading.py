"""Any photo as 8-bit RGB."""

import os
from importlib.resources.abc import Traversable
from pathlib import Path

import numpy as np
from PIL import Image

from retseg._support.errors import RetsegError
from retseg.images.decode import decode_reduced, upright

PhotoSource = str | os.PathLike[str] | Traversable | np.ndarray | Image.Image


def read_photo(source: PhotoSource) -> Image.Image:
    """Read a path, a Pillow image or an array: (H, W) or (H, W, 1 to 4), of integers or of floats in 0–1."""
    return read_reduced(source, None)[0]


def read_reduced(source: PhotoSource, needed_px: int | None) -> tuple[Image.Image, int, tuple[int, int]]:
    """The photo, the factor by which a JPEG far longer than `needed_px` was reduced, and its full size."""
    reduction, full_size, burned_in = 1, None, False
    if isinstance(source, str | os.PathLike):
        source = Path(source)
    if isinstance(source, Image.Image):
        source = upright(source)
    elif isinstance(source, Traversable):
        source, reduction, full_size, burned_in = decode_reduced(source, needed_px)
    photo = _as_rgb(source if isinstance(source, Image.Image) else _from_array(np.asarray(source)))
    if burned_in:
        photo.info["burned_in"] = True
    return photo, reduction, full_size or photo.size


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.has_transparency_data:
        return Image.alpha_composite(Image.new("RGBA", image.size, "black"), image.convert("RGBA")).convert("RGB")
    return image if image.mode == "RGB" else image.convert("RGB")


def _from_array(pixels: np.ndarray) -> Image.Image:
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    if pixels.ndim != 3 or pixels.shape[2] > 4 or not pixels.size or pixels.dtype.kind not in "uif":
        raise RetsegError(f"expected numbers of shape (H, W) or (H, W, 3), found {pixels.dtype} {pixels.shape}")
    if pixels.dtype != np.uint8:
        colours = 1 if pixels.shape[2] < 3 else 3
        hidden = pixels[..., colours:] == 0
        pixels = _eight_bits(pixels[..., :colours])
        if hidden.any() and not hidden.all():
            pixels *= ~hidden
    return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)


def _eight_bits(pixels: np.ndarray) -> np.ndarray:
    low, high = pixels.min(), pixels.max()
    if pixels.dtype.kind == "f":
        if not -0.1 <= low <= high <= 1.1:  # Interpolation overshoots a little.
            raise RetsegError(f"floating-point pixels must lie in 0–1, found {low:g} to {high:g}")
        white = 1
    elif low < 0:
        raise RetsegError(f"pixels must not be negative, found {low}")
    else:
        # Cameras put 10, 12 or 14 bits in 16, and seldom say so. Burnt-in text and hot pixels stand at 65535.
        bits = int(pixels.max(initial=0, where=pixels != 65535) if high == 65535 else high).bit_length()
        white = 2 ** max(8, bits + bits % 2) - 1
    return np.rint(pixels.astype(np.float32) * (255 / white)).clip(0, 255).astype(np.uint8)
