"""Whether what the models found could be an eye's. The limits are wide, so that no disease is flagged away."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import cv2
import numpy as np

from retseg.anatomy import ARTERIES, CUP, DISC, TREES, VEINS, VESSELS, ZONE_B_RADII
from retseg.images.field import Field
from retseg.inference.findings import Findings
from retseg.reasons import Code, Reason

_GRID_PX = 400  # across the field
_DISC_DIAMETERS = (0.055, 0.36)  # of the field: a small disc in a 60° photo, and a large one in a 20° photo
_MOST_OBLONG = 1.7
_UNEVEN, _RAGGED = 0.035, 0.07  # how far the outline strays from an ellipse, as a share of the radius
_LEAST_CROWDING = 0.7  # Around a disc, vessels lie 1.3 to 2 times as densely as in the whole field.
_ARTERY_SHARES = (0.22, 0.68)


def doubts_about_anatomy(found: Findings, own: Collection[str]) -> Iterator[Reason]:
    """The user answers for their `own` masks, but for a cup that lies outside its disc."""
    if DISC not in found.marks and ARTERIES not in found.marks:  # Vessels alone leave nothing to check.
        return
    field, size = found.field, found.field.box_size_at(_GRID_PX)
    names = [name for name in (*TREES, DISC, CUP) if name in found.marks]
    covers = {name: found.cover_in_field(name, _GRID_PX) / np.float32(255) for name in names}
    if {DISC, CUP} <= set(covers) and (covers[CUP] * (covers[DISC] == 0)).sum() > 0.1 * covers[CUP].sum():
        yield Reason(Code.ODD_CUP, (CUP,), "the cup lies partly outside the disc")
    if DISC in covers and DISC not in own and field.ellipse:
        inside = field.clear_surround(np.ones(size[::-1], bool))
        yield from _doubts_about_disc(covers[DISC], covers.get(VESSELS) if VESSELS not in own else None, inside)
    if field.hidden and DISC in covers and set(TREES) & set(covers) and _hides_zone_b(covers[DISC] > 0.5, field):
        yield Reason(Code.LETTERING_CUTS, (DISC,), "lettering hides a part of zone B")
    if {ARTERIES, VEINS} <= set(covers) and not set(TREES) & set(own) and covers[VEINS].any() | covers[ARTERIES].any():
        share = covers[ARTERIES].sum() / (covers[ARTERIES] + covers[VEINS]).sum()
        if not _ARTERY_SHARES[0] <= share <= _ARTERY_SHARES[1]:
            text = f"{share:.0%} of the vessels were taken for arteries, so the two kinds are likely confused"
            yield Reason(Code.ODD_KINDS, (ARTERIES, VEINS), text)


def _hides_zone_b(disc: np.ndarray, field: Field) -> bool:
    """One of the widest vessels may lie beneath, and a narrower one would take its place."""
    if not disc.any():
        return False
    shown, whole = (one.clear_surround(np.ones_like(disc)) for one in (field, replace(field, hidden=())))
    distances = np.hypot(*(np.argwhere(whole & ~shown) - np.argwhere(disc).mean(axis=0)).T)
    return bool((distances < ZONE_B_RADII[1] * np.sqrt(disc.sum() / np.pi)).any())


def _doubts_about_disc(cover: np.ndarray, vessels: np.ndarray | None, inside: np.ndarray) -> Iterator[Reason]:
    if not (disc := cover > 0.5).any():
        return
    unevenness = _unevenness(cover)
    # One that the rim cuts has another shape, and is not measured if much is lost.
    cut = (disc & ~cv2.erode(inside.view(np.uint8), np.ones((5, 5)), borderValue=0).view(bool)).any()
    if not cut and (fault := _disc_fault(disc, vessels, inside, unevenness)):
        yield Reason(Code.ODD_DISC, (DISC,), f"what was found as the optic disc {fault}")
    elif unevenness > _UNEVEN:  # Zones bear a slight error in the disc, but its ratio to the cup does not.
        yield Reason(Code.UNEVEN_DISC, (CUP,), "the disc's outline is too uneven to compare the cup with")


def _unevenness(cover: np.ndarray) -> float:
    """The outline's standard deviation from the ellipse with the same moments."""
    left, top, width, height = cv2.boundingRect((cover > 0).view(np.uint8))
    fine = (cv2.resize(np.pad(cover[top : top + height, left : left + width], 1), None, fx=4, fy=4) > 0.4).view("u1")
    outline = max(cv2.findContours(fine, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0], key=len)
    moments = cv2.moments(outline)
    area = max(1, moments["m00"])
    points = outline[:, 0] - np.array([moments["m10"], moments["m01"]]) / area
    ellipse = 4 * np.array([[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]]) / area
    return float(np.sqrt((points @ np.linalg.pinv(ellipse) * points).sum(axis=1)).std())


def _disc_fault(disc: np.ndarray, vessels: np.ndarray | None, inside: np.ndarray, unevenness: float) -> str:
    centre, sides, _ = cv2.minAreaRect(np.argwhere(disc).astype(np.float32))
    diameter = 2 * np.sqrt(disc.sum() / np.pi)
    if not _DISC_DIAMETERS[0] <= diameter / _GRID_PX <= _DISC_DIAMETERS[1]:
        return f"is {diameter / _GRID_PX:.0%} as wide as the field"
    if max(sides) > _MOST_OBLONG * min(sides):
        return "is far from round"
    around = inside & ~disc & (np.hypot(*(np.indices(disc.shape) - np.reshape(centre, (2, 1, 1)))) < diameter)
    if vessels is not None and vessels[around].mean() < _LEAST_CROWDING * vessels[inside].mean():
        return "has hardly any vessels leaving it"
    return "has a ragged outline" if unevenness > _RAGGED else ""
