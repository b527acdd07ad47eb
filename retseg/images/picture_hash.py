"""An exact hash of a photo's pixels the right way up, whatever else its file holds."""

import hashlib
import os
from pathlib import Path

import numpy as np
from PIL import Image

from retseg._support.hashes import DIGEST_DIGITS
from retseg.images.decode import decode_photo
from retseg.images.decoded import Decoded

_DECODED_PX = 256  # A JPEG is decoded no larger, which is quicker and still tells it from a copy saved anew.
_STRIP_ROWS = 64


class HashedPhoto(os.PathLike[str]):
    """A photo's path, which takes the hash while the photo is read, and so spares a second decoding."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._digest = ""

    def __fspath__(self) -> str:
        return str(self._path)

    def decode(self, needed_px: int | None) -> Decoded:
        decoded = decode_photo(self._path, needed_px)
        if decoded.invariant and not self._digest:
            self._digest = _digest_of(decoded.pixels)
        return decoded

    @property
    def digest(self) -> str:
        return self._digest or picture_digest(self._path)


def picture_digest(path: Path) -> str:
    return _digest_of(decode_photo(path, _DECODED_PX, windowed=False).pixels)


def _digest_of(pixels: Image.Image | np.ndarray) -> str:
    """In strips, so that no second copy of a huge photo is made."""
    hashed = hashlib.sha256()
    if isinstance(pixels, np.ndarray):
        for top in range(0, len(pixels), _STRIP_ROWS):
            hashed.update(np.ascontiguousarray(pixels[top : top + _STRIP_ROWS]).data)
    else:
        hashed.update(bytes(pixels.getpalette() or ()))
        for top in range(0, pixels.height, _STRIP_ROWS):
            hashed.update(pixels.crop((0, top, pixels.width, min(top + _STRIP_ROWS, pixels.height))).tobytes())
    return hashed.hexdigest()[:DIGEST_DIGITS]
