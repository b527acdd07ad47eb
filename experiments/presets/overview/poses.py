"""An eye as other cameras would frame it, so that no notch, outline or size tells anything."""

from typing import NamedTuple

import cv2
import numpy as np

from experiments.presets.overview.harms import Rng

PX = 512  # the longer side of every picture here, which is twice what the network sees


class Outline(NamedTuple):
    inside: np.ndarray  # (h, w) booleans for a field's box
    share: float  # of the circle's width that the box takes

    @classmethod
    def any(cls, rng: Rng, rimless: float) -> "Outline":
        """A circle, which may be cut off above and below, or with the chance `rimless` on all sides."""
        chance, across, down = rng.random(), 1.0, 1.0
        if chance < rimless:
            across, down = rng.permutation([0.75, rng.uniform(0.48, 0.66)]) if rng.random() < 0.6 else (0.7, 0.7)
        elif chance < rimless + 0.07:
            across, down = rng.uniform(0.85, 1), rng.uniform(0.62, 0.85)
        elif chance < rimless + 0.35:
            across, down = (1, rng.uniform(0.68, 0.95))[:: 1 if rng.random() < 0.9 else -1]
        share = max(across, down)
        y, x = (np.linspace(-side, side, 2 * round(PX / 2 * side / share), dtype=np.float32) for side in (down, across))
        return cls(x**2 + y[:, None] ** 2 < 1.004, share)


class Pose(NamedTuple):
    transform: np.ndarray  # (2, 3)
    inside: np.ndarray

    @classmethod
    def any(cls, ellipse: np.ndarray, outline: Outline, rng: Rng) -> "Pose":
        """A field of that `ellipse`, turned a little and perhaps magnified, to fill the outline."""
        narrow = 1 if rng.random() < 0.7 else rng.uniform(0.62, 0.98)
        turn, way = rng.normal(0, 0.08), rng.uniform(0, 2 * np.pi)
        centre = ellipse[:2] + ellipse[2:] * (1 - narrow) * rng.random() ** 0.5 * np.array([np.cos(way), np.sin(way)])
        linear = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
        linear *= PX / (2 * ellipse[2:] * narrow * outline.share)
        return cls(np.c_[linear, np.array(outline.inside.shape[::-1]) / 2 - linear @ centre], outline.inside)

    def of_picture(self, pixels: np.ndarray) -> np.ndarray:
        posed = cv2.warpAffine(pixels, self.transform, self.inside.shape[::-1], flags=cv2.INTER_CUBIC)
        return cv2.copyTo(posed, self.inside.view(np.uint8))

    def of_points(self, points: np.ndarray) -> np.ndarray:
        """Those of (N, 2) x and y that still show."""
        moved = points @ self.transform[:, :2].T + self.transform[:, 2]
        moved = moved[((moved >= 0) & (moved < self.inside.shape[::-1])).all(axis=1)]
        return moved[self.inside[tuple(moved.astype(int).T[::-1])]]


def sheet_of_two(pixels: np.ndarray, ellipse: np.ndarray, disc: np.ndarray | None, rng: Rng) -> np.ndarray:
    """As if of both eyes, of two shots, or from a stereo camera, which shows little but the disc."""
    outline = Outline.any(rng, rimless=0.6)
    one, other = (Pose.any(ellipse, outline, rng).of_picture(pixels) for _ in range(2))
    other = (other, other[:, ::-1], np.roll(one, 8, 1))[rng.integers(3)]
    if disc is not None and rng.random() < 0.3:
        corner = disc - rng.uniform(0.9, 1.1, 2) * [70, 105]
        left, top = corner.clip(0, np.subtract(pixels.shape[1::-1], [146, 210])).astype(int)
        one, other = (pixels[top : top + 210, left + shift : left + shift + 140] for shift in (0, 6))
    axis = int(rng.random() < 0.75)
    gap = np.full_like(one.take(range(rng.choice([0, 0, 6, 24])), axis), rng.choice([0, 0, 255]))
    sheet = np.concatenate([one, gap, cv2.convertScaleAbs(other, alpha=np.exp(rng.normal(0, 0.1)))], axis)
    zoom = PX / max(sheet.shape)
    return cv2.resize(sheet, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
