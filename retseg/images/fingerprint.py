"""A hash of a photo that survives saving again, resizing, mirroring and quarter turns."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from retseg.images.field import Field

_SIDE, _FREQUENCIES = 64, 16
# Unrelated photos differ in about half of the 256 bits.
_MAX_DIFFERING_BITS = 28


def fingerprint(photo: Image.Image, field: Field) -> str:
    """64 hex digits: the signs of the low frequencies in the middle of the field, clear of the camera's rim."""
    left, top, right, bottom = field.box
    dx, dy = (0.15 * side if field.ellipse else 0 for side in field.box_size)
    middle = (left + dx, top + dy, right - dx, bottom - dy)
    small = photo.convert("L").convert("F").resize((_SIDE, _SIDE), Image.Resampling.BILINEAR, middle)
    cosines = np.cos(np.outer(np.arange(1, _FREQUENCIES + 1), np.arange(_SIDE) + 0.5) * np.pi / _SIDE)
    return np.packbits(cosines @ np.asarray(small) @ cosines.T > 0).tobytes().hex()


def same_photo(these: Sequence[str], those: Sequence[str]) -> np.ndarray:
    """(len(these), len(those)) booleans."""
    signs = _signs(these)
    others = _signs(those).reshape(-1, _FREQUENCIES**2)
    # Mirroring negates the odd frequencies.
    mirrors = (np.ones(_FREQUENCIES, np.float32), np.resize(np.array([-1, 1], np.float32), _FREQUENCIES))
    same = np.zeros((len(these), len(those)), bool)
    for turned in (signs, signs.swapaxes(1, 2)):
        for flips in (np.outer(rows, columns) for rows in mirrors for columns in mirrors):
            agreement = (turned * flips).reshape(-1, _FREQUENCIES**2) @ others.T
            same |= agreement >= _FREQUENCIES**2 - 2 * _MAX_DIFFERING_BITS
    return same


def _signs(fingerprints: Sequence[str]) -> np.ndarray:
    bits = np.unpackbits(np.frombuffer(bytes.fromhex("".join(fingerprints)), np.uint8))
    return bits.reshape(-1, _FREQUENCIES, _FREQUENCIES).astype(np.float32) * 2 - 1
