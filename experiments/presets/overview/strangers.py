"""Pictures that are no fundus photo: scikit-image's, the public sections, and drawn ones."""

from importlib.resources import files
from pathlib import Path

import cv2
import numpy as np

from experiments.presets.overview.harms import Rng, cloud, recoloured
from experiments.presets.overview.sets import photos_of
from retseg.images.reading import read_photo

_LEARNT = (
    *("astronaut.png", "brick.png", "camera.png", "cell.png", "chessboard_RGB.png", "coins.png", "color.png"),
    *("grass.png", "gravel.png", "hubble_deep_field.jpg", "logo.png", "motorcycle_left.png", "page.png", "text.png"),
    *("phantom.png", "clock_motion.png"),
)
_LEFT_OUT = ("coffee.png", "chelsea.png", "rocket.jpg", "ihc.png", "moon.png", "horse.png")


def strangers(data: Path, *, learnt: bool) -> list[np.ndarray]:
    """Those that the preset learns from, or else other kinds and test tiles."""
    paths = [files("skimage") / "data" / name for name in (_LEARNT if learnt else _LEFT_OUT)]
    if learnt:
        paths += photos_of(data, "OCT_LAYERS", "train")[::20] + photos_of(data, "MoNuSeg", "train")[::2]
    else:
        paths += [path for name in ("OCT_LAYERS", "MoNuSeg", "RGC") for path in photos_of(data, name, "test")[:4]]
    return [np.asarray(read_photo(path)) for path in paths]


def stranger(pictures: list[np.ndarray], side: int, rng: Rng) -> np.ndarray:
    """(side, side, 3). Half are tinted like a retina, so that colour tells nothing."""
    if rng.random() < 0.25:
        pixels = _drawn(side, rng)
    else:
        whole = pictures[rng.integers(len(pictures))]
        part = int(min(whole.shape[:2]) * rng.uniform(0.3, 1))
        top, left = rng.integers(np.subtract(whole.shape[:2], part - 1))
        pixels = cv2.resize(np.rot90(whole[top : top + part, left : left + part], int(rng.integers(4))), (side, side))
    if rng.random() < 0.5:
        floor, tint = rng.uniform(0, 0.6), rng.uniform([0.7, 0.25, 0.05], [1.2, 0.7, 0.4])
        pixels = ((255 * floor + (1 - floor) * pixels) * tint).clip(0, 255).astype(np.uint8)
    return recoloured(pixels, rng, 1.5)


def _drawn(side: int, rng: Rng) -> np.ndarray:
    """Clouds with shapes on them, or the outside of an eye."""
    shape, middle = (side, side), np.full(2, side / 2)
    pixels = cloud(shape, rng, 3, 3) * 160 + cloud(shape, rng, int(rng.choice([2, 8, 30, side]))) * rng.uniform(0, 110)
    pixels = pixels.clip(0, 255).astype(np.uint8)

    def oval(centre: np.ndarray, radii: np.ndarray, colour: np.ndarray, line: int = -1) -> None:
        place, axes = centre.astype(int).tolist(), radii.astype(int).tolist()
        cv2.ellipse(pixels, place, axes, 0, 0, 360, colour.tolist(), line, cv2.LINE_AA)

    if rng.random() < 0.4:
        middle, iris = middle + rng.normal(0, side / 15, 2), side * rng.uniform(0.15, 0.35, 1).repeat(2)
        oval(middle, iris * [2.2, 1.1], rng.uniform(150, 230) * np.array([1, 0.9, 0.85]))
        oval(middle, iris, rng.uniform(20, 130, 3))
        oval(middle, iris * rng.uniform(0.3, 0.8), np.array([1, 0.4, 0.15]) * rng.uniform(0, 240))
        oval(middle + rng.normal(0, side / 20, 2), iris / 10, np.full(3, 255))
    else:
        for _ in range(rng.integers(10)):
            oval(rng.random(2) * side, rng.random(2) * side / 2, rng.uniform(0, 255, 3), int(rng.choice([-1, 2, 5])))
    return cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.3, 2))
