"""ImageJ's ROI sets: a zip file of selections for each photo, or a single `.roi` file."""

import re
import zipfile
from collections.abc import Collection, Iterator
from importlib.resources.abc import Traversable
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from retseg.datasets.drawing import UNNAMED, Area, Drawing, Point, Shape, Undrawable, coordinates, ellipse

FORM = "ImageJ's ROI set"
_AUTOMATIC = re.compile(r"(\d{4,}-){1,2}\d{4,}(-\d+)?")  # The ROI Manager names a selection by its slice and place.


def read_rois(file: Traversable) -> Drawing | None:
    """None for a zip file of other things."""
    from roifile import ImagejRoi

    if not (stored := _stored(file)):
        return None
    rois = [ImagejRoi.frombytes(content) for content in stored.values()]
    if file.name.lower().endswith(".roi"):  # It is named after its photo.
        names = [UNNAMED if roi.name == file.name[:-4] else roi.name for roi in rois]
    else:
        names = [PurePosixPath(entry).stem for entry in stored]
    classes = [_class_of(name, set(names), roi.group) for name, roi in zip(names, rois, strict=True)]
    return Drawing(file, [shape for roi, name in zip(rois, classes, strict=True) for shape in _shapes(roi, name)])


def _stored(file: Traversable) -> dict[str, bytes]:
    if file.name.lower().endswith(".roi"):
        return {file.name: file.read_bytes()}
    with file.open("rb") as opened:
        if not zipfile.is_zipfile(opened):
            return {}
        archive = zipfile.ZipFile(opened)
        entries = [name for name in archive.namelist() if not PurePosixPath(name).name.startswith(".")]
        return {name: archive.read(name) for name in entries if name.lower().endswith(".roi")}


def _class_of(name: str, names: Collection[str], group: int) -> str:
    if not name or _AUTOMATIC.fullmatch(name):
        return f"group_{group}" if group else UNNAMED
    first, _, number = name.rpartition("-")  # Saving adds -1, -2 and so on to a name that is taken.
    return first if number.isdecimal() and first in names else name


def _shapes(roi: Any, name: str) -> Iterator[Shape]:
    kind = roi.roitype.name
    if roi.subtype.name in ("TEXT", "IMAGE"):
        yield Undrawable(name, "a text or picture")
    elif kind == "POINT":
        counters = [0] * roi.n_coordinates if roi.counters is None else roi.counters
        for place, counter in zip(coordinates(roi.coordinates()), counters, strict=True):
            # Unlike a corner, a point has whole numbers at a pixel's centre.
            yield Point(f"{name}_counter_{counter}".lstrip("_") if counter else name, place + 0.5)
    elif kind in ("RECT", "OVAL") and not roi.composite:
        yield Area(name, [[_in_box(roi)]])
    elif kind in ("RECT", "POLYGON", "FREEHAND", "TRACED"):
        rings = [coordinates(ring) for ring in roi.coordinates(multi=True)]
        yield Area(name, [[_spline(ring) for ring in rings] if roi.options & roi.options.SPLINE_FIT else rings])
    else:
        yield Undrawable(name, "a line")


def _in_box(roi: Any) -> np.ndarray:
    box = (roi.xd, roi.yd, roi.widthd, roi.heightd)
    if not roi.subpixelrect:
        box = (roi.left, roi.top, roi.right - roi.left, roi.bottom - roi.top)
    corner, sides = coordinates([box[:2], box[2:]])
    if roi.roitype.name == "OVAL":
        return ellipse(corner + sides / 2, sides / 2)
    return corner + sides * np.array([[0, 0], [1, 0], [1, 1], [0, 1]])


def _spline(knots: np.ndarray) -> np.ndarray:
    """The file holds only the knots. ImageJ spaces them by the root of their distance."""
    from scipy.interpolate import CubicSpline

    closed = np.vstack([knots, knots[:1]])
    steps = np.linalg.norm(np.diff(closed, axis=0), axis=1) ** 0.5
    along = np.r_[0, steps.clip(1e-3).cumsum()]
    return CubicSpline(along, closed, bc_type="periodic")(np.linspace(0, along[-1], 20 * len(knots)))
