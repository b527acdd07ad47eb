"""Any photo as 8-bit sRGB."""

import os
from collections.abc import Callable
from importlib.resources.abc import Traversable
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from retseg._support.errors import RetsegError
from retseg.images.decode import decode_photo, upright
from retseg.images.decoded import REDUCTIONS, Decoded
from retseg.images.levels import black_and_white
from retseg.images.limits import HUGE_PIXELS
from retseg.images.picture_hash import HashedPhoto
from retseg.images.profiles import changes_colours, to_srgb

PhotoSource = str | os.PathLike[str] | Traversable | np.ndarray | Image.Image

_STRIP_ROWS = 256  # a multiple of every reduction


def read_photo(source: PhotoSource) -> Image.Image:
    """Read a path, a Pillow image or an array: (H, W) or (H, W, 1 to 4), of integers or of floats in 0–1."""
    return read_reduced(source, None)[0]


def read_reduced(source: PhotoSource, needed_px: int | None) -> tuple[Image.Image, int, tuple[int, int]]:
    """The photo, the factor by which it was reduced, and its full size.

    A JPEG or a huge photo is reduced, as far as its longer side stays `needed_px`.
    `info["burned_in"]` is true in a picture whose file says that it has text among its pixels.
    `info["side"]` is the eye that its file names.
    """
    decoded = _decoded(source, needed_px)
    pixels = decoded.pixels if isinstance(decoded.pixels, Image.Image) else _with_channels(decoded.pixels)
    width, height = decoded.full_size or (pixels.size if isinstance(pixels, Image.Image) else pixels.shape[1::-1])
    reduction = decoded.reduction
    while needed_px and reduction < REDUCTIONS[-1] and width * height > HUGE_PIXELS * reduction**2:
        if max(width, height) < 2 * reduction * needed_px:
            break
        reduction *= 2
    if isinstance(pixels, Image.Image):
        photo = _from_image(pixels, decoded.profile, reduction // decoded.reduction)
    else:
        photo = _from_array(pixels, decoded.profile, reduction)
    if (size := (-(-width // reduction), -(-height // reduction))) != photo.size:  # Its pixels are not square.
        photo = photo.resize(size, Image.Resampling.BICUBIC)
    if decoded.burned_in:
        photo.info["burned_in"] = True
    if decoded.side:
        photo.info["side"] = decoded.side
    return photo, reduction, (width, height)


def _decoded(source: PhotoSource, needed_px: int | None) -> Decoded:
    if isinstance(source, HashedPhoto):
        return source.decode(needed_px)
    if isinstance(source, str | os.PathLike):
        source = Path(source)
    if isinstance(source, Image.Image):
        info = source.info
        return Decoded(upright(source), info.get("icc_profile"), burned_in="burned_in" in info, side=info.get("side"))
    return decode_photo(source, needed_px) if isinstance(source, Traversable) else Decoded(np.asarray(source))


def _with_channels(pixels: np.ndarray) -> np.ndarray:
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    if pixels.ndim != 3 or pixels.shape[2] > 4 or not pixels.size or pixels.dtype.kind not in "uif":
        raise RetsegError(f"expected numbers of shape (H, W) or (H, W, 3), found {pixels.dtype} {pixels.shape}")
    return pixels


def _image_of(pixels: np.ndarray) -> Image.Image:
    return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)


def _in_strips(size: tuple[int, int], reduction: int, strip: Callable[[int, int], Image.Image]) -> Image.Image:
    """So that no second copy of a huge photo is made at its full size."""
    width, height = size
    photo = Image.new("RGB", (-(-width // reduction), -(-height // reduction)))
    for top in range(0, height, _STRIP_ROWS):
        photo.paste(strip(top, min(top + _STRIP_ROWS, height)), (0, top // reduction))
    return photo


def _from_image(image: Image.Image, profile: bytes | None, reduction: int) -> Image.Image:
    mode = "CMYK" if image.mode == "CMYK" else "L" if image.mode in ("1", "L", "LA") else "RGB"
    profile = profile if changes_colours(profile, len(mode)) else None

    def shown(part: Image.Image) -> Image.Image:
        if part.has_transparency_data:
            part = Image.alpha_composite(Image.new("RGBA", part.size, "black"), part.convert("RGBA"))
        part = part if part.mode == mode else part.convert(mode)
        part = part.reduce(reduction) if reduction > 1 else part
        if profile:
            return Image.fromarray(to_srgb(np.atleast_3d(np.asarray(part)), profile))
        return part if mode == "RGB" else part.convert("RGB")

    if reduction == 1:
        return shown(image)
    return _in_strips(image.size, reduction, lambda top, bottom: shown(image.crop((0, top, image.width, bottom))))


def _from_array(pixels: np.ndarray, profile: bytes | None, reduction: int) -> Image.Image:
    size, channels = (pixels.shape[1], len(pixels)), 1 if pixels.shape[2] < 3 else 3
    if pixels.dtype == np.uint8:
        return _in_strips(size, reduction, lambda top, end: _from_image(_image_of(pixels[top:end]), profile, reduction))
    colours, alpha = pixels[..., :channels], pixels[..., channels:]
    (black, white), see_through = black_and_white(colours), alpha.any()
    profile = profile if changes_colours(profile, channels) else None

    def shown(top: int, bottom: int) -> Image.Image:
        part: np.ndarray = colours[top:bottom].astype(np.float32)
        if see_through:
            part *= alpha[top:bottom] != 0
        if reduction > 1:
            part = cv2.copyMakeBorder(
                part, 0, -len(part) % reduction, 0, -part.shape[1] % reduction, cv2.BORDER_REPLICATE
            )
            part = np.atleast_3d(
                cv2.resize(part, None, fx=1 / reduction, fy=1 / reduction, interpolation=cv2.INTER_AREA)
            )
        highest = 65535 if profile else 255  # A profile may spread the shadows, so it gets all their levels.
        part = np.rint((part - black) * (highest / (white - black))).clip(0, highest)
        return _image_of(to_srgb(part.astype(np.uint16), profile) if profile else part.astype(np.uint8))

    return _in_strips(size, reduction, shown)
