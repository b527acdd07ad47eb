"""Normalisation that a phone's GPU can run."""

import keras
import numpy as np
from keras import ops

from retseg.layers.base import IN_FLOAT, Tensor, serializable


@serializable
class GroupNormalization(keras.layers.GroupNormalization):
    """Keras's, with the same weights, for images. It forms no fifth dimension, which GPU delegates lack."""

    def call(self, inputs: Tensor, mask: Tensor = None) -> Tensor:
        x, members = ops.cast(inputs, "float32"), inputs.shape[3] // self.groups
        averaging = np.kron(np.eye(self.groups), np.full((members, members), 1 / members)).astype("float32")

        def group_mean(values: Tensor) -> Tensor:
            return ops.conv(ops.mean(values, axis=(1, 2), keepdims=True), averaging[None, None])

        with keras.name_scope(IN_FLOAT):
            centred = x - group_mean(x)
            gain = ops.rsqrt(group_mean(centred * centred) + self.epsilon) * ops.cast(self.gamma, "float32")
            return ops.cast(centred * gain + ops.cast(self.beta, "float32"), self.compute_dtype)
