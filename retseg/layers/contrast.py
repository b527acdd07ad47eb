"""Normalisation that takes a camera's lighting and contrast out of a fundus photo."""

from typing import Any

import numpy as np
from keras import ops

from retseg.layers.base import Block, Shape, Tensor
from retseg.layers.resize import resize_like

_COARSENING = 8
_WELL_LIT = 0.3
_FLATTEST = 0.004  # one grey level: the noise of a featureless region is not blown up
_DARKEST = 0.1  # likewise for a channel that is nearly black, as blue often is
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
        coarse = ops.average_pool(x, _COARSENING)
        light = ops.minimum(ops.max(coarse, axis=3, keepdims=True) * (1 / _WELL_LIT), 1)
        weight = ops.square(ops.square(ops.max_pool(-light, 3, strides=1, padding="same"))) + 1e-5

        def local_mean(cells: Tensor, sigma_px: float) -> Tensor:
            sums = _blur(ops.concatenate([cells * weight, weight], axis=3), sigma_px / _COARSENING)
            return sums[..., :-1] / sums[..., -1:]

        mean = local_mean(coarse, self.mean_sigma_px)
        detail = x - resize_like(mean, x)
        deviation = local_mean(ops.average_pool(ops.abs(detail), _COARSENING), self.deviation_sigma_px)
        contrast = detail * resize_like(0.7 / (deviation + _FLATTEST), x)
        if self.colour:
            contrast = ops.concatenate([contrast, detail * resize_like(12 / (mean + _DARKEST), x)], axis=3)
        return ops.clip(contrast, -_LIMIT, _LIMIT)

    def compute_output_shape(self, shape: Shape) -> Shape:
        return (*shape[:3], shape[3] * (1 + self.colour))


def _blur(x: Tensor, sigma: float) -> Tensor:
    radius = round(2.5 * sigma)
    bell = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    kernel = np.tile((bell / bell.sum()).astype("float32")[:, None, None, None], (1, 1, x.shape[3], 1))
    return ops.depthwise_conv(ops.depthwise_conv(x, kernel, padding="same"), kernel.swapaxes(0, 1), padding="same")
