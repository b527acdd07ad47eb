"""Find lines of burnt-in lettering, without a network.

Whatever its ink, a line of letters is a straight band that is crowded with upright edges, which stop together at
its top and at its foot. Vessels run on past such a band, and exudates do not line up. The picture is searched both
across and down, at halved scales, so that any line is 5 to 14 px high in one of them.
"""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from retseg.images.field import Box

_SEARCH_PX = 1300  # Letters too small for this scale are legible in no picture or mask either.
_CELL_PX = 8  # along a line; a cell is 2 px high
_FAINTEST = 2  # the mean step between neighbouring pixels, in grey levels
_TRIES = 4  # at each scale, of places that turn out not to be lettering
_REACH_PX = 24
_LEAST_UPRIGHT = 0.45  # A level band of speckle, as in an OCT scan, has every other sign of a line.
_LEAST_STROKES = 3.3  # So have two or three reflexes of a flash in a row.

# Log odds from `_signs`, as `python -m experiments.presets.overview.lettering fit` prints them.
_WEIGHTS = np.array([-47.59, 2.48, -0.04, -1.47, 5.95, 1.21, 0.14, 3.78, 14.92, 9.76])
_SURE, _LIKELY = 1.3, -2.0
_SURE_IN_SECTIONS = 3.0  # Cells can stand in a row.
# Vessels stand out as a band where they cross the bright disc. But a disc is round, and larger than most letters.
_SHORTEST = 3.5  # times a line's height
_SMALLEST_DISC = 0.1  # the box round such a band, across it, as a share of the picture's longer side
_LEAST_CROWDED = 0.7  # strokes to a line's height. A row of cells has one to each cell and the gap after it.


class Line(NamedTuple):
    box: Box  # with a margin that takes in capitals, accents and tails
    signs: np.ndarray
    length: float  # from its first stroke to its last, in heights of its letters

    @property
    def crowding(self) -> float:
        return float(np.expm1(self.signs[4]) / np.exp(self.signs[6]))

    def touches(self, other: "Line") -> bool:
        return bool((np.maximum(self.box[:2], other.box[:2]) <= np.minimum(self.box[2:], other.box[2:])).all())

    @property
    def score(self) -> float:
        possible = self.signs[-1] > _LEAST_UPRIGHT and np.expm1(self.signs[4]) > _LEAST_STROKES
        return float(self.signs @ _WEIGHTS) if possible else -np.inf


def find_lettering(picture: Image.Image, *, fundus: bool = True) -> tuple[Box, ...]:
    """A box round each whole line. Doubtful lines count only in a picture that has a sure one."""
    lines = [line for line in candidates(picture) if line.score > _LIKELY]
    if fundus:
        plain = [line for line in lines if not _may_be_the_eyes_own(line, picture)]
        lines = [line for line in lines if any(map(line.touches, plain))]  # A short word belongs to a line beside it.
    else:
        lines = [line for line in lines if line.crowding > _LEAST_CROWDED]
    sure = _SURE if fundus else _SURE_IN_SECTIONS
    return tuple({line.box: None for line in lines}) if any(line.score > sure for line in lines) else ()


def _may_be_the_eyes_own(line: Line, picture: Image.Image) -> bool:
    left, top, right, bottom = line.box
    large = min(right - left, bottom - top) > _SMALLEST_DISC * max(picture.size)
    return line.length < _SHORTEST and (large or line.score <= _SURE)


def candidates(picture: Image.Image) -> Iterator[Line]:
    step = max(1, round(max(picture.size) / _SEARCH_PX))
    pixels = np.asarray(picture.reduce(step) if step > 1 else picture)
    while min(pixels.shape[:2]) > 5 * _CELL_PX:
        for turned in (False, True):
            for line in _lines(pixels, turned):
                left, top, right, bottom = line.box
                box = np.array((top, left, bottom, right) if turned else (left, top, right, bottom)) * step
                yield line._replace(box=tuple(box.clip(0, picture.size * 2).tolist()))
        pixels, step = _shrunk(pixels, 2, 2), 2 * step


def _shrunk(pixels: np.ndarray, across: int, down: int, how: int = cv2.INTER_AREA) -> np.ndarray:
    height, width = len(pixels) // down, pixels.shape[1] // across
    return cv2.resize(pixels[: height * down, : width * across], (width, height), interpolation=how)


def _edges(pixels: np.ndarray) -> np.ndarray:
    """The step from each pixel to the next in its row, in the channel where it is largest."""
    red, green, blue = cv2.split(cv2.absdiff(pixels[:, 1:], pixels[:, :-1]))
    return cv2.max(cv2.max(red, green), blue)


def _lines(pixels: np.ndarray, turned: bool) -> Iterator[Line]:
    """The most crowded bands first, until several have been something else."""
    some_rows = cv2.transpose(_shrunk(pixels, 2, 1, cv2.INTER_NEAREST)) if turned else pixels[::2]
    edges = cv2.cvtColor(cv2.absdiff(some_rows[:, 1:], some_rows[:, :-1]), cv2.COLOR_RGB2GRAY)  # quick, and near enough
    cells = cv2.blur(edges, (2 * _CELL_PX, 2))[:, _CELL_PX // 2 :: _CELL_PX]
    # An edge on its own, such as the rim, fills only one of two neighbouring pairs of cells.
    crowded = cv2.erode(np.ascontiguousarray(cells), np.array([[1, 0, 1]], np.uint8))
    banded = cv2.morphologyEx(crowded, cv2.MORPH_TOPHAT, np.ones((13, 1), np.uint8), borderValue=0)
    pixels, usual, failures = pixels.swapaxes(0, 1) if turned else pixels, _rank(crowded[::3, ::2], 0.95), 0
    while failures < _TRIES:
        _, peak, _, (column, row) = cv2.minMaxLoc(banded)
        if peak < _FAINTEST:
            return
        first, last = _run(crowded[row] > crowded[row, column] - 0.65 * peak, column, 2)
        banded[max(0, row - 3) : row + 4, max(0, first - 2) : last + 2] = 0
        if line := _examine(pixels, 2 * row, max(0, first - 1) * _CELL_PX, (last + 1) * _CELL_PX, usual):
            yield line
        failures += line is None or line.score <= _LIKELY


def _rank(values: np.ndarray, share: float) -> float:
    """A quantile, at a tenth of NumPy's cost."""
    at = int(share * (values.size - 1))
    return float(np.partition(values, at, axis=None)[at])


def _run(on: np.ndarray, at: int, gap: int) -> tuple[int, int]:
    """The start and end of the stretch round `at` that is `on`, but for gaps up to this long."""
    ends = []
    for way in (on[:at][::-1], on[at + 1 :]):
        ends.append(len(way.tobytes().split(bytes(gap + 1))[0].rstrip(b"\0")))
    return at - ends[0], at + 1 + ends[1]


def _rows(pixels: np.ndarray, top: int, foot: int) -> np.ndarray:
    """Beyond the picture there is nothing."""
    inside = np.ascontiguousarray(pixels[max(0, top) : foot])
    return cv2.copyMakeBorder(inside, max(0, -top), max(0, foot - len(pixels)), 0, 0, cv2.BORDER_CONSTANT)


def _examine(pixels: np.ndarray, y: int, left: int, right: int, usual: float) -> Line | None:
    """The band of edges through row `y` between two columns, if it has the shape of a line."""
    first = y - _REACH_PX
    strip = _rows(pixels[:, left:right], first, y + _REACH_PX)
    edges = _edges(strip).astype(np.float32)
    if first < 0 or y + _REACH_PX > len(pixels):  # Else any texture that reaches the border would end there.
        start, end = max(0, -first), len(pixels) - first
        edges[:start] = edges[end:] = _rank(edges[start:end].mean(axis=1), 0.3)
    profile = edges.mean(axis=1)
    quiet = _rank(profile, 0.2)
    middle = _REACH_PX - 2 + int(profile[_REACH_PX - 2 : _REACH_PX + 2].argmax())
    top, foot = _run(profile > (profile[middle] + quiet) / 2, middle, 1)
    height = foot - top
    if not 4 <= height <= 20 or top < 3 or foot > len(strip) - 3 or edges.shape[1] < 2 * height:
        return None
    margin = int(0.8 * height) + 1
    along = edges[top:foot].mean(axis=0)
    length = np.ptp(np.flatnonzero(along >= along.max() / 4)) / height
    box = left, first + top - margin, right, first + foot + margin
    line = Line(box, _signs(strip, edges, profile, top, foot, usual), float(length))
    if line.score > _LIKELY:
        left, right = _whole_length(_rows(pixels, first + top - height, first + foot + height), left, right)
    return line._replace(box=(left - 2 * height, line.box[1], right + 2 * height, line.box[3]))


def _whole_length(strip: np.ndarray, left: int, right: int) -> tuple[int, int]:
    """A line goes on while the strip's middle third has more edges than those beside it, on whatever background."""
    height = len(strip) // 3
    above, band, below = _edges(strip).reshape(3, height, -1).mean(axis=1)
    excess = cv2.blur((band - 1.5 * np.minimum(above, below))[None], (height, 1))[0]
    on = excess > np.clip(0.25 * excess[left:right].mean(), 1, 3)
    on[left:right] = True
    return _run(on, left, 3 * height)


def _signs(strip: np.ndarray, edges: np.ndarray, profile: np.ndarray, top: int, foot: int, usual: float) -> np.ndarray:
    """What speaks for and against lettering in the rows from `top` to `foot`."""
    height = foot - top
    inside, near = profile[top:foot].mean() + 0.1, max(3, height * 2 // 3)
    start, end = max(0, top - near), foot + near
    spill = max(profile[start:top].min(), profile[foot:end].min()) / inside
    drop = max(profile[top + 1] - profile[top - 1], profile[foot - 2] - profile[foot]) / inside
    # Letter by letter, the rows with edges are the same.
    letters = _shrunk(edges[start:end], height, 1)
    letters -= letters.mean(axis=0)
    shared = letters.mean(axis=1)
    aligned = _rank(shared @ letters / (np.linalg.norm(shared) * np.linalg.norm(letters, axis=0) + 1e-3), 0.5)
    steps = np.diff(strip[top:foot].astype(np.float32), axis=1)
    steps = steps[..., np.argmax(cv2.sumElems(np.abs(steps)))]
    sizes = np.abs(steps)
    strong = _rank(sizes, 0.9) + 0.1
    strokes = np.count_nonzero(np.diff(steps[sizes > 0.4 * strong] > 0)) / 2 / height
    upright = np.abs(steps.sum(axis=0)).sum() / (sizes.sum() + 1e-3)
    logs = np.log([strong, inside / (usual + 1), spill + 0.05, strokes + 1, height, edges.shape[1] / height])
    return np.array([1, *logs, drop, aligned, upright])
