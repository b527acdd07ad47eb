"""A photo with an EXIF orientation may have been labelled as a viewer shows it, or as it is stored."""

from collections.abc import Collection
from contextlib import suppress
from importlib.resources.abc import Traversable

import cv2
import numpy as np
from PIL import Image

from retseg._support.errors import RetsegError
from retseg.datasets.drawing import ERASED, IGNORED, UNNAMED, Drawing
from retseg.images.decode import orientation_of, turned
from retseg.images.labels import read_label
from retseg.images.reading import read_photo

_CLEARLY = 1.15


def label_turn(photo_file: Traversable, files: Collection[Traversable]) -> int:
    """The orientation that lines the labels up with the photo: by their size, or else by where their edges lie."""
    orientation = orientation_of(photo_file)
    if orientation not in range(2, 9) or not files:
        return 1
    photo, labels = read_photo(photo_file), [read_label(file).values for file in files]
    shape = photo.size[::-1]
    fitting = [turn for turn in (1, orientation) if all(turned(label, turn).shape == shape for label in labels)]
    return _best_turn(photo, {turn: [turned(label, turn) for label in labels] for turn in fitting})


def drawing_turn(photo_file: Traversable, drawing: Drawing) -> int:
    """Likewise for shapes, since some tools heed the tag and some do not."""
    orientation = orientation_of(photo_file)
    if orientation not in range(2, 9) or not drawing.shapes:
        return 1
    photo, fitting = read_photo(photo_file), {}
    names = [*{shape.name for shape in drawing.shapes} - {IGNORED, ERASED, UNNAMED}, UNNAMED]
    for turn in (1, orientation):
        with suppress(RetsegError):  # Its stated size, or a shape, does not fit.
            fitting[turn] = list(drawing.draw(names, photo.size, turn)[0])
    return _best_turn(photo, fitting)


def _best_turn(photo: Image.Image, fitting: dict[int, list[np.ndarray]]) -> int:
    """`fitting` has the labels after each turn that gives them the photo's size, with no turn first."""
    if len(fitting) < 2:
        return max(fitting, default=1)
    outlines = [np.any([_edges(label) for label in labels], axis=0) for labels in fitting.values()]
    if not all(outline.any() for outline in outlines):
        return 1
    grey = np.asarray(photo.convert("L"), np.float32)
    contrast = np.abs(cv2.GaussianBlur(grey, (0, 0), 1) - cv2.GaussianBlur(grey, (0, 0), max(photo.size) / 100))
    shown, stored = (np.sqrt(contrast[outline]).mean() for outline in outlines)
    if max(shown, stored) < _CLEARLY * min(shown, stored):
        raise RetsegError("may or may not share the photo's EXIF turn; save both upright, without the tag")
    return 1 if shown > stored else max(fitting)


def _edges(label: np.ndarray) -> np.ndarray:
    return cv2.morphologyEx(label.astype(np.float32), cv2.MORPH_GRADIENT, np.ones((3, 3))) > 0
