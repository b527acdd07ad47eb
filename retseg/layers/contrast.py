"""Normalisation that takes a camera's lighting and contrast out of a fundus photo."""

from functools import reduce
from typing import Any

import numpy as np
from keras import ops

from retseg.layers.base import Block, Shape, Tensor
from retseg.layers.resize import resize_like

_COARSENING = 8
_WELL_LIT = 0.3
_FLATTEST = 0.004  # one grey level: the noise of a featureless region is not blown up
_DARKEST = 0.1  # likewise for a channel that is nearly black, as blue often is
_GAIN, _COLOUR_GAIN = 0.7, 12
_FULL_WEIGHT, _LEAST_WEIGHT = 1000, 0.01  # Only their ratio counts. At 1 and 1e-5, float16 would divide 0 by 0.
_LEAST_SHARE, _DEEPEST = 1 / 64, 0.25  # what 8 bits can still hold of a weight, and of a pixel's difference
_LIMIT = 6  # deviations; only the rim, lettering and reflections go beyond


class LocalContrast(Block):
    """Each channel less its local mean, over its local mean deviation. The sides must be multiples of 8.

    Dark places and their neighbours hardly count in either statistic, so vessels keep their contrast up to the rim
    of the field, whether or not its surround is quite black. With `colour`, three more channels give the same
    difference as a share of the mean: that keeps a lesion's or an artery's hue, and still none of the camera's.
    """

    def __init__(
        self, mean_sigma_px: float = 12, deviation_sigma_px: float = 24, *, colour: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs | {"dtype": "float32"})  # Half precision would round faint vessels away.
        self.mean_sigma_px, self.deviation_sigma_px, self.colour = mean_sigma_px, deviation_sigma_px, colour

    def call(self, x: Tensor) -> Tensor:
        coarse = _coarsened(x)
        weight = _trust(coarse) * _FULL_WEIGHT + _LEAST_WEIGHT

        def local_mean(cells: Tensor, sigma_px: float) -> Tensor:
            return _blur(cells * weight, sigma_px) / _blur(weight, sigma_px)

        mean = local_mean(coarse, self.mean_sigma_px)
        detail = x - _enlarged(mean)
        deviation = local_mean(_coarsened(ops.abs(detail)), self.deviation_sigma_px)
        contrast = detail * _enlarged(_GAIN / (deviation + _FLATTEST))
        if self.colour:
            contrast = ops.concatenate([contrast, detail * _enlarged(_COLOUR_GAIN / (mean + _DARKEST))], axis=3)
        return ops.clip(contrast, -_LIMIT, _LIMIT)

    def compute_output_shape(self, shape: Shape) -> Shape:
        return (*shape[:3], shape[3] * (1 + self.colour))


class IntegerContrast(LocalContrast):
    """Nearly the same, in steps whose every result fits 256 levels. It stands in when a file may hold no float."""

    def call(self, x: Tensor) -> Tensor:
        coarse = ops.average_pool(x, _COARSENING, _COARSENING)
        weight = _trust(coarse)

        def local_mean(cells: Tensor, sigma_px: float) -> Tensor:
            return _quotient(_blur(cells * weight, sigma_px), ops.maximum(_blur(weight, sigma_px), _LEAST_SHARE))

        mean = local_mean(coarse, self.mean_sigma_px)
        lit = ops.minimum(_blur(weight, self.mean_sigma_px) * (1 / _LEAST_SHARE), 1)  # Elsewhere there is no mean.
        detail = ops.clip(x - resize_like(mean, x), -_DEEPEST, _DEEPEST)
        spread = ops.average_pool(ops.abs(detail), _COARSENING, _COARSENING)
        deviation = local_mean(spread, self.deviation_sigma_px)

        def over(divisor: Tensor, gain: float) -> Tensor:
            root = ops.rsqrt(divisor)  # The quantiser would round a divisor to its large quotient's steps.
            return detail * resize_like(root * (root * (lit * gain)), x)

        contrast = over(deviation + _FLATTEST, _GAIN)
        if self.colour:
            contrast = ops.concatenate([contrast, over(mean + _DARKEST, _COLOUR_GAIN)], axis=3)
        return ops.clip(contrast, -_LIMIT, _LIMIT)


def _quotient(dividend: Tensor, divisor: Tensor) -> Tensor:
    """Older runtimes cannot divide integers. A reciprocal in 256 levels is rough, so the remainder is divided too."""
    root = ops.rsqrt(divisor)
    rough = dividend * root * root
    finer = rough + (dividend - rough * divisor) * root * root
    return dividend + finer * (1 - divisor)  # Where the divisor is 1, as it mostly is, this adds no rounding.


def _trust(coarse: Tensor) -> Tensor:
    """1 where a cell and its neighbours are well lit, falling steeply to 0 in the dark."""
    channels = (coarse[:, :, :, index : index + 1] for index in range(coarse.shape[3]))
    brightest = reduce(ops.maximum, channels)  # LiteRT has no `max` on OpenGL.
    light = ops.minimum(brightest * (1 / _WELL_LIT), 1)
    dimmest = 1 - ops.max_pool(1 - light, 3, strides=1, padding="same")
    return (squared := dimmest * dimmest) * squared


def _blur(cells: Tensor, sigma_px: float) -> Tensor:
    sigma = sigma_px / _COARSENING
    radius = round(2.5 * sigma)
    bell = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    kernel = np.tile((bell / bell.sum()).astype("float32")[:, None, None, None], (1, 1, cells.shape[3], 1))
    return ops.depthwise_conv(ops.depthwise_conv(cells, kernel, padding="same"), kernel.swapaxes(0, 1), padding="same")


# LiteRT's kernels run along the channels, and keep pointers for every pixel. So for their work on the height,
# these two pass a whole row as the channels of one pixel.


def _coarsened(x: Tensor) -> Tensor:
    _, height, width, channels = ops.shape(x)
    down, across = (_COARSENING, 1), (1, _COARSENING)  # On JAX, Keras gets the default strides wrong.
    rows = ops.average_pool(ops.reshape(x, (-1, height, 1, width * channels)), down, down)
    return ops.average_pool(ops.reshape(rows, (-1, height // _COARSENING, width, channels)), across, across)


def _enlarged(cells: Tensor) -> Tensor:
    _, rows, columns, channels = ops.shape(cells)
    height, width = rows * _COARSENING, columns * _COARSENING
    wide = ops.reshape(ops.image.resize(cells, (rows, width)), (-1, rows, 1, width * channels))
    return ops.reshape(ops.image.resize(wide, (height, 1)), (-1, height, width, channels))
