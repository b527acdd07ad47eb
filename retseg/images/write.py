"""Write masks, probabilities and pictures. None carries the photo's metadata."""

import struct
import zlib
from functools import lru_cache
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import Image, PngImagePlugin

from retseg._support.errors import RetsegError
from retseg._support.files import replacing
from retseg.images.decode import decode

_SEAL, _CLASS = "retseg-crc32", "retseg-class"
_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"


def write_mask(path: Path, mask: np.ndarray, name: str) -> None:
    """A black and white PNG, sealed with a checksum of its pixels and its class, so that a later edit shows."""
    height, width = mask.shape
    seal, packed = _encoded(mask) if mask.any() else _blank(height, width)
    with replacing(path) as partial, partial.open("wb") as file:
        file.write(_PNG_SIGNATURE)
        PngImagePlugin.putchunk(file, b"IHDR", struct.pack(">IIB4x", width, height, 8))
        PngImagePlugin.putchunk(file, b"tEXt", f"{_SEAL}\0{seal}".encode())
        PngImagePlugin.putchunk(file, b"tEXt", f"{_CLASS}\0{name!a}".encode())
        PngImagePlugin.putchunk(file, b"IDAT", packed)
        PngImagePlugin.putchunk(file, b"IEND")


def _encoded(mask: np.ndarray) -> tuple[str, bytes]:
    """Unfiltered rows through zlib-ng take a quarter of the time of the quickest PNG encoder."""
    rows = np.zeros((len(mask), 1 + mask.shape[1]), np.uint8)  # Each begins with its filter's number.
    np.multiply(mask, np.uint8(255), out=rows[:, 1:])
    return _checksum(mask), bytes(imagecodecs.zlibng_encode(rows, level=2))


@lru_cache(4)
def _blank(height: int, width: int) -> tuple[str, bytes]:
    """Most masks of lesions are."""
    return _encoded(np.zeros((height, width), bool))


def _checksum(mask: np.ndarray) -> str:
    return str(zlib.crc32(np.packbits(mask).tobytes()))


def is_untouched_mask(path: Path, name: str | None = None) -> bool:
    """Whether the file is as `write_mask` left it, so that replacing it loses nobody's work.

    One that was written for another class than `name` is not: a user may swap the files of arteries and veins.
    """
    try:
        image = decode(path)
    except RetsegError:
        return False
    if not isinstance(image, Image.Image) or image.mode != "L" or any(image.histogram()[1:255]):
        return False
    moved = name is not None and image.info.get(_CLASS, ascii(name)) != ascii(name)
    return not moved and image.info.get(_SEAL) == _checksum(np.asarray(image))


def write_probabilities(path: Path, probabilities: np.ndarray) -> None:
    """A 16-bit PNG, in which 65535 is certainty."""
    with replacing(path) as partial:
        Image.fromarray(np.rint(probabilities.clip(0, 1) * 65535).astype(np.uint16)).save(partial, compress_level=1)


def write_picture(path: Path, picture: Image.Image) -> None:
    with replacing(path) as partial:
        # Pillow would copy a JPEG comment, where cameras put the patient's name.
        Image.fromarray(np.asarray(picture)).save(partial, quality=90, subsampling=0)
