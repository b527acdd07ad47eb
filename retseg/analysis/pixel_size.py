"""A pixel's size in micrometres, as the user or the file gives it, if it can be believed."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from retseg._support.errors import RetsegError
from retseg.images.reading import PhotoSource
from retseg.images.scale import stated_pixel_um

_FIELD_MM = (1, 50)  # from a mouse's fundus to an ultra-widefield photo
_PLAUSIBLE_UM = (0.05, 500)


class PixelSize(NamedTuple):
    um: tuple[float, float]  # width and height
    source: str


def _plausible(sides: Sequence[float]) -> bool:
    return all(_PLAUSIBLE_UM[0] <= side <= _PLAUSIBLE_UM[1] for side in sides)


def parse_pixel_um(text: str, where: str) -> tuple[float, float]:
    """From "6.5", "6,5 µm", or a width and a height such as "11.5x3.9"."""
    try:
        sides = [
            float(re.sub(r"\s*[uµμ]m\s*$", "", side).replace(",", ".")) for side in re.split("[xX×]", text, maxsplit=1)
        ]
    except ValueError:
        raise RetsegError(f"{where}: expected µm per pixel, such as 6.5 or 11.5x3.9; found {text!r}") from None
    if not _plausible(sides):
        raise RetsegError(
            "{}: {} is not between {} and {} µm per pixel. The unit is µm, not mm".format(where, text, *_PLAUSIBLE_UM)
        )
    return sides[0], sides[-1]


def believed_size(source: PhotoSource, size: PixelSize | None, field_px: float | None) -> PixelSize | None:
    """The user's `size`, or else the file's. The error says why one is not to be used."""
    if size is None and isinstance(source, str | os.PathLike):
        try:
            stated = stated_pixel_um(Path(source))
        except RetsegError:
            raise RetsegError("the pixel size in the file cannot be read") from None
        if (size := stated and PixelSize(*stated)) and not _plausible(size.um):
            raise RetsegError("the file gives {:g} by {:g} um per pixel, which is not believed".format(*size.um))
    if size and field_px and not _FIELD_MM[0] <= (across := field_px * size.um[0] / 1000) <= _FIELD_MM[1]:
        raise RetsegError(
            f"the pixel size from the {size.source} makes the field {across:.3g} mm wide, and is not used"
        )
    return size
