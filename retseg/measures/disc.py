"""The size and outline of the optic disc or its cup."""

from dataclasses import dataclass

import cv2
import numpy as np

from retseg.measures.centrelines import Spacing

_NEAR_THE_EDGE = 0.03  # of the diameter. A mask may stop just short of a dim rim.


@dataclass(frozen=True)
class Disc:
    centre: np.ndarray  # x and y
    area: float
    width: float
    height: float
    outline: np.ndarray  # (N, 2) the corners of a polygon

    @property
    def radius(self) -> float:
        """Of a circle with the same area."""
        return float(np.sqrt(self.area / np.pi))

    def distance(self, points: np.ndarray) -> np.ndarray:
        """From the centre, in radii."""
        return np.hypot(points[..., 0] - self.centre[0], points[..., 1] - self.centre[1]) / self.radius

    def reach(self, start: np.ndarray, headings: np.ndarray) -> np.ndarray:
        """How far each ray from `start` goes until it leaves the outline for good; 0 if it never meets it."""
        along, across = headings @ (self.outline - start).T, (headings[:, ::-1] * (1, -1)) @ (self.outline - start).T
        next_along, next_across = np.roll(along, 1, axis=1), np.roll(across, 1, axis=1)
        crossed = (across > 0) != (next_across > 0)
        at = along + (next_along - along) * across / np.where(crossed, across - next_across, 1)
        return np.max(at, axis=1, where=crossed, initial=0)


NO_DISC = Disc(np.full(2, np.nan), np.nan, np.nan, np.nan, np.zeros((0, 2)))


def share_at_the_edge(disc: Disc, field: np.ndarray, spacing: Spacing) -> float:
    """How much of its outline runs along the edge of the (H, W) `field`, or of the image."""
    turns = np.linspace(0, 2 * np.pi, 180, endpoint=False)
    headings = np.stack([np.cos(turns), np.sin(turns)], axis=1)
    reach = disc.reach(disc.centre, headings) + max(spacing) + _NEAR_THE_EDGE * 2 * disc.radius
    beyond = np.floor((disc.centre + reach[:, None] * headings) / spacing).astype(int)
    x, y = beyond[((beyond >= 0) & (beyond < field.shape[::-1])).all(axis=1)].T
    return float(1 - np.count_nonzero(field[y, x]) / len(turns))


def disc_shape(mask: np.ndarray, *, spacing: Spacing = (1, 1), first_row: int = 0) -> Disc:
    """Of the largest part of (H, W) booleans with its holes filled; all NaN if there is none."""
    left, top, width, height = cv2.boundingRect(marked := np.asarray(mask, bool).view(np.uint8))
    if not width:
        return NO_DISC
    part = marked[top : top + height, left : left + width]
    top += first_row
    outline = max(cv2.findContours(part, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], key=cv2.contourArea)
    moments = cv2.moments(cv2.drawContours(np.zeros_like(part), [outline], 0, 1, cv2.FILLED))
    centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"] + (left + 0.5, top + 0.5)
    width, height = cv2.boundingRect(outline)[2:]
    area, corners = moments["m00"] * spacing[0] * spacing[1], (outline[:, 0] + (left + 0.5, top + 0.5)) * spacing
    return Disc(centre * spacing, area, width * spacing[0], height * spacing[1], corners)
