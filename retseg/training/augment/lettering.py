"""Burn a made-up name into a patch, as cameras and archives do."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from string import ascii_lowercase

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from retseg.datasets import artefacts
from retseg.inference.steps.hide_lettering import LETTERING
from retseg.training.augment.base import Look
from retseg.training.augment.patch import Patch

INKS = {
    "white": (255, 255, 255),
    "yellow": (255, 255, 0),
    "cyan": (0, 255, 255),
    "green": (0, 255, 0),
    "red": (255, 0, 0),
    "black": (0, 0, 0),
    "grey": (160, 160, 160),
}
FONTS = ("", "DejaVuSans", "DejaVuSans-Bold", "DejaVuSansMono", "DejaVuSerif", "STIXGeneral", "DejaVuSans-Oblique")
_SLANTED = 0.35  # of the lines


class Lettering(Look):
    """The line is a label of the class `lettering`, if the model has it."""

    inherited = True

    def __call__(self, patch: Patch, rng: np.random.Generator) -> None:
        picture, band = with_line(artefacts.to_image(patch.photo), rng)
        patch.photo = artefacts.from_image(picture)
        if LETTERING in patch.classes:
            shown = band if patch.lit is None else band & (patch.lit[..., 0] > 0)
            patch.masks[shown, patch.classes.index(LETTERING)] = 1


def with_line(
    picture: Image.Image, rng: np.random.Generator, fonts: Sequence[str] = FONTS
) -> tuple[Image.Image, np.ndarray]:
    """One line, which may be short or slanted, and (H, W) booleans for the band that it lies in."""
    text = made_up_name(rng)[: rng.integers(2, 24)]
    letters = font(str(rng.choice(fonts)), 2 * int(rng.integers(6, 22)) * max(1, max(picture.size) // 256))
    sheet = Image.new("RGB", (2 * picture.width, 2 * picture.height))  # twice as fine, for smooth edges
    draw = ImageDraw.Draw(sheet)
    place = (rng.uniform(0.15, 0.85, 2) * sheet.size).tolist()
    draw.rectangle(np.add(draw.textbbox(place, text, letters, "mm"), (-6, -6, 6, 6)).tolist(), (0, 255, 0))
    draw.text(place, text, (255, 255, 0), letters, "mm")
    if rng.random() < _SLANTED:
        sheet = sheet.rotate(rng.uniform(-90, 90), Image.Resampling.BILINEAR, center=tuple(place))
    cover, band, _ = sheet.reduce(2).split()
    picture = picture.copy()
    picture.paste(INKS[rng.choice(list(INKS))], mask=cover)
    return picture, np.asarray(band) > 127


@cache
def font(name: str, px: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """One of Matplotlib's, or with no name Pillow's own."""
    import matplotlib  # slow to import, and only training has it

    folder = Path(matplotlib.get_data_path(), "fonts/ttf")
    return ImageFont.truetype(folder / f"{name}.ttf", px) if name else ImageFont.load_default(px)


def made_up_name(rng: np.random.Generator) -> str:
    last, first = ("".join(rng.choice([*ascii_lowercase, *"aeiou" * 2], rng.integers(3, 9))).title() for _ in range(2))
    date = f"{rng.integers(1900, 2020)}-{rng.integers(1, 13):02}-{rng.integers(1, 29):02}"
    forms = (f"{last.upper()}, {first} {date}", f"{first} {last}", f"{last} {first}".upper(), f"ID {date} OD", last * 2)
    return forms[rng.integers(len(forms))]
