"""Normalisation that a phone's GPU can run."""

from typing import Any

import keras
import numpy as np
from keras import ops

from retseg.layers.base import IN_FLOAT, Tensor, serializable
from retseg.layers.pooling import Extent, spread, window_means


@serializable
class GroupNormalization(keras.layers.GroupNormalization):
    """Keras's, with the same weights, for images. It forms no fifth dimension, which GPU delegates lack.

    With an `extent`, the statistics are those of a window of that size.
    """

    def __init__(self, groups: int = 32, *args: Any, extent: Extent = None, **kwargs: Any) -> None:
        super().__init__(groups, *args, **kwargs)
        self.extent = extent

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"extent": self.extent}

    def call(self, inputs: Tensor, mask: Tensor = None) -> Tensor:
        x, members = ops.cast(inputs, "float32"), inputs.shape[3] // self.groups
        averaging = np.kron(np.eye(self.groups), np.full((members, members), 1 / members)).astype("float32")

        def group_mean(values: Tensor) -> Tensor:
            return ops.conv(window_means(values, self.extent), averaging[None, None])

        with keras.name_scope(IN_FLOAT):
            centred = x - spread(group_mean(x), x)
            gain = ops.rsqrt(group_mean(centred * centred) + self.epsilon) * ops.cast(self.gamma, "float32")
            return ops.cast(centred * spread(gain, x) + ops.cast(self.beta, "float32"), self.compute_dtype)
