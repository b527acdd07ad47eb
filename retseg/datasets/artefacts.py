"""What poor optics, poor light and disease do to a photo: (h, w, 3) float32 in 0–1, with lengths in pixels."""

import io
import string

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

LUMINANCE, GREEN = (0.3, 0.59, 0.11), (0.0, 1.0, 0.0)
# Factors on red, green and blue.
_BLOOD, _EXUDATE, _CHOROID = np.log(np.array([[0.85, 0.58, 0.65], [1.2, 1.55, 1.25], [1.2, 1.25, 1.1]], np.float32))
_LETTERS = list(string.ascii_letters + string.digits * 3 + " /:-" * 3)


def to_image(pixels: np.ndarray) -> Image.Image:
    return Image.fromarray(np.rint(pixels.clip(0, 1) * 255).astype(np.uint8))


def from_image(image: Image.Image) -> np.ndarray:
    return np.asarray(image) * np.float32(1 / 255)


def blur(pixels: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(pixels, (0, 0), sigma)


def add_noise(pixels: np.ndarray, deviation: float, rng: np.random.Generator) -> np.ndarray:
    return pixels + rng.standard_normal(pixels.shape, np.float32) * np.float32(deviation)


def compress(pixels: np.ndarray, quality: int) -> np.ndarray:
    to_image(pixels).save(file := io.BytesIO(), "JPEG", quality=quality)
    return from_image(Image.open(file))


def make_grey(pixels: np.ndarray, weights: tuple[float, float, float]) -> np.ndarray:
    return (pixels @ np.array(weights, np.float32))[..., None].repeat(3, axis=2)


def shade(pixels: np.ndarray, centre: np.ndarray, width: float, depth: float) -> np.ndarray:
    return pixels * (1 - np.float32(depth) * bell(pixels.shape, centre, width))


def add_glare(pixels: np.ndarray, centre: np.ndarray, width: float, strength: float) -> np.ndarray:
    return pixels + (1 - pixels) * np.float32(strength) * bell(pixels.shape, centre, width)


def add_veil(pixels: np.ndarray, colour: np.ndarray, share: float) -> np.ndarray:
    return pixels + (colour.astype(np.float32) - pixels) * np.float32(share)


def aperture(shape: tuple[int, ...], centre: np.ndarray, radius: float, softness: float) -> np.ndarray:
    """(h, w, 1): 1 inside a circle around (row, column), and falling to 0 over `softness` at its edge."""
    rows, columns = (np.arange(side, dtype=np.float32) - float(at) for side, at in zip(shape[:2], centre, strict=True))
    return ((float(radius) - np.hypot(rows[:, None], columns)) / float(softness) + 0.5).clip(0, 1)[..., None]


def add_text(pixels: np.ndarray, corner: np.ndarray, height: int, level: float, rng: np.random.Generator) -> np.ndarray:
    """A line of a camera's lettering, from (row, column) on."""
    ink = Image.new("L", pixels.shape[1::-1])
    line, place = "".join(rng.choice(_LETTERS, 14)), (int(corner[1]), int(corner[0]))
    ImageDraw.Draw(ink).text(place, line, 255, ImageFont.load_default(height))
    return pixels + (np.float32(level) - pixels) * from_image(ink)[..., None]


def add_lesions(pixels: np.ndarray, centres: np.ndarray, radius: float, rng: np.random.Generator) -> np.ndarray:
    """A ragged haemorrhage or a cluster of exudates at each (row, column), of up to `radius`."""
    pixels = pixels.copy()
    for centre in centres:
        reach, bleeding = radius * rng.uniform(0.35, 1) ** 2, rng.random() < 0.6
        (top, left), (bottom, right) = (np.maximum(centre + side * reach, 0).astype(int) for side in (-2, 2))
        if (part := pixels[top:bottom, left:right]).size:
            grain, raggedness = (0.7, 0.3) if bleeding else (0.25, 0.7)
            height = bell(part.shape, centre - (top, left), reach)
            height *= 1 + raggedness * smooth_noise(part.shape, max(2, grain * reach), rng)
            cover = ((height - 0.35) * rng.uniform(2, 6)).clip(0, 1) * rng.uniform(0.3, 1)
            part *= np.exp(cover * (_BLOOD if bleeding else _EXUDATE))
    return pixels


def add_choroid(pixels: np.ndarray, spacing: float, contrast: float, rng: np.random.Generator) -> np.ndarray:
    """The net of wide, pale bands that shows through a fair or thin retina. The dark gaps look like vessels."""
    bands = np.exp(-((smooth_noise(pixels.shape, spacing, rng) / 0.55) ** 2))
    return pixels * (1 + (bands - 0.3) * (contrast * _CHOROID).astype(np.float32))


def bell(shape: tuple[int, ...], centre: np.ndarray, width: float) -> np.ndarray:
    rows, columns = (
        np.exp(-(((np.arange(side) - at) / width) ** 2)) for side, at in zip(shape[:2], centre, strict=True)
    )
    return np.outer(rows, columns).astype(np.float32)[..., None]


def smooth_noise(shape: tuple[int, ...], grain: float, rng: np.random.Generator) -> np.ndarray:
    """Drawn out along one axis, as bands and bleeds are."""
    cells = np.ceil(np.array(shape[:2]) / (grain * rng.permutation([1, rng.uniform(1, 2.5)]))).astype(int) + 1
    coarse = Image.fromarray(rng.standard_normal(tuple(cells), np.float32))
    return np.asarray(coarse.resize((shape[1], shape[0]), Image.Resampling.BICUBIC))[..., None]
