"""Generated fundus photos with branching vessel trees, for trying retseg out and for tests."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

_OVERSAMPLING = 4


class GeneratedFundus(NamedTuple):
    photo: np.ndarray  # (size, size, 3) bytes
    mask: np.ndarray
    field: np.ndarray


def generate_fundus(seed: int, size: int = 512) -> GeneratedFundus:
    rng = np.random.default_rng(seed)
    y, x = np.indices((size, size)) + 0.5
    radius = np.hypot(x - size / 2, y - size / 2) / (0.47 * size)
    disc = size * (0.5 + np.array([rng.choice([-1, 1]) * rng.uniform(0.1, 0.28), rng.uniform(-0.06, 0.06)]))
    cover = _grow_trees(rng, disc, size)

    def mottle(sigma: float) -> np.ndarray:
        noise = ndimage.gaussian_filter(rng.standard_normal((size, size)), sigma)
        return noise / noise.std()

    light = 1 - rng.uniform(0.15, 0.4) * radius**2 + 0.05 * mottle(size / 24) + 0.015 * mottle(2)
    photo = light[..., None] * rng.uniform([0.65, 0.3, 0.1], [0.9, 0.45, 0.25])
    photo += np.exp(-((np.hypot(x - disc[0], y - disc[1]) / (0.065 * size)) ** 4))[..., None] * [0.2, 0.35, 0.25]
    photo *= 1 - ndimage.gaussian_filter(cover, 0.6)[..., None] * rng.uniform(0.7, 1.2) * [0.18, 0.38, 0.25]
    field = radius < 1
    photo = (photo + rng.normal(0, 0.008, photo.shape)) * field[..., None]
    return GeneratedFundus(np.rint(photo.clip(0, 1) * 255).astype(np.uint8), (cover > 0.5) & field, field)


def _grow_trees(rng: np.random.Generator, disc: np.ndarray, size: int) -> np.ndarray:
    """(size, size): the share of each pixel that a vessel covers."""
    trunk = max(size / 70, 4)
    headings = np.arange(6) * np.pi / 3 + rng.uniform(0, 1, 6)
    growing = [(disc, heading, trunk * rng.uniform(0.7, 1)) for heading in headings]
    draw = ImageDraw.Draw(canvas := Image.new("L", (size * _OVERSAMPLING,) * 2))
    while growing:
        start, heading, width = growing.pop()
        steps = rng.integers(8, 20)
        turns = heading + np.cumsum(rng.normal(rng.normal(0, 0.03), 0.08, steps))
        line = np.vstack([start, start + np.cumsum(size / 100 * np.stack([np.cos(turns), np.sin(turns)], 1), axis=0)])
        draw.line((line * _OVERSAMPLING).ravel().tolist(), 255, round(width * _OVERSAMPLING), joint="curve")
        share, side = rng.uniform(0.1, 0.5), rng.choice([-1, 1])
        for flow, angle in ((1 - share, -side * share), (share, side * (1.1 - share))):
            daughter = 0.9 * width * flow ** (1 / 3)  # Murray's law, with some taper
            if daughter > max(trunk / 4.5, 1.5) and np.abs(line[-1] - size / 2).max() < size / 2:
                growing.append((line[-1], turns[-1] + angle, daughter))
    return np.asarray(canvas.reduce(_OVERSAMPLING)) / 255


def write_generated(folder: Path, count: int = 16, size: int = 512) -> Path:
    """Write `images/` and `masks/` into `folder`, and return it."""
    for part in ("images", "masks"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    for seed in range(count):
        fundus = generate_fundus(seed, size)
        Image.fromarray(fundus.photo).save(folder / "images" / f"{seed:02}.png", compress_level=1)
        Image.fromarray(fundus.mask).save(folder / "masks" / f"{seed:02}.png")
    return folder
