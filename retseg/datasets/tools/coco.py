"""COCO's JSON file, which holds the labels of many photos as polygons or run lengths."""

import warnings
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from importlib.resources.abc import Traversable
from typing import Any

import numpy as np

from retseg._support.errors import RetsegError
from retseg.datasets.drawing import Area, Drawing, Pixels, Point, Shape, Undrawable, coordinates
from retseg.datasets.tools.files import reading

FORM = "COCO's JSON"


def is_coco(content: Any) -> bool:
    return isinstance(content, dict) and {"images", "annotations", "categories"} <= set(content)


def read_coco(file: Traversable, content: dict[str, Any]) -> list[tuple[str, Drawing]]:
    """By the photo's path. Empty for a file of boxes alone."""
    if not any(one.get("segmentation") or one.get("keypoints") for one in content["annotations"]):
        return []
    names = {one["id"]: str(one["name"]) for one in content["categories"]}
    sizes = {one["id"]: (int(one["width"]), int(one["height"])) for one in content["images"]}
    shapes: dict[object, list[Shape]] = defaultdict(list)
    for one in content["annotations"]:
        if one["image_id"] not in sizes or one["category_id"] not in names:
            raise RetsegError(f"does not list the image or the category of its annotation {one.get('id')}")
        shapes[one["image_id"]] += _shapes(one, names[one["category_id"]], sizes[one["image_id"]], file)
    return [
        (one["file_name"].replace("\\", "/"), Drawing(file, shapes[one["id"]], sizes[one["id"]]))
        for one in content["images"]
    ]


def _shapes(given: dict[str, Any], name: str, size: tuple[int, int], file: Traversable) -> Iterator[Shape]:
    outline = given.get("segmentation")
    if outline and isinstance(outline, dict):
        if tuple(outline["size"]) != size[::-1]:
            raise RetsegError(f"has run lengths of another size than their image, in its annotation {given.get('id')}")
        yield Pixels(name, ascii(outline["counts"]).encode(), partial(_unpack, outline, file))
    elif outline:
        yield Area(name, [[coordinates(np.reshape(flat, (-1, 2)))] for flat in outline])
    elif given.get("keypoints"):
        points = np.reshape(given["keypoints"], (-1, 3))
        yield from (Point(name, place) for place in coordinates(points[points[:, 2] > 0]))  # 0 is "not labelled"
    else:
        yield Undrawable(name, "a bare box")


def _unpack(runs: dict[str, Any], file: Traversable) -> np.ndarray:
    from pycocotools import mask

    with reading(file, FORM), warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        if isinstance(runs["counts"], list):
            if sum(runs["counts"]) != np.prod(runs["size"]):
                raise ValueError("run lengths do not add up to their image")
            runs = mask.frPyObjects(runs, *runs["size"])
        return mask.decode(runs) > 0
