"""Predict an image of any size through a window of one size."""

import math
from collections.abc import Callable
from itertools import product

import cv2
import numpy as np

from retseg.inference.card import Window

Predict = Callable[[np.ndarray], np.ndarray]  # (N, h, w, 3) bytes to (N, h, w, classes) probabilities

_BATCH_PIXELS = 512 * 512
_STRIP_VALUES = 100_000


def predict_tiled(predict: Predict, image: np.ndarray, window: Window, *, mirror: bool = False) -> np.ndarray:
    """(H, W, 3) to (H, W, classes). An image smaller than the window is padded with black, or mirrored."""
    (height, width), (tall, wide) = image.shape[:2], window.size
    padding = ((0, max(0, tall - height)), (0, max(0, wide - width)), (0, 0))
    if np.any(padding):
        image = np.pad(image, padding, "symmetric") if mirror else np.pad(image, padding)
    rows, columns = (
        placed(length, side, window.overlap) for length, side in zip(image.shape, window.size, strict=False)
    )
    tiles = [
        (np.s_[top : top + tall, left : left + wide], down, across)
        for (top, down), (left, across) in product(rows, columns)
    ]
    total: np.ndarray = np.zeros(0)
    batch = tiles_per_call(window)
    for some in (tiles[first : first + batch] for first in range(0, len(tiles), batch)):
        predicted = predict(np.stack([image[tile] for tile, _, _ in some]))
        if not total.size:
            total = np.zeros((predicted.shape[-1], *image.shape[:2]), np.float32)  # Each plane is in one piece.
        for (tile, down, across), probabilities in zip(some, predicted, strict=True):
            _add_weighted(total[:, *tile], probabilities, down, across)
    return np.moveaxis(total[:, :height, :width], 0, 2)


def _add_weighted(total: np.ndarray, probabilities: np.ndarray, down: np.ndarray, across: np.ndarray) -> None:
    """In strips, which stay in the processor's cache."""
    step = 1 + _STRIP_VALUES // probabilities[0].size
    for rows in (slice(top, top + step) for top in range(0, len(down), step)):
        weights = np.outer(down[rows], across)
        for sums, plane in zip(total, _planes_first(probabilities[rows]), strict=True):
            cv2.accumulateProduct(plane, weights, sums[rows])


def _planes_first(probabilities: np.ndarray) -> np.ndarray:
    """(classes, h, w), each in one piece. OpenCV does it twice as fast as NumPy."""
    height, width, count = probabilities.shape
    pixels = np.ascontiguousarray(probabilities, np.float32).reshape(-1, count)
    return (cv2.transpose(pixels) if count > 1 else pixels).reshape(count, height, width)


def tiles_per_call(window: Window) -> int:
    return max(2, _BATCH_PIXELS // math.prod(window.size))


def placed(length: int, side: int, overlap: float) -> list[tuple[int, np.ndarray]]:
    """Along one axis: each tile's start, and its weights. At any pixel they add up to 1."""
    starts, taper, total = tile_starts(length, side, overlap), _taper(side, overlap), np.zeros(length, np.float32)
    for start in starts:
        total[start : start + side] += taper
    return [(start, taper / total[start : start + side]) for start in starts]


def tile_starts(length: int, side: int, overlap: float) -> list[int]:
    length = max(length, side)
    count = 1 + math.ceil((length - side) / max(1, int(side * (1 - overlap))))
    return np.linspace(0, length - side, count).round().astype(int).tolist()


def _taper(side: int, overlap: float) -> np.ndarray:
    """A tile's edge sees the least context, so it counts the least."""
    from_edge = np.minimum(np.arange(side), np.arange(side)[::-1]) + 1
    return np.minimum(1, from_edge / max(1, side * overlap)).astype(np.float32) ** 2
