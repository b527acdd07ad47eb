"""The width of the two arches of vessel that run from the optic disc round the macula."""

import numpy as np

from retseg.measures.centrelines import Centrelines
from retseg.measures.regions import ZONE_C, Ring

# In disc radii.
_MEASURED = 2  # of each arcade. Its trunk runs through three, so one may be lost to crossings and forks.
_SHORTEST = 1.5  # of both together
_PIECE = 0.25  # Ranked point by point, the widest would be those with the most noise.


def arcade_quarters(centre: np.ndarray, radius: float, temporal: np.ndarray) -> list[Ring]:
    """The half of zone C that lies towards the `temporal` x and y, cut along that line."""
    inner, outer = np.multiply(ZONE_C.radii, radius)
    x, y = temporal
    return [Ring(centre, inner, outer, towards) for towards in ((x + y, y - x), (x - y, y + x))]


def arcade_width(lines: Centrelines, quarters: list[Ring]) -> float:
    """The mean width of the widest two disc radii of centreline in each. NaN if they hold too little."""
    radius = quarters[0].inner / ZONE_C.radii[0]
    known = np.isfinite(lines.widths)
    widths, lengths = np.hstack([_widest(lines.keep(known & quarter(lines.points)), radius) for quarter in quarters])
    return float(np.average(widths, weights=lengths)) if lengths.sum() >= _SHORTEST * radius else np.nan


def _widest(lines: Centrelines, radius: float) -> np.ndarray:
    """(2, N): the width of each piece, and the length with which it counts."""
    piece = lines.line + (lines.steps.cumsum() / (_PIECE * radius)).astype(int)
    lengths = np.bincount(piece, lines.steps)
    widths = np.bincount(piece, lines.steps * lines.widths) / np.maximum(lengths, 1e-12)
    widest_first = np.argsort(-widths)
    reached = np.minimum(lengths[widest_first].cumsum(), _MEASURED * radius)
    return np.stack([widths[widest_first], np.diff(reached, prepend=0)])
