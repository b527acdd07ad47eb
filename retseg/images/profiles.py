"""Colour profiles (ICC). The networks learnt from sRGB, so every photo is brought to it."""

import re
import struct
from functools import lru_cache
from typing import IO

import numpy as np
from PIL import Image

from retseg.images.kinds import start_of

_SPACES = {1: "gray", 3: "rgb", 4: "cmyk"}
_SRGB_SPREAD = 2  # levels by which the many sRGB profiles differ
_LONGEST_BYTES = 2**22


def profile_in(file: IO[bytes], image: Image.Image) -> bytes | None:
    """Pillow finds those of PNG, TIFF and WebP itself."""
    if image.format == "JPEG2000":
        header = start_of(file, _LONGEST_BYTES).partition(b"jp2c")[0]
        box = re.search(rb"(?<=(....))colr[\x02\x03]..", header, re.DOTALL)
        return header[box.end() :][: int.from_bytes(box[1]) - 11] if box else None
    if image.format == "BMP" and (header := start_of(file))[14:15] == b"\x7c" and header[70:74] == b"DEBM":
        offset, count = struct.unpack_from("<II", header, 126)
        file.seek(14 + offset)
        return file.read(min(count, _LONGEST_BYTES))
    if image.format == "GIF":
        blocks, parts, at = start_of(file, _LONGEST_BYTES).partition(b"!\xff\x0bICCRGBG1012")[2], [], 0
        while at < len(blocks) and (count := blocks[at]):
            parts.append(blocks[at + 1 : (at := at + 1 + count)])
        return b"".join(parts)
    return image.info.get("icc_profile")


def changes_colours(profile: object, channels: int) -> bool:
    """An sRGB profile does not. Nor does one that is broken, or meant for other channels: viewers ignore those."""
    return isinstance(profile, bytes) and bool(profile) and _differs_from_srgb(profile, channels)


@lru_cache(16)
def _differs_from_srgb(profile: bytes, channels: int) -> bool:
    steps = np.array([0, 8, 32, 64, 128, 192, 255], np.uint8)
    probe = steps[np.indices((len(steps),) * channels).reshape(channels, 1, -1).T]
    try:
        shown = to_srgb(probe, profile)
    except RuntimeError:
        return False
    return channels == 4 or bool(np.abs(shown.astype(int) - probe).max() > _SRGB_SPREAD)


def to_srgb(pixels: np.ndarray, profile: bytes) -> np.ndarray:
    """From (H, W, 1, 3 or 4) grey, RGB or CMYK of 8 or 16 bits, to (H, W, 3) bytes."""
    import imagecodecs

    return imagecodecs.cms_transform(
        np.ascontiguousarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels),
        profile,
        imagecodecs.cms_profile("srgb"),
        colorspace=_SPACES[pixels.shape[2]],
        planar=False,
        outcolorspace="rgb",
        outdtype=np.uint8,
        # Little CMS would look deep colours up in a coarse table, which is far out in the shadows.
        flags=imagecodecs.CMS.FLAGS.NOOPTIMIZE if pixels.itemsize > 1 else 0,
    )
