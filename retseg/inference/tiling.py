"""Predict an image of any size through a window of one size."""

import math
from collections.abc import Callable
from itertools import product

import numpy as np

from retseg.inference.card import Window

Predict = Callable[[np.ndarray], np.ndarray]  # (N, h, w, 3) bytes to (N, h, w, classes) probabilities

_BATCH_PIXELS = 512 * 512


def predict_tiled(predict: Predict, image: np.ndarray, window: Window, *, mirror: bool = False) -> np.ndarray:
    """(H, W, 3) to (H, W, classes). An image smaller than the window is padded with black, or mirrored."""
    (height, width), (tall, wide) = image.shape[:2], window.size
    padding = ((0, max(0, tall - height)), (0, max(0, wide - width)), (0, 0))
    image = np.pad(image, padding, "symmetric") if mirror else np.pad(image, padding)
    corners = product(_starts(image.shape[0], tall, window.overlap), _starts(image.shape[1], wide, window.overlap))
    tiles = [np.s_[top : top + tall, left : left + wide] for top, left in corners]
    weight = np.outer(_taper(tall, window.overlap), _taper(wide, window.overlap))[..., None]

    total, weights = np.zeros(0), np.zeros((*image.shape[:2], 1), np.float32)
    batch = max(2, _BATCH_PIXELS // (tall * wide))
    for some in (tiles[first : first + batch] for first in range(0, len(tiles), batch)):
        for tile, probabilities in zip(some, predict(np.stack([image[tile] for tile in some])), strict=True):
            if not total.size:
                total = np.zeros((*image.shape[:2], probabilities.shape[-1]), np.float32)
            total[tile] += probabilities * weight
            weights[tile] += weight
    return (total / weights)[:height, :width]


def _starts(length: int, side: int, overlap: float) -> list[int]:
    count = 1 + math.ceil((length - side) / max(1, int(side * (1 - overlap))))
    return np.linspace(0, length - side, count).round().astype(int).tolist()


def _taper(side: int, overlap: float) -> np.ndarray:
    """A tile's edge sees the least context, so it counts the least."""
    from_edge = np.minimum(np.arange(side), np.arange(side)[::-1]) + 1
    return np.minimum(1, from_edge / max(1, side * overlap)).astype(np.float32) ** 2
