"""Masks drawn over their photo."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import cycle

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from retseg.anatomy import ARTERIES, VEINS, VESSELS, structure
from retseg.images.field import Field
from retseg.images.frame import shrink_mask

_LONGEST_SIDE_PX = 1400
_OPACITY = 0.75
# The first eight stay apart for colour-blind readers. Red comes late, as a fundus is red.
_COLOURS = (
    *("#00e5ff", "#f0e442", "#0050c8", "#ffffff", "#009e73", "#cc79a7", "#e69f00", "#000000"),
    *("#7f3fbf", "#a6d854", "#d55e00", "#999999"),
)


def colours_for(names: Collection[str]) -> dict[str, str]:
    """Known classes keep their colours, whichever are shown together."""
    own = {name: colour for name in names if (colour := structure(name).colour)}
    spare = cycle([colour for colour in _COLOURS if colour not in own.values()])
    return {name: own.get(name) or next(spare) for name in names}


def drawn(name: str, mask: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Bytes at `size`: how much of each pixel the mask's colour covers."""
    cover = shrink_mask(mask, size)
    # Filled, the disc would hide the vessels on it.
    return cv2.morphologyEx(cover, cv2.MORPH_GRADIENT, np.ones((3, 3))) if structure(name).kind == "outline" else cover


def preview(photo: Image.Image, field: Field | None = None) -> Image.Image:
    """At most 1,400 px long, and black outside the `field`, since cameras write the patient's name there."""
    picture = photo.reduce(-(-max(photo.size) // _LONGEST_SIDE_PX))
    if field is None:
        return picture
    if field.private:
        return Image.new("RGB", picture.size)
    return Image.fromarray(cv2.copyTo(np.asarray(picture), _inside(field, picture.size).view(np.uint8)))


def _inside(field: Field, size: tuple[int, int]) -> np.ndarray:
    small = field.scaled(max(size) / max(field.size), size)
    return small.mask() if min(small.box_size) > 0 else np.zeros(size[::-1], bool)


def overlay(photo: Image.Image, masks: Mapping[str, np.ndarray], field: Field | None = None) -> Image.Image:
    """The photo's `preview`, with each mask in its own colour and a legend.

    The masks may be larger than a photo that was decoded at reduced size.
    """
    picture, covered = preview(photo, field), {ARTERIES, VEINS} <= set(masks)
    colours = colours_for([name for name in masks if name != VESSELS or not covered])
    for name, colour in colours.items():
        cover = cv2.convertScaleAbs(drawn(name, masks[name], picture.size), alpha=_OPACITY)
        if field and field.hidden:  # A mask from elsewhere may trace the lettering.
            cover *= _inside(replace(Field.whole(field.size), hidden=field.hidden), picture.size)
        left, top, width, height = cv2.boundingRect(cover)
        if width:
            picture.paste(colour, (left, top), Image.fromarray(cover[top : top + height, left : left + width]))
    draw = ImageDraw.Draw(picture)
    line = max(12, max(picture.size) // 50)
    font = ImageFont.load_default(line - 2)
    for row, (name, colour) in enumerate(colours.items()):
        top = 4 + row * line
        draw.rectangle((4, top + 2, line, top + line - 2), colour, "grey")
        draw.text((line + 6, top), name, "white", font, stroke_width=1, stroke_fill="black")
    return picture
