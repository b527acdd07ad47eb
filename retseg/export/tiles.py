"""Tiling inside a graph, for a network that takes one size only, or that pools over all of its input."""

import numpy as np
import tensorflow as tf

from retseg.export.resampling import along, size_of
from retseg.export.serving import Network, Tensor
from retseg.inference.card import Window
from retseg.inference.tiling import placed

Tiles = list[tuple[int, np.ndarray]]  # along one axis, as `placed` gives them

_BATCH_PIXELS = 2**20  # which bounds the memory, whatever the frame's size


def tiled(network: Network, window: Window) -> Network:
    """It takes a view no smaller than the window. The tiles are `predict_tiled`'s, and pass in a few batches."""

    def run(view: Tensor) -> Tensor:
        (height, width), (tall, wide) = size_of(view), window.size
        rows, columns = placed(height, tall, window.overlap), placed(width, wide, window.overlap)
        for axis, tiles in ((1, rows), (2, columns)):
            view = tf.gather(view, _pixels(tiles), axis=axis)
        # Four dimensions at most, which is all that a GPU delegate has.
        batch = tf.transpose(tf.reshape(view, (len(rows), tall, len(columns), -1)), (0, 2, 1, 3))
        batch, most = tf.reshape(batch, (-1, tall, wide, 3)), max(1, _BATCH_PIXELS // (tall * wide))
        planes = tf.concat([network(batch[first : first + most]) for first in range(0, batch.shape[0], most)], 0)
        sheet = tf.transpose(tf.reshape(planes, (len(rows), len(columns), tall, -1)), (0, 2, 1, 3))
        sheet = tf.reshape(sheet, (1, *size_of(view), -1))
        return _blended(_blended(sheet, 1, rows), 2, columns)

    return run


def _pixels(tiles: Tiles) -> np.ndarray:
    """The view's rows or columns, tile after tile."""
    return np.concatenate([start + np.arange(len(weights)) for start, weights in tiles]).astype(np.int32)


def _blended(sheet: Tensor, axis: int, tiles: Tiles) -> Tensor:
    """From tiles that lie side by side along that axis to the weighted sum at each pixel that they cover."""
    pixels = _pixels(tiles)
    weights = np.concatenate([weights for _, weights in tiles])
    order, counts = np.argsort(pixels, kind="stable"), np.bincount(pixels)
    firsts, parts = np.cumsum(counts) - counts, []
    for layer in range(counts.max()):
        taken = order[firsts + np.minimum(layer, counts - 1)].astype(np.int32)
        parts.append(tf.gather(sheet, taken, axis=axis) * along(axis, weights[taken] * (layer < counts)))
    return sum(parts[1:], parts[0])
