"""Each vessel of zone B has one place, by which two corrections are known to be of the same vessel."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from retseg.anatomy import Correction
from retseg.batch.report.outlines import spread

if TYPE_CHECKING:
    from retseg.measures.sheet import Sheet
    from retseg.measures.zone_b import Vessel

Point = tuple[int, int]


def place_of(vessel: "Vessel", vessels: Sequence["Vessel"]) -> Point:
    """Where a correction can mean no other vessel. Its middle may be a crossing."""
    points = spread(vessel.path, 9)[1:-1].round()
    others = np.vstack([np.full((1, 2), np.inf), *(other.path for other in vessels if other is not vessel)])
    x, y = points[np.linalg.norm(points[:, None] - others, axis=2).min(axis=1).argmax()]
    return int(x), int(y)


def places_hit(corrections: Sequence[Correction], sheet: "Sheet | None") -> list[tuple[Point, Point]]:
    """The point of each correction that met a vessel, with that vessel's place."""
    if not sheet:
        return []
    hits = []
    for one in (correction for correction in corrections if correction not in sheet.missed):
        gaps = [np.hypot(*(vessel.path - (one.x, one.y)).T).min() for vessel in sheet.zone_b]
        hits.append(((int(one.x), int(one.y)), place_of(sheet.zone_b[np.argmin(gaps)], sheet.zone_b)))
    return hits
