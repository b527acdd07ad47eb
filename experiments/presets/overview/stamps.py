"""Level lines of made-up names, to fit and score the search for lettering."""

import io

import numpy as np
from PIL import Image, ImageDraw

from retseg.training.augment.lettering import FONTS, INKS, font, made_up_name

OTHER_FONTS = ("cmss10", "cmtt10", "cmb10", "STIXGeneralItalic", "DejaVuSansMono-Bold")  # only to score on


def stamp(
    picture: Image.Image,
    rng: np.random.Generator,
    ink: str,
    px: int,
    fonts: tuple[str, ...] = FONTS,
) -> tuple[Image.Image, np.ndarray]:
    """The picture with one to three lines `px` high somewhere in it, and (H, W) booleans for their ink."""
    text = "\n".join(made_up_name(rng) for _ in range(rng.choice([1, 1, 1, 2, 3])))
    letters, cover = font(fonts[rng.integers(len(fonts))], px), Image.new("L", picture.size)
    draw = ImageDraw.Draw(cover)
    draw.fontmode = "1" if rng.random() < 0.2 else "L"
    room = np.subtract(picture.size, draw.textbbox((0, 0), text, letters, spacing=px // 4)[2:]).clip(1)
    corner = tuple(rng.integers(room).tolist())
    draw.text(corner, text, 255, letters, spacing=px // 4)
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


def compressed(picture: Image.Image, quality: int) -> Image.Image:
    picture.save(buffer := io.BytesIO(), "JPEG", quality=quality)
    return Image.open(buffer).convert("RGB")
