"""Labels that began as a model's masks, and that a person has edited or accepted."""

from collections.abc import Collection, Mapping
from importlib.resources.abc import Traversable
from typing import TYPE_CHECKING

import cv2
import numpy as np

from retseg.anatomy import foreground
from retseg.images.labels import read_label

if TYPE_CHECKING:
    from retseg.datasets.scheme import Scheme


class ResultMasks(dict[str, Traversable]):
    """One photo's masks in a results folder, by class. They lie as a viewer shows the photo."""

    def __init__(self, files: Mapping[str, Traversable], edited: Collection[str] = ()) -> None:
        super().__init__(files)
        self.edited = edited

    def planes(self, scheme: "Scheme", size: tuple[int, int]) -> np.ndarray:
        """(classes, H, W) booleans, as a person would have drawn them for that scheme."""
        masks = {}
        for name in foreground(scheme.names, scheme.task):
            label = read_label(self[name])
            label.require_size(size)
            mask = label.foreground(cells=bool(scheme.cells_of(name)))
            masks[name] = _middles(mask) if scheme.cells_of(name) == "dots" else mask
        if scheme.task != "exclusive":
            return np.stack(list(masks.values()))
        # Whoever widens one layer seldom erases the same strip from the next.
        free = np.ones(size[::-1], bool)
        for name in sorted(masks, key=lambda name: name not in self.edited):
            masks[name] = masks[name] & free
            free &= ~masks[name]
        return np.stack([free, *masks.values()])


def is_only_accepted(labels: object) -> bool:
    """Such labels are the model's own masks, faults and all. They may teach, but no model is scored against them."""
    return isinstance(labels, ResultMasks) and not labels.edited


def _middles(mask: np.ndarray) -> np.ndarray:
    columns, rows = cv2.connectedComponentsWithStats(mask.astype(np.uint8))[3][1:].round().astype(int).T
    dots = np.zeros_like(mask)
    dots[rows, columns] = True
    return dots
