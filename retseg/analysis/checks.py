"""Reasons to look at a fundus photo before trusting its masks, and the classes that are then not measured."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import cast

import cv2
import numpy as np

from retseg.analysis.places import side_of
from retseg.analysis.quality import Looks, looks_of
from retseg.anatomy import ARTERIES, DISC, FRAME, LANDMARKS, SIDE, VEINS, VESSELS, structure
from retseg.images.field import Box, Field
from retseg.images.frame import shrink_mask
from retseg.inference.findings import Findings
from retseg.inference.marks import Mark, Own

_SMALLEST_FIELD_PX = 200
_LEAST_CLARITY, _DOUBTFUL_CLARITY = 0.65, 0.85
_AMPLE_VESSELS = 0.08  # of the field. They clear a doubtful photo, whose camera may merely be unfamiliar.
_VESSEL_SHARE = (0.035, 0.3)  # of the field; observers mark about 0.06 to 0.18
_TREE_PX = 256  # across the field
_WIDEST_DISC = 0.25  # of an ordinary field
_LONGEST_CROSSING = 0.08  # likewise
_MOST_HIDDEN = 0.1  # of the field, for lettering
_LEAST_COLOUR = 0.01  # Grey has none, and the dullest clear photos have twice as much.
_LEAST_RED = 0.7  # of the brightest channel. Even in the darkest eyes, green hardly outshines it.


@dataclass(frozen=True)
class Doubt:
    flag: str  # Without one, the photo stays ok.
    withheld: Collection[str] = ()  # the classes that are not to be measured
    why: str = "the photo cannot be trusted"
    note: str = ""  # for the row's reason, without a flag


class Suspicion(Doubt):
    """A doubt that a person can settle by looking at the masks. Once they accept the photo, it withholds nothing."""


def doubts_about_lettering(found: Findings, own: Collection[str], *, fundus: bool) -> Iterator[Doubt]:
    field = found.field
    if field.private and field.hidden:
        yield Doubt("", note="the file says that text is burnt into it, so its pictures show only masks")
    elif field.private:
        yield Doubt("the file says that text is burnt into it, but none was found, so its pictures show only masks")
    if not field.hidden or not (share := 1 - field.area / max(1, replace(field, hidden=()).area)):
        return
    said = f"lettering was found, and {max(share, 0.001):.1%} of the field is hidden with it"
    yield Doubt(said) if share > _MOST_HIDDEN else Doubt("", note=said)
    # Vessels and lesions are measured in what remains, but a shape that is cut has another size.
    shapes = [name for name in found.marks if name not in own and (not fundus or structure(name).kind == "outline")]
    if cut := [name for name in shapes if _borders(found.working[name], found.photo.working_field.hidden)]:
        yield Doubt(f"hidden lettering cuts into the {cut[0]} mask", shapes, "lettering hides a part")


def _borders(mask: np.ndarray, boxes: Collection[Box]) -> bool:
    reach = 2 + max(mask.shape) // 200
    grown = (np.add(box, (-reach, -reach, reach, reach)).clip(0) for box in boxes)
    return any(mask[top:bottom, left:right].any() for left, top, right, bottom in grown)


def _doubts_about_side(found: Findings) -> Iterator[Doubt]:
    """The photo may be mislabelled, mirrored or upside down, and no look at its masks tells which."""
    stated = found.photo.stated_side
    if stated and (seen := side_of(found)) not in (None, stated):
        flag = f"its file says the {stated} eye, but it looks like a {seen} one; it may be mirrored or upside down"
        yield Doubt(flag, [SIDE], "file and picture disagree on the side")


def doubts_about(
    found: Findings, own: Collection[str] = (), *, wide_angle: float | None = None, accepted: bool = False
) -> Iterator[Doubt]:
    """The user answers for their `own` masks, so that a poor photo does not keep those from being measured.

    Once a reviewer has `accepted` the photo, it is not called poor, and the checks that this would hide are made.
    `wide_angle` is that of a wide field, in degrees.
    """
    masks, field = found.working, found.field
    looks = looks_of(found.photo.picture, field)
    theirs = [name for name in masks if name not in own]
    both_kinds = {ARTERIES, VEINS} <= set(masks)
    vessels = masks[VESSELS] if VESSELS in masks else masks[ARTERIES] | masks[VEINS] if both_kinds else None
    disc_px = found.area(DISC) if DISC in masks else 0
    fault = other_kind = _other_kind(found, wide_angle)
    if other_kind:
        two = field.shared or found.values.get("kind") == "two"
        yield Doubt(fault, [*(masks if two else theirs), FRAME, LANDMARKS])
    elif not accepted and (fault := next(_faults(found, looks, vessels), "")):
        yield Suspicion(fault, [*theirs, LANDMARKS])
    elif not field.ellipse:
        # Only a disc of the ordinary size shows that the networks saw the photo at their own scale.
        to_scale = 0 < disc_px < math.pi * (_WIDEST_DISC * field.diameter / 2) ** 2
        unsure = [name for name in theirs if not to_scale and structure(name).kind != "outline"]
        yield Doubt("it shows no rim, so it may be a close crop or no fundus photo", unsure, "its scale is unknown")
    if not fault:
        yield from _doubts_about_colour(found, looks, [name for name in theirs if structure(name).needs_colour])
    if not other_kind:
        yield from _doubts_about_side(found)
    if DISC in masks and not disc_px:
        yield Doubt("no optic disc was found")
    for name in theirs:
        if field.diameter < (least := structure(name).least_field_px):
            yield Doubt("", [name], f"the field is under {least} px across, too small to show them")
    if both_kinds and {ARTERIES, VEINS} & set(own) and _longest_doubled(found) > _LONGEST_CROSSING:
        flag = "your arteries and veins overlap along a vessel; erase it from one of the two masks"
        yield Doubt(flag, [ARTERIES, VEINS], "a vessel is marked as both artery and vein")


def _doubts_about_colour(found: Findings, looks: Looks, needy: list[str]) -> Iterator[Doubt]:
    """`needy` are the classes that cannot be told in a grey photo."""
    why = "they need a colour photo"
    if needy and looks.red < _LEAST_RED:
        flag = f"it lacks red, which {needy[0]} and the like need; it may be red-free, or have red and blue swapped"
        yield Doubt(flag, needy, why)
    elif needy and looks.colour < _LEAST_COLOUR:
        yield Doubt(f"it is grey or all of one tint, but {needy[0]} and the like need colour", needy, why)
    elif found.photo.two_colour:
        need_blue = [name for name in needy if structure(name).kind != "tree"]  # Arteries and veins come out alike.
        yield Doubt("", need_blue, "they need blue", note="it has no blue, so its green stood in for that")


def _longest_doubled(found: Findings) -> float:
    """How far the user's longest stretch of both artery and vein reaches, in diameters of the field.

    The model too marks both kinds along stretches where they run together, and that is not the user's doing.
    """
    arteries, veins = found.marks[ARTERIES], found.marks[VEINS]
    doubled = arteries.working & veins.working & ~(_as_found(arteries) & _as_found(veins))
    parts = cv2.findContours(doubled.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return max((2 * cv2.minEnclosingCircle(part)[1] for part in parts), default=0) / found.photo.working_field.diameter


def _as_found(mark: Mark) -> np.ndarray:
    """The model's mask, reduced as it would be if the user had saved it unchanged."""
    if isinstance(mark, Own) and mark.overruled:
        return shrink_mask(mark.overruled.enlarged(), mark.working.shape[::-1]) > 127
    return mark.working


def _other_kind(found: Findings, wide_angle: float | None) -> str:
    kind = found.values.get("kind", "fundus")
    if kind == "two" or (found.field.shared and kind != "other"):
        return "it seems to hold two photos, such as both eyes or a stereo pair; save each on its own"
    if kind == "angiogram":
        return "not a colour fundus photo: its lines are bright, as in an angiogram"
    if kind != "fundus":
        return "not a fundus photo, or too poor a one to tell"
    if wide_angle and cast(float, found.values["clarity"]) >= _LEAST_CLARITY:  # In haze, the fovea is a guess.
        return f"not an ordinary fundus photo: by its disc and fovea, it is a wide field of about {wide_angle:.0f}°"
    return ""


def _faults(found: Findings, looks: Looks, vessels: np.ndarray | None) -> Iterator[str]:
    """The likeliest cause first."""
    field, clarity = found.field, cast(float, found.values.get("clarity", 1.0))
    if field.diameter < _SMALLEST_FIELD_PX:
        yield f"too small: the field of view is only {field.diameter:.0f} px across"
    if field.ellipse and looks.lit * field.area < 0.45 * math.pi * field.ellipse[2] * field.ellipse[3]:
        yield "mostly hidden"
    share = math.inf if vessels is None else np.count_nonzero(vessels) / max(1, found.photo.working_field.area)
    if clarity < (_DOUBTFUL_CLARITY if share < _AMPLE_VESSELS else _LEAST_CLARITY):
        yield f"a poor photo: it seems {found.values['fault']}"
    if vessels is not None:
        reach, connected = _tree(vessels, found.photo.working_field)
        if not _VESSEL_SHARE[0] <= share <= _VESSEL_SHARE[1]:
            yield f"a poor photo, or not a fundus: vessels cover {share:.1%} of the field"
        if connected < 0.6:
            yield "a poor photo, or not a fundus: its vessels form no tree"
        if reach < 0.5:
            yield f"mostly hidden: vessels show in only {reach:.0%} of the field"


def _tree(vessels: np.ndarray, field: Field) -> tuple[float, float]:
    """The share of the field that lies near a vessel, and the share of the vessels that is in large pieces."""
    marked = shrink_mask(vessels[field.window], field.box_size_at(_TREE_PX)) > 40
    inside = field.clear_surround(np.ones_like(marked))
    near = cv2.distanceTransform((~marked).astype(np.uint8), cv2.DIST_L2, 3) < _TREE_PX / 16
    _, _, widths, heights, areas = cv2.connectedComponentsWithStats(marked.astype(np.uint8))[2][1:].T
    large = areas[np.maximum(widths, heights) > _TREE_PX / 4]
    return float((near & inside).sum() / max(1, inside.sum())), float(large.sum() / max(1, areas.sum()))
