"""The named regions of a retina, and the shape that each has once it is laid on a photo."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from retseg.anatomy import ZONE_B_RADII

# As x towards the nose, and y downwards.
SIDES = {"superior": (0, -1), "nasal": (1, 0), "inferior": (0, 1), "temporal": (-1, 0)}
_CORNERS = {"superotemporal": (-1, -1), "superonasal": (1, -1), "inferonasal": (1, 1), "inferotemporal": (-1, 1)}


@dataclass(frozen=True)
class Zone:
    name: str
    letter: str = ""
    radii: tuple[float, ...] = ()  # in radii of the disc, in mm from the fovea, or in distances between the two
    around: Literal["disc", "fovea", "midpoint"] = "disc"
    towards: tuple[int, int] | None = None  # the middle of a quarter of the ring
    least_visible: float = 0.4

    def __str__(self) -> str:
        return self.name + (" ({} to {} disc radii from the disc's centre)".format(*self.radii) if self.radii else "")


FIELD, ZONE_B, ZONE_C = Zone("the field"), Zone("zone B", "b", ZONE_B_RADII), Zone("zone C", "c", (2, 5))
ZONES = (ZONE_B, ZONE_C)
# A photo of 45° shows it, be it centred on the disc or the macula, and it keeps clear of the rim's flare.
POSTERIOR_POLE = Zone("the posterior pole", "", (0, 0.75), "midpoint", None, 0.75)

# A lesion in the hidden part would be missed, so a subfield must show almost whole.
_RINGS = {"inner": (0.5, 1.5), "outer": (1.5, 3)}
SUBFIELDS = (
    Zone("etdrs_centre", "", (0, 0.5), "fovea", None, 0.9),
    *(Zone(f"etdrs_{ring}_{side}", "", _RINGS[ring], "fovea", SIDES[side], 0.9) for ring in _RINGS for side in SIDES),
)
QUADRANTS = tuple(Zone(f"quadrant_{name}", "", ZONE_C.radii, "disc", to, 0.6) for name, to in _CORNERS.items())
RIM_SECTORS = tuple(Zone(f"rim_{side}", "", (0, 1), "disc", to) for side, to in SIDES.items())
REGIONS = (*SUBFIELDS, *QUADRANTS, *RIM_SECTORS)


@dataclass(frozen=True, eq=False)
class Ring:
    """Or the quarter of one that lies `towards` an x and y. Lengths are in the unit of the pixel spacing."""

    centre: np.ndarray
    inner: float
    outer: float
    towards: tuple[float, float] | None = None

    @property
    def area(self) -> float:
        return np.pi * (self.outer**2 - self.inner**2) / (4 if self.towards else 1)

    def holds(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        x, y = x - self.centre[0], y - self.centre[1]
        squared = x * x + y * y
        inside = (squared >= self.inner**2) & (squared < self.outer**2)
        if self.towards and inside.any():
            right, down = self.towards
            along, across = x * right + y * down, x * down - y * right
            # A point on a cut goes to the upper or lower quarter, in a mirrored photo as well.
            inside &= along >= np.abs(across) if down else along > np.abs(across)
        return inside

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return self.holds(points[..., 0], points[..., 1])

    def headings(self, count: int) -> np.ndarray:
        """(count, 2) unit vectors, evenly spread over it."""
        right, down = self.towards or (1, 0)
        turns = np.arctan2(down, right) + ((np.arange(count) + 0.5) / count - 0.5) * np.pi * (
            0.5 if self.towards else 2
        )
        return np.stack([np.cos(turns), np.sin(turns)], axis=1)


def circle(centre: np.ndarray, radius: float) -> np.ndarray:
    turns = np.linspace(0, 2 * np.pi, 73)
    return centre + radius * np.stack([np.cos(turns), np.sin(turns)], axis=1)
