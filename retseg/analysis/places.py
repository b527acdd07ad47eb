"""Where the `overview` preset puts disc and fovea, and which eye it sees, each held against the others."""

from typing import cast

import numpy as np

from retseg.inference.findings import Findings

_APART = (0.15, 0.7)  # disc and fovea, in diameters of the field: for cameras of about 100 to 20 degrees
_RIM = 0.92  # of the radius. A fovea beyond the field is put on its rim.


def points_of(found: Findings) -> tuple[np.ndarray | None, np.ndarray | None]:
    """The disc and the fovea as the network gives them."""
    return cast(np.ndarray | None, found.values["disc"]), cast(np.ndarray | None, found.values["fovea"])


def fovea_of(found: Findings) -> np.ndarray | None:
    """If it is clear of the rim, and at a likely distance from the disc."""
    fovea, ellipse = points_of(found)[1], found.field.ellipse
    if fovea is None or not ellipse:
        return fovea
    on_the_rim = np.linalg.norm((fovea - ellipse[:2]) / ellipse[2:]) > _RIM
    return None if on_the_rim or _are_unlikely_apart(found) else fovea


def side_of(found: Findings) -> str | None:
    """The network's, or else the file's. None if disc and fovea lie the other way round."""
    side = cast(str | None, found.values["eye"]) or found.photo.stated_side
    disc, fovea = points_of(found)
    if disc is None or fovea is None or _are_unlikely_apart(found):
        return side
    return side if side == ("left" if fovea[0] > disc[0] else "right") else None


def _are_unlikely_apart(found: Findings) -> bool:
    disc, fovea = points_of(found)
    if disc is None or fovea is None or not found.field.ellipse:
        return False
    return not _APART[0] < np.linalg.norm(fovea - disc) / found.field.diameter < _APART[1]
