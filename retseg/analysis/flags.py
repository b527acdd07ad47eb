"""Reasons to look at a fundus photo before trusting its masks, and the classes that are then not measured."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import cv2
import numpy as np

from retseg.analysis.quality import Looks, looks_of
from retseg.images.field import Field
from retseg.images.frame import shrink_mask
from retseg.inference.segmenter import Result

_SMALLEST_FIELD_PX = 200
_SHARP_FIELD_PX = 800  # Below this a microaneurysm is a pixel or two, and a photo is enlarged to find vessels.
_VESSEL_SHARE = (0.035, 0.3)  # of the field; observers mark about 0.06 to 0.18
_NEED_COLOUR = ("arteries", "veins", "cup", "microaneurysms", "haemorrhages", "hard_exudates", "soft_exudates")
_TREE_PX = 256  # across the field


@dataclass
class Doubts:
    flags: list[str] = field(default_factory=list)
    withheld: dict[str, str] = field(default_factory=dict)  # a reason for each class that is not to be measured

    def withhold(self, names: Iterable[str], reason: str) -> None:
        self.withheld = dict.fromkeys(names, reason) | self.withheld


def doubts_about(result: Result) -> Doubts:
    doubts, masks, looks = Doubts(), result.masks, looks_of(result.preview, result.field)
    trees = [masks[name] for name in ("vessels", "arteries", "veins") if name in masks]
    vessels = trees[0] if "vessels" in masks else np.logical_or(*trees) if len(trees) == 2 else None
    if fault := next(_faults(looks, result.field, vessels), ""):
        doubts.flags.append(fault)
        doubts.withhold(masks, "the photo cannot be trusted")
    elif not result.field.ellipse and (vessels is None or result.field.diameter < _SHARP_FIELD_PX):
        doubts.flags.append("it shows no rim, so it may be a close crop or no fundus photo")
    if looks.redness < 0.08 and not fault and (colourless := [name for name in _NEED_COLOUR if name in masks]):
        doubts.flags.append(f"it lacks the colours of a fundus camera, which {colourless[0]} and the like need")
        doubts.withhold(colourless, "they need a colour photo")
    if "disc" in masks and not masks["disc"].any():
        doubts.flags.append("no optic disc was found")
    if result.field.diameter < _SHARP_FIELD_PX:
        doubts.withhold(["microaneurysms"], f"the field is under {_SHARP_FIELD_PX} px across, too small to show them")
    return doubts


def _faults(looks: Looks, field: Field, vessels: np.ndarray | None) -> Iterator[str]:
    """The likeliest cause first."""
    if field.diameter < _SMALLEST_FIELD_PX:
        yield f"too small: the field of view is only {field.diameter:.0f} px across"
    if looks.brightness < 40:
        yield "too dark"
    if looks.glare > 0.3 or (looks.brightness > 215 and looks.colour < 0.3 and looks.detail < 3.5):
        yield "washed out"
    if looks.sharpness < 0.42 or looks.detail < 2.5:
        yield "blurred, or without detail"
    if field.ellipse and looks.lit * field.area < 0.45 * math.pi * field.ellipse[2] * field.ellipse[3]:
        yield "mostly hidden"
    if looks.polarity > 1.5 and looks.redness < 0.08:
        yield "not a colour fundus photo: its lines are bright, as in an angiogram"
    if looks.colour > 0.5 and looks.redness < 0.12:
        yield "not an ordinary fundus photo: it has the red and green of an ultra-widefield laser scan"
    if vessels is not None:
        share = np.count_nonzero(vessels) / max(1, field.area)
        reach, connected = _tree(vessels, field)
        if not _VESSEL_SHARE[0] <= share <= _VESSEL_SHARE[1]:
            yield f"a poor photo, or not a fundus: vessels cover {share:.1%} of the field"
        if connected < 0.6:
            yield "a poor photo, or not a fundus: its vessels form no tree"
        if reach < 0.65:
            yield f"mostly hidden: vessels show in only {reach:.0%} of the field"


def _tree(vessels: np.ndarray, field: Field) -> tuple[float, float]:
    """The share of the field that lies near a vessel, and the share of the vessels that is in large pieces."""
    marked = shrink_mask(vessels[field.window] * np.uint8(255), field.box_size_at(_TREE_PX)) > 40
    inside = field.clear_surround(np.ones_like(marked))
    near = cv2.distanceTransform((~marked).astype(np.uint8), cv2.DIST_L2, 3) < _TREE_PX / 16
    _, _, widths, heights, areas = cv2.connectedComponentsWithStats(marked.astype(np.uint8))[2][1:].T
    large = areas[np.maximum(widths, heights) > _TREE_PX / 4]
    return float((near & inside).sum() / max(1, inside.sum())), float(large.sum() / max(1, areas.sum()))
