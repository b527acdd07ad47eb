"""Normalisation that takes a camera's lighting and contrast out of a fundus photo."""

from typing import Any

import keras
import numpy as np
from keras import ops

from retseg.layers.base import Shape, Tensor, serializable
from retseg.layers.resize import resize_like

_COARSENING = 8
_BLACK = 0.015
_FLATTEST = 0.004  # one grey level: the noise of a featureless region is not blown up


@serializable
class LocalContrast(keras.layers.Layer):
    """Each channel less its local mean, over its local mean deviation. The sides must be multiples of 8.

    Black pixels lie outside the field of view. They count in neither statistic and come out 0, so the rim is no edge.
    """

    def __init__(self, mean_sigma_px: float = 12, deviation_sigma_px: float = 24, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"dtype": "float32"})  # Half precision would round faint vessels away.
        self.mean_sigma_px, self.deviation_sigma_px = mean_sigma_px, deviation_sigma_px

    def call(self, x: Tensor) -> Tensor:
        inside = ops.clip((ops.max(x, axis=3, keepdims=True) - _BLACK) * 50, 0, 1)
        share = ops.average_pool(inside, _COARSENING)

        def local_mean(values: Tensor, sigma_px: float) -> Tensor:
            sigma = sigma_px / _COARSENING
            return _blur(ops.average_pool(values, _COARSENING), sigma) / (_blur(share, sigma) + 1e-4)

        detail = (x - resize_like(local_mean(x * inside, self.mean_sigma_px), x)) * inside
        return detail * resize_like(0.7 / (local_mean(ops.abs(detail), self.deviation_sigma_px) + _FLATTEST), x)

    def compute_output_shape(self, shape: Shape) -> Shape:
        return shape


def _blur(x: Tensor, sigma: float) -> Tensor:
    radius = round(2.5 * sigma)
    bell = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    kernel = np.tile((bell / bell.sum()).astype("float32")[:, None, None, None], (1, 1, x.shape[3], 1))
    return ops.depthwise_conv(ops.depthwise_conv(x, kernel, padding="same"), kernel.swapaxes(0, 1), padding="same")
