"""Reasons to look at a fundus photo before trusting its masks, and the classes that are then not measured."""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import cast

import cv2
import numpy as np

from retseg.analysis.places import side_of
from retseg.analysis.quality import Looks
from retseg.anatomy import ARTERIES, DISC, FRAME, LANDMARKS, SIDE, VEINS, VESSELS, structure
from retseg.images.field import Box
from retseg.images.frame import shrink_mask
from retseg.inference.findings import Findings
from retseg.inference.marks import Mark, Own
from retseg.reasons import Code, Reason

_SMALLEST_FIELD_PX = 200
_LEAST_SIGHT = 0.7
_VESSEL_SHARE = (0.035, 0.3)  # of the field; observers mark about 0.06 to 0.18
_WIDEST_DISC = 0.25  # of an ordinary field
_LONGEST_CROSSING = 0.08  # likewise
_MOST_HIDDEN = 0.1  # of the field, for lettering
_LEAST_COLOUR = 0.01  # Grey has none, and the dullest clear photos have twice as much.
_LEAST_RED = 0.7  # of the brightest channel. Even in the darkest eyes, green hardly outshines it.


def doubts_about_lettering(found: Findings, own: Collection[str], *, fundus: bool) -> Iterator[Reason]:
    field = found.field
    if field.private and field.hidden:
        yield Reason(Code.REMARK, (), "the file says that text is burnt into it, so its pictures show only masks")
    elif field.private:
        text = "the file says that text is burnt into it, but none was found, so its pictures show only masks"
        yield Reason(Code.LETTERING_MISSED, (), text)
    if not field.hidden or not (share := 1 - field.area / max(1, replace(field, hidden=()).area)):
        return
    text = f"lettering was found, and {max(share, 0.001):.1%} of the field is hidden with it"
    yield Reason(Code.LETTERING if share > _MOST_HIDDEN else Code.REMARK, (), text)
    # Vessels and lesions are measured in what remains, but a shape that is cut has another size.
    shapes = [name for name in found.marks if name not in own and (not fundus or structure(name).kind == "outline")]
    if cut := [name for name in shapes if _borders(found.working[name], found.photo.working_field.hidden)]:
        yield Reason(Code.LETTERING_CUTS, tuple(shapes), f"hidden lettering cuts into the {cut[0]} mask")


def _borders(mask: np.ndarray, boxes: Collection[Box]) -> bool:
    reach = 2 + max(mask.shape) // 200
    grown = (np.add(box, (-reach, -reach, reach, reach)).clip(0) for box in boxes)
    return any(mask[top:bottom, left:right].any() for left, top, right, bottom in grown)


def doubts_about(found: Findings, own: Collection[str] = (), *, wide_angle: float | None = None) -> Iterator[Reason]:
    """The gravest first. The user answers for their `own` masks, so those are measured even in a poor photo.

    `wide_angle` is that of a wide field, in degrees.
    """
    theirs = tuple(name for name in found.marks if name not in own)
    if other_kind := _other_kind(found, wide_angle):
        code, text = other_kind
        yield Reason(code, (*(found.marks if code is Code.TWO_PHOTOS else theirs), FRAME, LANDMARKS), text)
    else:
        if fault := next(_faults(found), None):
            code, text = fault
            yield Reason(code, (*theirs, LANDMARKS), text)
        yield from _doubts_about_scale(found, theirs)
        yield from _doubts_about_colour(found, tuple(name for name in theirs if structure(name).needs_colour))
        yield from _doubts_about_side(found)
    if DISC in found.marks and not found.area(DISC):
        yield Reason(Code.NO_DISC, (), "no optic disc was found")
    for name in theirs:
        if found.field.diameter < (least := structure(name).least_field_px):
            yield Reason(Code.SMALL_FIELD, (name,), f"the field is under {least} px across, too small to show them")
    kinds = {ARTERIES, VEINS}
    if kinds <= set(found.marks) and kinds & set(own) and _longest_doubled(found) > _LONGEST_CROSSING:
        text = "your arteries and veins overlap along a vessel; erase it from one of the two masks"
        yield Reason(Code.KINDS_OVERLAP, (ARTERIES, VEINS), text)


def _doubts_about_scale(found: Findings, theirs: Collection[str]) -> Iterator[Reason]:
    """With no rim, only a disc of the ordinary size shows that the networks saw the photo at their own scale."""
    if found.field.ellipse:
        return
    to_scale = DISC in found.marks and 0 < found.area(DISC) < math.pi * (_WIDEST_DISC * found.field.diameter / 2) ** 2
    unsure = tuple(name for name in theirs if not to_scale and structure(name).kind != "outline")
    yield Reason(Code.NO_RIM, unsure, "it shows no rim, so it may be a close crop or no fundus photo")


def _doubts_about_colour(found: Findings, needy: tuple[str, ...]) -> Iterator[Reason]:
    """`needy` are the classes that cannot be told in a grey photo."""
    looks = Looks(found.photo)
    if needy and looks.red < _LEAST_RED:
        text = f"it lacks red, which {needy[0]} and the like need; it may be red-free, or have red and blue swapped"
        yield Reason(Code.NO_RED, needy, text)
    elif needy and looks.colour < _LEAST_COLOUR:
        yield Reason(Code.NO_COLOUR, needy, f"it is grey or all of one tint, but {needy[0]} and the like need colour")
    elif found.photo.two_colour:
        # Arteries and veins come out alike.
        need_blue = tuple(name for name in needy if structure(name).kind != "tree")
        yield Reason(Code.NO_BLUE, need_blue, "it has no blue, so its green stood in for that")


def _doubts_about_side(found: Findings) -> Iterator[Reason]:
    """The photo may be mislabelled, mirrored or upside down, and no look at its masks tells which."""
    stated = found.photo.stated_side
    if stated and (seen := side_of(found)) not in (None, stated):
        text = f"its file says the {stated} eye, but it looks like a {seen} one; it may be mirrored or upside down"
        yield Reason(Code.WRONG_SIDE, (SIDE,), text)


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


def _other_kind(found: Findings, wide_angle: float | None) -> tuple[Code, str] | None:
    kind = found.values.get("kind", "fundus")
    if kind == "two":
        return Code.TWO_PHOTOS, "it seems to hold two photos, such as both eyes or a stereo pair; save each on its own"
    if kind == "angiogram":
        return Code.ANGIOGRAM, "not a colour fundus photo: its lines are bright, as in an angiogram"
    if kind != "fundus":
        return Code.NOT_FUNDUS, "not a fundus photo, or too poor a one to tell"
    if wide_angle and cast(float, found.values["clarity"]) >= _LEAST_SIGHT:  # In haze, the fovea is a guess.
        text = f"not an ordinary fundus photo: by its disc and fovea, it is a wide field of about {wide_angle:.0f}°"
        return Code.WIDE_FIELD, text
    return None


def _faults(found: Findings) -> Iterator[tuple[Code, str]]:
    """The likeliest cause first."""
    if found.field.diameter < _SMALLEST_FIELD_PX:
        yield Code.TOO_SMALL, f"too small: the field of view is only {found.field.diameter:.0f} px across"
    # Visibility alone would refuse myopic eyes, whose vessels are few in a clear photo too.
    if math.prod(cast(float, found.values.get(name, 1.0)) for name in ("visibility", "clarity")) < _LEAST_SIGHT:
        if (fault := found.values["fault"]) == "mostly hidden":
            yield Code.HIDDEN, "mostly hidden"
        else:
            yield Code.POOR, f"a poor photo: it seems {fault}"
    if (vessels := _vessels(found.working)) is not None:  # The photo may be good, and the model fail on it.
        share = np.count_nonzero(vessels) / max(1, found.photo.working_field.area)
        if not _VESSEL_SHARE[0] <= share <= _VESSEL_SHARE[1]:
            yield Code.ODD_VESSELS, f"the vessels are unlikely: they cover {share:.1%} of the field"


def _vessels(masks: Mapping[str, np.ndarray]) -> np.ndarray | None:
    if VESSELS in masks:
        return masks[VESSELS]
    return masks[ARTERIES] | masks[VEINS] if {ARTERIES, VEINS} <= set(masks) else None
