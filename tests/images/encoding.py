"""Pixels as the bytes of a file, and how near they come back."""

import io

import numpy as np
from PIL import Image

from retseg.images.reading import read_photo


def encoded(pixels, kind, **options):
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def segment(marker, body):
    return bytes([0xFF, marker]) + (len(body) + 2).to_bytes(2) + body


def error_of(source, expected):
    """The mean difference in levels."""
    return np.abs(np.asarray(read_photo(source), int) - np.atleast_3d(np.asarray(expected))).mean()
