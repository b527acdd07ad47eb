"""What every decoder hands on."""

from typing import NamedTuple

import numpy as np
from PIL import Image

REDUCTIONS = (1, 2, 4, 8)


class Decoded(NamedTuple):
    pixels: Image.Image | np.ndarray  # upright; always an array if it has more than 8 bits
    profile: bytes | None = None  # ICC, not yet applied
    reduction: int = 1
    full_size: tuple[int, int] | None = None  # width and height as a viewer shows it, if not those of `pixels`
    burned_in: bool = False  # whether the file says that it has text among its pixels
    side: str | None = None  # "left" or "right", if the file says which eye it shows
    reducible: bool = False  # whether `pixels` may depend on the size that was asked for
    windowed: bool = False  # whether they may have passed through a DICOM file's window
