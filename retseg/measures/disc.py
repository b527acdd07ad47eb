"""The size of the optic disc or its cup, and the zones around the disc."""

from dataclasses import dataclass

import cv2
import numpy as np

from retseg.measures.centrelines import Region, Spacing
from retseg.measures.declared import Zone


@dataclass(frozen=True)
class Disc:
    centre: np.ndarray  # x and y
    area: float
    width: float
    height: float

    @property
    def radius(self) -> float:
        """Of a circle with the same area."""
        return float(np.sqrt(self.area / np.pi))

    def distance(self, points: np.ndarray) -> np.ndarray:
        """From the centre, in radii."""
        return np.hypot(points[..., 0] - self.centre[0], points[..., 1] - self.centre[1]) / self.radius

    def zone(self, zone: Zone) -> Region:
        if not zone.radii:
            return lambda points: np.ones(points.shape[:-1], bool)
        inner, outer = zone.radii
        return lambda points: np.abs(self.distance(points) - (inner + outer) / 2) <= (outer - inner) / 2


NO_DISC = Disc(np.full(2, np.nan), np.nan, np.nan, np.nan)


def disc_shape(mask: np.ndarray, *, spacing: Spacing = (1, 1)) -> Disc:
    """Of the largest part of (H, W) booleans with its holes filled; all NaN if there is none."""
    left, top, width, height = cv2.boundingRect(marked := np.asarray(mask, bool).view(np.uint8))
    if not width:
        return NO_DISC
    part = marked[top : top + height, left : left + width]
    outline = max(cv2.findContours(part, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], key=cv2.contourArea)
    moments = cv2.moments(cv2.drawContours(np.zeros_like(part), [outline], 0, 1, cv2.FILLED))
    centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"] + (left + 0.5, top + 0.5)
    width, height = cv2.boundingRect(outline)[2:]
    return Disc(centre * spacing, moments["m00"] * spacing[0] * spacing[1], width * spacing[0], height * spacing[1])
