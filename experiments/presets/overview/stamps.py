"""Made-up names, burnt into a picture as cameras and archives do it."""

import io
from functools import cache
from pathlib import Path
from string import ascii_lowercase

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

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
OTHER_FONTS = ("cmss10", "cmtt10", "cmb10", "STIXGeneralItalic", "DejaVuSansMono-Bold")  # only to score on


@cache
def _font(name: str, px: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    folder = Path(matplotlib.get_data_path(), "fonts/ttf")
    return ImageFont.truetype(folder / f"{name}.ttf", px) if name else ImageFont.load_default(px)


def _words(rng: np.random.Generator) -> str:
    last, first = ("".join(rng.choice([*ascii_lowercase, *"aeiou" * 2], rng.integers(3, 9))).title() for _ in "12")
    date = f"{rng.integers(1900, 2020)}-{rng.integers(1, 13):02}-{rng.integers(1, 29):02}"
    forms = (f"{last.upper()}, {first} {date}", f"{first} {last}", f"{last} {first}".upper(), f"ID {date} OD", last * 2)
    return forms[rng.integers(len(forms))]


def stamp(
    picture: Image.Image,
    rng: np.random.Generator,
    ink: str,
    px: int,
    fonts: tuple[str, ...] = FONTS,
) -> tuple[Image.Image, np.ndarray]:
    """The picture with one to three lines `px` high somewhere in it, and (H, W) booleans for their ink."""
    text = "\n".join(_words(rng) for _ in range(rng.choice([1, 1, 1, 2, 3])))
    font, cover = _font(fonts[rng.integers(len(fonts))], px), Image.new("L", picture.size)
    draw = ImageDraw.Draw(cover)
    draw.fontmode = "1" if rng.random() < 0.2 else "L"
    room = np.subtract(picture.size, draw.textbbox((0, 0), text, font, spacing=px // 4)[2:]).clip(1)
    corner = tuple(rng.integers(room).tolist())
    draw.text(corner, text, 255, font, spacing=px // 4)
    picture = picture.copy()
    if rng.random() < 0.15 and (box := cover.getbbox()):
        label = np.add(box, np.array([-1, -1, 1, 1]) * rng.integers(1, px // 2 + 2)).tolist()
        ImageDraw.Draw(picture).rectangle(label, "white" if ink in ("black", "red") else "black")
    plain, mode = picture.copy(), "L" if rng.random() < 0.15 else "RGB"
    picture.paste(INKS[ink], mask=cover)
    picture, plain, inked = (
        picture.convert(mode).convert("RGB"),
        plain.convert(mode).convert("RGB"),
        np.array(cover) > 127,
    )
    # Ink like its background shows nothing.
    inked[inked] = np.abs(np.asarray(picture)[inked].astype(int) - np.asarray(plain)[inked]).max(axis=1) > 15
    return compressed(picture, int(rng.integers(60, 96))) if rng.random() < 0.7 else picture, inked


def slanted_stamp(
    picture: Image.Image, rng: np.random.Generator, ink: str, fonts: tuple[str, ...] = FONTS
) -> tuple[Image.Image, np.ndarray]:
    """One line, which may be short or slanted, and (H, W) booleans for the band that it lies in."""
    text, name = _words(rng)[: rng.integers(2, 24)], fonts[rng.integers(len(fonts))]
    font = _font(name, 2 * rng.integers(6, 22) * max(1, max(picture.size) // 256))
    sheet = Image.new("RGB", (2 * picture.width, 2 * picture.height))
    draw, place = ImageDraw.Draw(sheet), (rng.uniform(0.15, 0.85, 2) * sheet.size).tolist()
    draw.rectangle(np.add(draw.textbbox(place, text, font, "mm"), (-6, -6, 6, 6)).tolist(), (0, 255, 0))
    draw.text(place, text, (255, 255, 0), font, "mm")
    angle = rng.uniform(-90, 90) * (rng.random() < 0.35)
    cover, band, _ = sheet.rotate(angle, Image.Resampling.BILINEAR, center=tuple(place)).reduce(2).split()
    picture = picture.copy()
    picture.paste(INKS[ink], mask=cover)
    return picture, np.asarray(band) > 127


def compressed(picture: Image.Image, quality: int) -> Image.Image:
    picture.save(buffer := io.BytesIO(), "JPEG", quality=quality)
    return Image.open(buffer).convert("RGB")
