"""The shapes that several augmentations draw."""

import cv2
import numpy as np

from retseg.datasets.artefacts import smooth_noise

_SUBPIXEL_BITS = 3


def blob(
    shape: tuple[int, ...], centre: np.ndarray, radius: float, raggedness: float, rng: np.random.Generator
) -> np.ndarray:
    """(h, w, 1): 0 at (row, column), and 1 on a ragged oval around it."""
    rows, columns = (np.arange(side, dtype=np.float32) - float(at) for side, at in zip(shape[:2], centre, strict=True))
    angle, stretch = rng.uniform(0, np.pi), rng.uniform(1, 1.8) ** 0.5
    cos, sin = float(np.cos(angle)), float(np.sin(angle))
    along, across = rows[:, None] * cos + columns * sin, columns * cos - rows[:, None] * sin
    coarse, fine = (smooth_noise(shape, max(2, radius * share), rng) for share in (0.7, 0.2))
    return np.hypot(along / stretch, across * stretch)[..., None] / radius + raggedness * (coarse + 0.4 * fine)


def spots(
    shape: tuple[int, ...],
    count: int,
    spread: float,
    radii: tuple[float, float],
    rings: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """(h, w) in 0–1: a cluster of round spots, of which the share `rings` is hollow."""
    ink, middle = np.zeros(shape[:2], np.uint8), rng.random(2) * shape[1::-1]
    for _ in range(count):
        (x, y), radius = (middle + rng.normal(0, spread, 2)) * 2**_SUBPIXEL_BITS, rng.uniform(*radii)
        axes = [int(radius * share * 2**_SUBPIXEL_BITS) for share in (1, rng.uniform(0.75, 1))]
        angle, level, line = rng.uniform(0, 180), rng.uniform(130, 255), 2 if rng.random() < rings else cv2.FILLED
        cv2.ellipse(ink, (int(x), int(y)), axes, angle, 0, 360, (level,), line, cv2.LINE_AA, _SUBPIXEL_BITS)
    return ink * np.float32(1 / 255)
