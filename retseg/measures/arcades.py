"""The width of the two arches of vessel that run from the optic disc round the macula."""

import numpy as np

from retseg.measures.centrelines import Centrelines
from retseg.measures.regions import ZONE_C, Ring

# In disc radii. A trunk runs through three, so one may be lost to crossings and forks.
_MEASURED, _SHORTEST = 2, 1
_PIECE = 0.25  # Ranked point by point, the widest would be those with the most noise.


def arcade_quarters(centre: np.ndarray, radius: float, temporal: np.ndarray) -> list[Ring]:
    """The half of zone C that lies towards the `temporal` x and y, cut along that line."""
    inner, outer = np.multiply(ZONE_C.radii, radius)
    x, y = temporal
    return [Ring(centre, inner, outer, towards) for towards in ((x + y, y - x), (x - y, y + x))]


def arcade_width(lines: Centrelines, quarter: Ring) -> float:
    """The mean width of the widest two disc radii of centreline in it. NaN if it has under one."""
    radius = quarter.inner / ZONE_C.radii[0]
    inside = lines.keep(quarter(lines.points) & np.isfinite(lines.widths))
    if inside.steps.sum() < _SHORTEST * radius:
        return np.nan
    piece = inside.line + (inside.steps.cumsum() / (_PIECE * radius)).astype(int)
    lengths = np.bincount(piece, inside.steps)
    widths = np.bincount(piece, inside.steps * inside.widths) / np.maximum(lengths, 1e-12)
    widest_first = np.argsort(-widths)
    reached = np.minimum(lengths[widest_first].cumsum(), _MEASURED * radius)
    return float(np.average(widths[widest_first], weights=np.diff(reached, prepend=0)))
