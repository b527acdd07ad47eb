"""Run a network on a view strip after strip, so that a runtime needs memory for the features of only one."""

import math

import tensorflow as tf

from retseg.export.resampling import size_of
from retseg.export.serving import Network, Tensor

_MARGIN = (
    32  # rows that a strip sees beyond its own. Strips begin at its multiples, so that strides fall as in one pass.
)
_LEAST_ROWS = 256  # or the margins would take much of the time


def in_strips(network: Network, most_pixels: float, least_rows: int = 0) -> Network:
    def run(view: Tensor) -> Tensor:
        height, width = size_of(view)
        if height <= (most_rows := max(most_pixels / width, least_rows, _LEAST_ROWS)):
            return network(view)
        count = math.ceil((height - 2 * _MARGIN) / (most_rows - 2 * _MARGIN))
        step = _MARGIN * math.ceil((height - 2 * _MARGIN) / count / _MARGIN)
        kept = []
        for top in range(0, height - 2 * _MARGIN, step):
            bottom = min(top + step + 2 * _MARGIN, height)
            planes = network(_rows(view, top, bottom))
            kept.append(_rows(planes, _MARGIN if top else 0, step + _MARGIN if bottom < height else bottom - top))
        return tf.concat(kept, 1)

    return run


def _rows(image: Tensor, top: int, bottom: int) -> Tensor:
    return tf.slice(image, (0, top, 0, 0), (1, bottom - top, *image.shape[2:]))
