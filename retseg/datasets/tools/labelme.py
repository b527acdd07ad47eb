"""labelme's JSON file, one for each photo."""

import base64
import io
from functools import partial
from importlib.resources.abc import Traversable
from typing import Any

import numpy as np
from PIL import Image

from retseg.datasets.drawing import (
    ERASED,
    IGNORED,
    Area,
    Drawing,
    Pixels,
    Point,
    Shape,
    Undrawable,
    coordinates,
    ellipse,
)
from retseg.datasets.tools.files import reading

FORM = "labelme's JSON"
_RESERVED = {"__ignore__": IGNORED, "_background_": ERASED}


def is_labelme(content: Any) -> bool:
    return isinstance(content, dict) and "shapes" in content and "imagePath" in content


def read_labelme(file: Traversable, content: dict[str, Any]) -> Drawing:
    size = (int(content["imageWidth"]), int(content["imageHeight"])) if content.get("imageWidth") else None
    return Drawing(file, [_shape(one, file) for one in content["shapes"]], size, ordered=True)


def _shape(given: dict[str, Any], file: Traversable) -> Shape:
    name, points = _RESERVED.get(given["label"], str(given["label"])), coordinates(given["points"])
    match given.get("shape_type") or "polygon":
        case "polygon" | "oriented_rectangle":
            return Area(name, [[points]])
        case "rectangle":
            (left, top), (right, bottom) = points.min(axis=0), points.max(axis=0)
            return Area(name, [[np.array([[left, top], [right, top], [right, bottom], [left, bottom]])]])
        case "circle":
            return Area(name, [[ellipse(points[0], float(np.linalg.norm(points[1] - points[0])))]])
        case "point":
            return Point(name, points[0])
        case "mask":
            png = base64.b64decode(given["mask"])
            corner = int(points[0, 0]), int(points[0, 1])
            return Pixels(name, png + points.tobytes(), partial(_unpack, png, file), corner)
        case kind:
            return Undrawable(name, f"a {kind}")


def _unpack(png: bytes, file: Traversable) -> np.ndarray:
    with reading(file, FORM):
        return np.asarray(Image.open(io.BytesIO(png), formats=["PNG"]).convert("L")) > 0
