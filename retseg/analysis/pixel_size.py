"""A pixel's size in micrometres, as the user or the file gives it, if it can be believed."""

import math
import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from retseg._support.errors import RetsegError
from retseg.analysis.places import fovea_of, points_of
from retseg.anatomy import DISC, LANDMARKS
from retseg.images.decode import orientation_of
from retseg.images.orientation import is_sideways
from retseg.images.reading import PhotoSource
from retseg.images.scale import Scale, stated_scale
from retseg.inference.findings import Findings

_FIELD_MM = (1, 50)  # from a mouse's fundus to an ultra-widefield photo
_PLAUSIBLE_UM = (0.05, 500)
# In human eyes these are about 1.8 and 4.8 mm. The limits are wide, so that no disease is flagged away.
_DISC_MM = (0.6, 4)
_DISC_TO_FOVEA_MM = (2.8, 8)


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
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    try:
        stated = stated_scale(path) if path else Scale()
    except RetsegError:
        if size is None:
            raise RetsegError("the pixel size in the file cannot be read") from None
        stated = Scale()
    size = _as_stretched(size, stated) if size else _from_file(stated)
    if size and size.um[0] != size.um[1] and path and is_sideways(orientation_of(path)):
        size = size._replace(um=size.um[::-1])
    if size and field_px and not _FIELD_MM[0] <= (across := field_px * size.um[0] / 1000) <= _FIELD_MM[1]:
        raise RetsegError(
            f"the pixel size from the {size.source} makes the field {across:.3g} mm wide, and is not used"
        )
    return size


def check_against_the_eye(size: PixelSize, found: Findings, unsure: Collection[str]) -> None:
    """Refuse a size at which no eye has what the models found. What is `unsure`, by class, serves as no ruler."""
    if LANDMARKS in unsure:
        return
    if DISC in found.marks and DISC not in unsure and (pixels := found.area(DISC)):
        diameter_um = 2 * math.sqrt(pixels * math.prod(size.um) / math.pi)
        _check_length("the optic disc {:.2g} mm wide", diameter_um, _DISC_MM, size)
    disc, fovea = points_of(found)[0], fovea_of(found)
    if disc is not None and fovea is not None and found.field.ellipse:
        distance_um = math.hypot(*(disc - fovea) * size.um)
        _check_length("the fovea lie {:.2g} mm from the optic disc", distance_um, _DISC_TO_FOVEA_MM, size)


def _check_length(said: str, um: float, limits_mm: tuple[float, float], size: PixelSize) -> None:
    if not limits_mm[0] <= um / 1000 <= limits_mm[1]:
        raise RetsegError(f"the pixel size from the {size.source} makes {said.format(um / 1000)}, and is not used")


def _from_file(stated: Scale) -> PixelSize | None:
    if stated.um and stated.stretch != (1, 1):
        raise RetsegError("the file's pixel size contradicts its pixels' aspect ratio, and is not used")
    if stated.um and not _plausible(stated.um):
        raise RetsegError("the file gives {:g} by {:g} um per pixel, which is not believed".format(*stated.um))
    return PixelSize(stated.um, stated.source) if stated.um else None


def _as_stretched(size: PixelSize, stated: Scale) -> PixelSize:
    """The user's size is that of a stored pixel. One number is its width, and the file gives its shape."""
    (width, height), (across, down) = size.um, stated.stretch
    if width == height:
        wide, high = stated.um if stated.um and across == down else stated.stretch
        height = width * (high / wide)
    width, height = width / across, height / down
    return PixelSize((width, width if math.isclose(width, height) else height), size.source)
