"""Find the field of view: the part of a fundus photo that shows the eye.

The rim is a sharp edge, so the outlines at many brightness thresholds agree on it, while dark retina,
burnt-in text and the camera's orientation notch each disturb only a few. An ellipse is voted from all of them.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import cv2
import numpy as np
from PIL import Image

from retseg._support.errors import RetsegError

Box = tuple[int, int, int, int]  # left, top, right, bottom

_SEARCH_PX = 320
_THRESHOLDS = (3, 6, 10, 16, 24, 36, 54, 80)
_RIM_TOLERANCE_PX = 1.0
_RETINA_REDNESS = 20  # red less blue
_DARK = 40


@dataclass(frozen=True)
class Field:
    """A box in a photo of `size` (width, height), cut to the `ellipse` (x, y, x radius, y radius) if there is a rim."""

    size: tuple[int, int]
    box: Box
    ellipse: tuple[float, ...] | None = None
    hidden: tuple[Box, ...] = ()  # lines of lettering, which are no part of the field
    private: bool = False  # Its file announces lettering, so no picture may show the photo.

    @classmethod
    def whole(cls, size: tuple[int, int]) -> "Field":
        return cls(size, (0, 0, *size))

    @property
    def box_size(self) -> tuple[int, int]:
        return self.box[2] - self.box[0], self.box[3] - self.box[1]

    def box_size_at(self, diameter_px: int) -> tuple[int, int]:
        """At the scale that makes the field this wide."""
        width, height = (max(1, round(side * diameter_px / self.diameter)) for side in self.box_size)
        return width, height

    @property
    def diameter(self) -> float:
        """In pixels, clipped parts included. With no rim, the longer side."""
        return self.ellipse[2] + self.ellipse[3] if self.ellipse else float(max(self.box_size))

    @property
    def middle(self) -> np.ndarray:
        """Its x and y, clipped parts included."""
        return np.array(self.ellipse[:2]) if self.ellipse else np.add(self.box[:2], self.box[2:]) / 2

    @property
    def window(self) -> tuple[slice, slice]:
        """The box, as an index into the photo's array."""
        return slice(self.box[1], self.box[3]), slice(self.box[0], self.box[2])

    @property
    def area(self) -> int:
        if self.hidden:
            return int(np.count_nonzero(self.clear_surround(np.ones(self.box_size[::-1], bool))))
        starts, ends = self._spans(*self.box_size)
        return int((ends - starts).sum())

    def scaled(self, factor: float, size: tuple[int, int]) -> "Field":
        """In a copy of the photo at `size`, which is `factor` times as large."""
        left, top, right, bottom = (round(side * factor) for side in self.box)
        ellipse = self.ellipse and tuple(length * factor for length in self.ellipse)
        box = left, top, min(right, size[0]), min(bottom, size[1])
        hidden = tuple(_covering(np.multiply(line, factor)) for line in self.hidden)
        return replace(self, size=size, box=box, ellipse=ellipse, hidden=hidden)

    def clear_surround(self, boxed: np.ndarray) -> np.ndarray:
        """Zero, in place, what lies outside the field in an array that shows the box at any scale."""
        starts, ends = self._spans(boxed.shape[1], len(boxed))
        for rows, start in _runs(starts):
            boxed[rows, :start] = 0
        for rows, end in _runs(ends):
            boxed[rows, end:] = 0
        zoom = np.divide(boxed.shape[1::-1] * 2, self.box_size * 2)
        for line in self.hidden:
            left, top, right, bottom = _covering(np.subtract(line, self.box[:2] * 2) * zoom)
            boxed[top:bottom, left:right] = 0
        return boxed

    def mask(self) -> np.ndarray:
        """(H, W) booleans at the photo's size."""
        mask = np.zeros(self.size[::-1], bool)
        mask[self.window] = True
        self.clear_surround(mask[self.window])
        return mask

    def _spans(self, width: int, height: int) -> tuple[np.ndarray, np.ndarray]:
        """Where the field starts and ends in each row of the box at this size."""
        if not self.ellipse:
            return np.zeros(height, int), np.full(height, width)
        x, y, rx, ry = self.ellipse
        rows = self.box[1] + (np.arange(height) + 0.5) * self.box_size[1] / height
        reach = rx * np.sqrt((1 - ((rows - y) / ry) ** 2).clip(0))
        starts, ends = (x - self.box[0] + np.stack([-reach, reach])) * width / self.box_size[0]
        return np.rint(starts).clip(0, width).astype(int), np.rint(ends).clip(0, width).astype(int)


def _runs(values: np.ndarray) -> Iterator[tuple[slice, int]]:
    """Each stretch of equal values, and that value."""
    firsts = np.flatnonzero(np.diff(values, prepend=-1))
    stretches = map(slice, firsts.tolist(), [*firsts[1:].tolist(), len(values)])
    return zip(stretches, values[firsts].tolist(), strict=False)


def _covering(box: np.ndarray) -> Box:
    left, top, right, bottom = np.r_[np.floor(box[:2]), np.ceil(box[2:])].clip(0).astype(int).tolist()
    return left, top, right, bottom


def looks_like_fundus(photo: Image.Image, field: Field) -> bool:
    """A circular rim with its centre in view; the bright band of an OCT scan can pass for a flat ellipse."""
    if field.ellipse is None:
        return False
    x, y, rx, ry = field.ellipse
    centred = 0 < x < photo.width and 0 < y < photo.height
    return centred and max(rx, ry) < 1.35 * min(rx, ry) and min(field.box_size) > 0.6 * field.diameter


def find_field(photo: Image.Image) -> Field:
    """Find the field in an RGB photo, whether round, clipped, off-centre or absent, on a black or grey surround."""
    # Searching only what is not pure black makes an added black border change nothing at all.
    box = photo.getbbox()
    if box is None:
        raise RetsegError("the photo is blank")
    field = _search(photo, box)
    if field.box != box and _cut_all_round(field) and (mounted := _within_mount(photo, box)):
        return mounted
    if field.ellipse is None and field.box != box:
        field = _search(photo, field.box)  # A frame of one colour may hide a surround of another.
    return field


def _cut_all_round(field: Field) -> bool:
    return not field.ellipse or all(np.less(field.box_size, 1.96 * np.array(field.ellipse[2:])))


def _within_mount(photo: Image.Image, box: Box) -> Field | None:
    """A slide's rim shows only in the corners, and the mount's straight edges would outvote it."""
    step = -(-max(box[2] - box[0], box[3] - box[1]) // _SEARCH_PX)
    if (lit := _standing_out(np.asarray(photo.reduce(step, box)))) is None or not lit.any():
        return None
    sides = np.transpose([_extent(counts * (counts > 0.15 * counts.max())) for counts in (lit.sum(0), lit.sum(1))])
    for inset in (1, 5):  # The mount's edge may be blurred, or askew.
        inner = _covering((sides.ravel() + inset * np.array([1, 1, -1, -1])) * step + box[:2] * 2)
        if min(inner[2] - inner[0], inner[3] - inner[1]) >= 32:
            with suppress(RetsegError):
                if (field := _search(photo, inner)).ellipse:
                    return field
    return None


def _standing_out(pixels: np.ndarray) -> np.ndarray | None:
    """(H, W) booleans for what is not surround in a small picture, or None if retina fills even the corners."""
    surround = _surround(pixels)
    if surround[0] - surround[2] > _RETINA_REDNESS and surround.max() > _DARK:
        return None
    return _opened(_distance(pixels, surround)) >= _THRESHOLDS[2]


def _distance(pixels: np.ndarray, colour: np.ndarray) -> np.ndarray:
    planes = [np.abs(plane - level) for plane, level in zip(np.moveaxis(pixels, 2, 0), colour, strict=True)]
    return np.maximum.reduce(planes).astype(np.uint8)


def _opened(distance: np.ndarray) -> np.ndarray:
    """Without lettering and hot pixels."""
    return cv2.morphologyEx(distance, cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))


def _extent(counts: np.ndarray) -> tuple[int, int]:
    """From the first to the last line with lit pixels, leaving out small things that stand apart, such as a label."""
    starts, ends = np.flatnonzero(np.diff(np.r_[0, counts > 0, 0])).reshape(-1, 2).T
    areas = np.add.reduceat(counts, starts)
    large = areas > 0.15 * areas.max()
    return starts[large][0], ends[large][-1]


def _search(photo: Image.Image, box: Box) -> Field:
    width, height = box[2] - box[0], box[3] - box[1]
    if min(width, height) < 32:
        return Field(photo.size, box)
    step = min(-(-max(width, height) // _SEARCH_PX), min(width, height) // 32)
    small = photo.reduce(step, box)
    surround = _surround(np.asarray(small))
    distance = _distance(np.asarray(small), surround)
    if distance.max() < _THRESHOLDS[0]:
        raise RetsegError("the photo is blank")
    reddish, bright = surround[0] - surround[2] > _RETINA_REDNESS, surround.max() > _DARK
    if reddish and bright:  # The retina fills even the corners.
        return Field(photo.size, box)
    distance = _opened(distance)

    rim = _vote_ellipse(_outline_points(distance), distance.shape)
    lit = _lit_inside(distance, rim, black=not (reddish or bright or surround.min() > 30)) if rim is not None else None
    if rim is None or lit is None:
        rim, lit = None, distance >= _THRESHOLDS[0]
    if not lit.any() or (rim is None and reddish):
        return Field(photo.size, box)
    extent = np.transpose([_extent(lit.sum(axis=0)), _extent(lit.sum(axis=1))]).ravel() * step
    left, top, right, bottom = np.minimum(extent + box[:2] * 2, box[2:] * 2).tolist()
    if rim is None:
        return Field(photo.size, (left, top, right, bottom))
    x, y, rx, ry = (rim * step).tolist()
    return Field(photo.size, (left, top, right, bottom), (x + box[0], y + box[1], rx, ry))


def _surround(pixels: np.ndarray) -> np.ndarray:
    """The colour of the corner that looks least like retina: flat and without hue."""
    side = max(2, min(pixels.shape[:2]) // 40)
    ends = (slice(side), slice(-side, None))
    corners = np.array([pixels[rows, columns].reshape(-1, 3) for rows in ends for columns in ends])
    colours = np.median(corners, axis=1)
    # Among grey corners, the one that most others share; a white name tag covers only one.
    oddness = np.abs(colours - np.median(colours, axis=0)).max(axis=1)
    unlikeness = np.ptp(colours, axis=1) + 2 * corners.std(axis=1).max(axis=1) + 0.1 * oddness
    return colours[unlikeness.argmin()].astype(np.int16)


def _outline_points(distance: np.ndarray) -> np.ndarray:
    """(N, 2) x and y where rows and columns first and last pass each threshold, away from the image's edge."""
    points = []
    for threshold in _THRESHOLDS:
        for axis, lit in enumerate((distance >= threshold, threshold <= distance.T)):
            lines = np.flatnonzero(lit.any(axis=1))
            for ends in (lit[lines].argmax(axis=1), lit.shape[1] - lit[lines, ::-1].argmax(axis=1)):
                found = np.stack([ends, lines + 0.5], axis=1)[(ends > 0) & (ends < lit.shape[1])]
                points.append(found[:, ::-1] if axis else found)
    return np.concatenate(points).astype(np.float32)


def _fit_ellipses(points: np.ndarray) -> np.ndarray:
    """Least-squares upright ellipses, (..., 4), through (..., N, 2) points; NaN where they make another conic."""
    x, y = np.moveaxis(points.astype(np.float64), -1, 0)
    terms = np.stack([y * y, x, y, np.ones_like(x)], axis=-1)
    a, b, c, d = np.moveaxis((np.linalg.pinv(terms) @ -(x * x)[..., None])[..., 0], -1, 0)
    with np.errstate(all="ignore"):
        cx, cy = -b / 2, -c / (2 * a)
        rx = np.sqrt(cx * cx + a * cy * cy - d)
        return np.stack([cx, cy, rx, rx / np.sqrt(a)], axis=-1)


def _beyond_rim(x: np.ndarray, y: np.ndarray, ellipses: np.ndarray) -> np.ndarray:
    """Roughly the signed distance from the rim, in pixels."""
    cx, cy, rx, ry = ellipses.astype(np.float32).T[..., None]
    return (np.sqrt(((x - cx) / rx) ** 2 + ((y - cy) / ry) ** 2) - 1) * (rx + ry) / 2


def _vote_ellipse(points: np.ndarray, shape: tuple[int, ...]) -> np.ndarray | None:
    if len(points) < 24:
        return None
    rng = np.random.default_rng(0)
    ellipses = _fit_ellipses(points[rng.integers(len(points), size=(400, 4))])
    radii = ellipses[:, 2:]
    plausible = (radii.max(axis=1) < 1.7 * radii.min(axis=1)) & (radii.max(axis=1) < max(shape))
    ellipses = ellipses[plausible & (radii.min(axis=1) > 0.1 * min(shape))]
    if not len(ellipses):
        return None
    voters = points[rng.integers(len(points), size=600)]
    ellipse = ellipses[
        (np.abs(_beyond_rim(voters[:, 0], voters[:, 1], ellipses)) < _RIM_TOLERANCE_PX).sum(axis=1).argmax()
    ]
    for _ in range(3):
        on_rim = points[np.abs(_beyond_rim(points[:, 0], points[:, 1], ellipse)) < 1.5 * _RIM_TOLERANCE_PX]
        if len(on_rim) < 8 or not np.isfinite(ellipse := _fit_ellipses(on_rim)).all():
            return None
    return ellipse


def _lit_inside(distance: np.ndarray, ellipse: np.ndarray, *, black: bool) -> np.ndarray | None:
    """The pixels within the ellipse that stand out from the surround, or None if it is no rim after all."""
    rows, columns = np.indices(distance.shape, dtype=np.float32) + 0.5
    beyond = _beyond_rim(columns, rows, ellipse)
    outside, within = distance[beyond > 2], distance[(beyond < -2) & (beyond > -6)]
    if len(outside) < 16 or len(within) < 16 or beyond.min() > -7:
        return None
    noise = np.percentile(outside, 75)
    edge, deeper = np.percentile(within, 60), np.percentile(distance[(beyond < -6) & (beyond > -16)], 60)
    # A rim is a step up from a flat surround; vignetting keeps on rising inwards.
    if noise > 40 or edge < 2 * noise + _THRESHOLDS[0] or edge < 0.55 * deeper:
        return None
    # What is not black may be retina, with the optic disc for a rim, unless it is as flat as only a mask is.
    if not black and (noise > 4 or edge < 4 * noise + 12):
        return None
    return (beyond < 0) & (distance > min(np.percentile(outside, 98), 2 * noise + _THRESHOLDS[0]) + 1)
