"""Labels that are shapes rather than pixels, and the one way in which they are drawn.

Coordinates are x and y from the photo's top left corner. A pixel belongs to an area if its centre does.
"""

import zlib
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from importlib.resources.abc import Traversable
from typing import Any

import numpy as np

from retseg._support.errors import RetsegError
from retseg.images.cells import with_gaps
from retseg.images.orientation import turned

# In the place of a class: the only one, pixels that do not count, and an eraser.
UNNAMED, IGNORED, ERASED = "", "<ignored>", "<erased>"

Size = tuple[int, int]  # width and height
Cover = tuple[tuple[slice, slice], np.ndarray]  # a window of the photo, and the booleans in it


def coordinates(given: Any) -> np.ndarray:
    """(N, 2), from pairs that may have a third number."""
    points = np.array(given, float)[:, :2]
    if points.shape[1] != 2 or not np.isfinite(points).all():
        raise ValueError("a coordinate is no number")
    return points


def ellipse(centre: np.ndarray, radii: np.ndarray | float) -> np.ndarray:
    angles = np.linspace(0, 2 * np.pi, 180, endpoint=False)
    return centre + radii * np.c_[np.cos(angles), np.sin(angles)]


@dataclass(frozen=True, eq=False)
class Area:
    name: str
    polygons: Sequence[Sequence[np.ndarray]]  # Each has rings. A ring inside another is a hole.

    @property
    def content(self) -> bytes:
        return b"".join(ring.tobytes() for rings in self.polygons for ring in rings)

    def cover(self, size: Size) -> Cover:
        corners = np.vstack([ring for rings in self.polygons for ring in rings])
        window = _window(corners.min(axis=0), corners.max(axis=0), size)
        return window, np.logical_or.reduce([_inside(rings, window) for rings in self.polygons])


@dataclass(frozen=True, eq=False)
class Point:
    name: str
    place: np.ndarray

    @property
    def content(self) -> bytes:
        return self.place.tobytes()

    def cover(self, size: Size) -> Cover:
        _window(self.place, self.place, size)
        x, y = self.place.clip(0, np.subtract(size, 1)).astype(int)
        return np.s_[y : y + 1, x : x + 1], np.ones((1, 1), bool)


@dataclass(frozen=True, eq=False)
class Pixels:
    name: str
    content: bytes  # as stored: a set may have thousands, each of the photo's size
    unpack: Callable[[], np.ndarray]
    corner: tuple[int, int] = (0, 0)

    def cover(self, size: Size) -> Cover:
        mask, (x, y) = self.unpack(), self.corner
        rows, columns = _window(np.array(self.corner), np.add(self.corner, mask.shape[::-1]), size)
        return (rows, columns), mask[rows.start - y : rows.stop - y, columns.start - x : columns.stop - x]


@dataclass(frozen=True, eq=False)
class Undrawable:
    name: str
    kind: str  # such as "a line"
    content = b""

    def cover(self, size: Size) -> Cover:
        raise RetsegError(f"has {self.kind} of {self.name or 'no class'}, which is neither an outline nor a point")


Shape = Area | Point | Pixels | Undrawable


@dataclass(frozen=True, eq=False)
class Drawing:
    file: Traversable
    shapes: Sequence[Shape]
    size: Size | None = None  # the photo's, if the file states it
    ordered: bool = False  # In its tool, a later shape covers an earlier one.

    def __str__(self) -> str:
        return str(self.file)

    @property
    def checksum(self) -> int:
        """Of the shapes, since one file may hold those of many photos."""
        return zlib.crc32(b"".join(one.name.encode() + one.content for one in self.shapes))

    def draw(
        self,
        names: Sequence[str],
        size: Size,
        turn: int = 1,
        *,
        apart: Collection[str] = (),
        covering: Collection[str] = (),
    ) -> tuple[np.ndarray, np.ndarray]:
        """(names, H, W) booleans and the ignored pixels, for a photo of `size` after the EXIF `turn`.

        Shapes of a class in `apart` keep a gap between them. Among those in `covering`, the later hides the earlier.
        """
        width, height = size[::-1] if turn > 4 else size
        if self.size and self.size != (width, height):
            raise RetsegError("is for a photo of {}x{}, but its photo is {}x{}".format(*self.size, width, height))
        planes = {name: np.zeros((height, width), np.int32 if name in apart else bool) for name in (*names, IGNORED)}
        for number, shape in enumerate(self.shapes, 1):
            name = shape.name or names[-1]
            window, inside = shape.cover((width, height))
            if name == ERASED:
                for plane in planes.values():
                    plane[window][inside] = 0
                continue
            for other in covering if name in covering else ():
                _hide(planes[other], window, inside)
            planes[name][window][inside] = number
        *masks, ignored = (turned(with_gaps(plane) if name in apart else plane, turn) for name, plane in planes.items())
        return np.stack(masks), np.ascontiguousarray(ignored)


def _hide(plane: np.ndarray, window: tuple[slice, slice], inside: np.ndarray) -> None:
    """Unless next to nothing would be left: an outline round a whole class is not meant to wipe it out."""
    if np.count_nonzero(plane[window][inside]) < 0.9 * np.count_nonzero(plane):
        plane[window][inside] = False


def _window(least: np.ndarray, most: np.ndarray, size: Size) -> tuple[slice, slice]:
    if (least > size).any() or (most < 0).any():
        raise RetsegError(
            "has a shape at x {:.0f}, y {:.0f}, outside its photo of {}x{}; was the photo reduced or cut?".format(
                *least, *size
            )
        )
    (left, top), (right, bottom) = (corner.clip(0, size).astype(int) for corner in (np.floor(least), np.ceil(most)))
    return np.s_[top:bottom, left:right]


def _inside(rings: Sequence[np.ndarray], window: tuple[slice, slice]) -> np.ndarray:
    """Pixels with an odd number of edges to their left.

    OpenCV and Pillow also fill the outline itself, which would add a pixel to every layer's thickness.
    """
    rows, columns = window
    height, width = rows.stop - rows.start, columns.stop - columns.start
    first_centre = columns.start + 0.5, rows.start + 0.5
    starts = np.vstack(rings) - first_centre
    ends = np.vstack([np.roll(ring, -1, axis=0) for ring in rings]) - first_centre
    top, bottom = np.ceil(np.sort([starts[:, 1], ends[:, 1]], axis=0)).clip(0, height).astype(int)
    edge = np.repeat(np.arange(len(starts)), bottom - top)
    row = bottom[edge] - (np.cumsum(bottom - top)[edge] - np.arange(len(edge)))
    (x, y), (run, rise) = starts[edge].T, (ends - starts)[edge].T
    crossings = np.zeros((height, width + 1), bool)
    np.logical_xor.at(crossings, (row, np.ceil(x + (row - y) * run / rise).clip(0, width).astype(int)), True)
    return np.logical_xor.accumulate(crossings, axis=1)[:, :width]
