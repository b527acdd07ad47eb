"""Whether each class of a section is a layer or a kind of cell, and how large its cells are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import cv2
import numpy as np

from retseg.anatomy import foreground
from retseg.datasets.dataset import Findings
from retseg.datasets.scheme import Scheme
from retseg.images import cells
from retseg.images.cells import CellLabels

FEWEST_CELLS = 8
ALL = "<all>"  # in the place of a class: all of them together


@dataclass(frozen=True)
class Parts:
    """What the connected parts of one mask are like."""

    count: int
    dotted: bool
    tree_like: bool  # The largest reaches far yet fills little, as a vessel does and no disc, lesion or cell.
    layer_like: bool  # Most of the mask lies in parts that cross half of the image.
    diameter_px: Mapping[CellLabels, float]  # if they are cells that are labelled so

    @classmethod
    def of(cls, mask: np.ndarray) -> "Parts":
        statistics, centres = (table[1:] for table in cv2.connectedComponentsWithStats(mask.astype(np.uint8))[2:])
        if not len(statistics):
            return cls(0, dotted=False, tree_like=False, layer_like=False, diameter_px={})
        areas, boxes = statistics[:, cv2.CC_STAT_AREA], statistics[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]]
        reach, largest = boxes.max(axis=1) / min(mask.shape), areas.argmax()
        return cls(
            count=len(areas),
            dotted=cells.are_dots(areas),
            tree_like=bool(reach[largest] > 0.25 and areas[largest] < 0.35 * boxes[largest].prod()),
            layer_like=bool(areas[reach > 0.5].sum() > areas.sum() / 2),
            diameter_px={"dots": cells.dot_diameter(centres), "outlines": cells.outline_diameter(areas)},
        )


class Marked(NamedTuple):
    """One photo's label."""

    split: str | None
    parts: Mapping[str, Parts]  # by class


def with_cells(scheme: Scheme, photos: Sequence[Marked], findings: Findings) -> Scheme:
    """The scheme with all that it left unsaid about cells judged from the labels."""
    if scheme.cells is False or (scheme.cells is None and (scheme.fundus or scheme.soft)):
        return scheme
    names = foreground(scheme.names, scheme.task)
    kinds = _kinds(scheme, names, photos)
    if not any(kinds.values()):
        return scheme.but(cells=False) if scheme.cells else scheme
    if len(set(kinds.values())) == 1 and (labels := kinds[names[0]]) and not isinstance(scheme.cell_px, dict):
        return scheme.but(cells=labels, cell_px=scheme.cell_px or _diameter(ALL, labels, photos, findings))
    sizes = {
        name: scheme.cell_px_of(name) or _diameter(name, labels, photos, findings)
        for name, labels in kinds.items()
        if labels
    }
    return scheme.but(cells=kinds, cell_px=sizes if all(sizes.values()) else None)


def _kinds(scheme: Scheme, names: Sequence[str], photos: Sequence[Marked]) -> dict[str, CellLabels | Literal[False]]:
    shown = {name: _showing(name if len(names) > 1 else ALL, photos) for name in names}
    if isinstance(scheme.cells, str):  # It says how cells are labelled, and not that a layer is one.
        layers = [name for name, parts in shown.items() if _mostly([one.layer_like for one in parts])]
        return {name: False if name in layers and len(layers) < len(names) else scheme.cells for name in names}
    all_dots = _mostly([one.dotted for one in _showing(ALL, photos)])  # Then so is a class that few labels show.
    return {name: "dots" if all_dots else _judged(parts) for name, parts in shown.items()} | (scheme.cells or {})


def _judged(shown: Sequence[Parts]) -> CellLabels | Literal[False]:
    """Dots, or many compact parts, are cells. A lone speck is no dot."""
    if _mostly([one.dotted for one in shown]) and max(one.count for one in shown) > 1:
        return "dots"
    counts = [0 if one.tree_like or one.layer_like else one.count for one in shown]
    return "outlines" if counts and np.median(counts) >= FEWEST_CELLS else False


def _showing(name: str, photos: Sequence[Marked]) -> list[Parts]:
    return [parts for photo in photos if (parts := photo.parts.get(name)) and parts.count]


def _mostly(answers: Sequence[bool]) -> bool:
    return sum(answers) > len(answers) / 2


def _diameter(name: str, labels: CellLabels, photos: Sequence[Marked], findings: Findings) -> float | None:
    """From the training photos, where the split is known."""
    for some in ([photo for photo in photos if photo.split in ("train", None)], photos):
        if sizes := [size for parts in _showing(name, some) if (size := parts.diameter_px[labels]) > 0]:
            return max(2, round(float(np.median(sizes)), 1))
    subject = "cells" if name == ALL else name
    findings.errors.append(f"the labels show too few {subject} to tell their size; give cell_px in classes.toml")
    return None
