"""A hash of a photo's pixels the right way up, whatever else its file holds."""

import hashlib
import os
from pathlib import Path

import numpy as np
from PIL import Image

from retseg._support.hashes import DIGEST_DIGITS
from retseg.images.decode import decode_photo
from retseg.images.decoded import Decoded

# Studies store these hashes, so neither number may change.
_DECODED_PX = 1600  # A JPEG is decoded as the presets ask for it.
_ROW_STEP = 8  # Such a sample tells any two photos apart, and a JPEG from a copy that was saved anew.


class HashedPhoto(os.PathLike[str]):
    """A photo's path, which takes the hash while the photo is read, and so spares a second decoding."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._digest = ""

    def __fspath__(self) -> str:
        return str(self._path)

    def decode(self, needed_px: int | None) -> Decoded:
        decoded = decode_photo(self._path, needed_px)
        if not (self._digest or decoded.windowed) and (needed_px == _DECODED_PX or not decoded.reducible):
            self._digest = _digest_of(decoded.pixels)
        return decoded

    @property
    def digest(self) -> str:
        return self._digest or picture_digest(self._path)


def picture_digest(path: Path) -> str:
    return _digest_of(decode_photo(path, _DECODED_PX, windowed=False).pixels)


def _digest_of(pixels: Image.Image | np.ndarray) -> str:
    if isinstance(pixels, np.ndarray):
        hashed = hashlib.sha256(np.ascontiguousarray(pixels[::_ROW_STEP]).data)
    else:
        hashed = hashlib.sha256(bytes(pixels.getpalette() or ()))
        for top in range(0, pixels.height, _ROW_STEP):
            hashed.update(pixels.crop((0, top, pixels.width, top + 1)).tobytes())
    return hashed.hexdigest()[:DIGEST_DIGITS]
