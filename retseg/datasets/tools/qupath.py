"""QuPath's GeoJSON file, one for each photo."""

from collections.abc import Iterator
from importlib.resources.abc import Traversable
from typing import Any

from retseg.datasets.drawing import UNNAMED, Area, Drawing, Point, Shape, Undrawable, coordinates

FORM = "QuPath's GeoJSON"
_CELL_TYPES = ("cell", "detection", "PathCellObject", "PathDetectionObject")


def is_geojson(content: Any) -> bool:
    first = content[0] if isinstance(content, list) and content else content
    return isinstance(first, dict) and first.get("type") in ("Feature", "FeatureCollection")


def read_geojson(file: Traversable, content: Any) -> Drawing:
    """It holds a collection of objects, a list of them, or one."""
    features = content if isinstance(content, list) else content.get("features", [content])
    return Drawing(file, [shape for feature in features for shape in _of_feature(feature)])


def _of_feature(feature: dict[str, Any]) -> Iterator[Shape]:
    properties = feature.get("properties") or {}
    name = _class_of(properties, feature.get("id"))
    # A star marks a class that QuPath does not measure, such as Region* and Ignore*.
    if feature["geometry"] and not name.endswith("*"):
        yield from _shapes(feature["geometry"], name)
    for child in properties.get("childObjects", ()):
        yield from _of_feature(child)


def _class_of(properties: dict[str, Any], identifier: object) -> str:
    if given := properties.get("classification"):
        return ": ".join(_lineage(given))
    # Over its versions, QuPath has kept the type in three places.
    kind = properties.get("objectType") or properties.get("object_type") or identifier
    return "cells" if kind in _CELL_TYPES else str(properties.get("name") or UNNAMED)


def _lineage(given: Any) -> list[str]:
    """A derived class, such as `Tumor: Positive`, is a list of names or, from older versions, a chain of parents."""
    if isinstance(given, str):
        return [given]
    if "parentClass" in given:
        return [*_lineage(given["parentClass"]), given["name"]]
    return given.get("names") or [given["name"]]


def _shapes(geometry: dict[str, Any], name: str) -> Iterator[Shape]:
    kind = geometry["type"]
    if kind == "GeometryCollection":
        yield from (shape for part in geometry["geometries"] for shape in _shapes(part, name))
        return
    if not geometry["coordinates"]:
        return
    parts = geometry["coordinates"] if kind.startswith("Multi") else [geometry["coordinates"]]
    if kind.endswith("Polygon"):
        yield Area(name, [[coordinates(ring) for ring in rings] for rings in parts])
    elif kind.endswith("Point"):
        yield from (Point(name, place) for place in coordinates(parts))
    else:
        yield Undrawable(name, "a line")
