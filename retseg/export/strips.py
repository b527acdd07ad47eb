"""Run a network on a view strip after strip, so that a runtime needs memory for the features of only one."""

import math
from typing import NamedTuple

import tensorflow as tf

from retseg.export.camera import SMALL
from retseg.export.resampling import size_of
from retseg.export.serving import Network, Tensor
from retseg.inference.card import Precision

_STRIDE = 32  # Strips begin at its multiples, so that a network's strides fall as in one pass.
_LEAST_ROWS = 256  # or the margins would take much of the time


class Strips(NamedTuple):
    most_pixels: float
    margin: int = 32  # rows that a strip sees beyond its own

    @classmethod
    def of(cls, weights: int, precision: Precision) -> "Strips":
        """A large network looks further. In int8 it has the memory for the fewer strips that its time allows."""
        if weights <= SMALL:
            return cls(490_000)
        return cls(1_100_000 if precision == "int8" else 400_000, 48)


ONE_PIECE = Strips(math.inf)


def in_strips(network: Network, strips: Strips, least_rows: int = 0) -> Network:
    margin, overlap = strips.margin, 2 * strips.margin

    def run(view: Tensor) -> Tensor:
        height, width = size_of(view)
        if height <= (most_rows := max(strips.most_pixels / width, least_rows, _LEAST_ROWS, 3 * overlap)):
            return network(view)
        count = math.ceil((height - overlap) / (most_rows - overlap))
        step = _STRIDE * math.ceil((height - overlap) / count / _STRIDE)
        kept = []
        for top in range(0, height - overlap, step):
            bottom = min(top + step + overlap, height)
            planes = network(_rows(view, top, bottom))
            kept.append(_rows(planes, margin if top else 0, step + margin if bottom < height else bottom - top))
        return tf.concat(kept, 1)

    return run


def _rows(image: Tensor, top: int, bottom: int) -> Tensor:
    return tf.slice(image, (0, top, 0, 0), (1, bottom - top, *image.shape[2:]))
