"""Layers that weigh channels or pixels. With an `extent`, their statistics are those of a window of that size."""

import math
from typing import Any

import keras
from keras import layers, ops

from retseg.layers.base import IN_FLOAT, Block, Shape, Tensor
from retseg.layers.pooling import Extent, spread, window_maxima, window_means


class SqueezeExcitation(Block):
    """x · σ(W₂ ReLU(W₁ mean(x))). A `bias` of 3 starts the gate nearly open, which suits a pretrained trunk."""

    def __init__(self, reduction: int = 16, *, bias: float = 0, extent: Extent = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.reduction, self.bias, self.extent = reduction, bias, extent

    def build(self, shape: Shape) -> None:
        self.squeeze = self.part(layers.Conv2D, max(2, shape[3] // self.reduction), 1, activation="relu")
        start = keras.initializers.Constant(self.bias)
        self.excite = self.part(layers.Conv2D, shape[3], 1, activation="sigmoid", bias_initializer=start)

    def describe(self, x: Tensor) -> Tensor:
        return window_means(x, self.extent)

    def call(self, x: Tensor) -> Tensor:
        return x * spread(self.excite(self.squeeze(self.describe(x))), x)


class ChannelAttention(SqueezeExcitation):
    """x · σ(W₂ ReLU(W₁ (mean(x) + max(x))))."""

    def describe(self, x: Tensor) -> Tensor:
        return window_means(x, self.extent) + window_maxima(x, self.extent)


class ECA(Block):
    """Efficient channel attention: x · σ(k ∗ mean(x)), convolved along the channels."""

    def __init__(self, *, extent: Extent = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.extent = extent

    def build(self, shape: Shape) -> None:
        size = int((math.log2(shape[3]) + 1) / 2) | 1
        self.kernel = self.add_weight(shape=(size, 1, 1), initializer="glorot_uniform", name="kernel")

    def call(self, x: Tensor) -> Tensor:
        means = window_means(x, self.extent)
        mixed = ops.conv(ops.reshape(means, (-1, x.shape[3], 1)), self.kernel, padding="same")
        return x * spread(ops.sigmoid(ops.reshape(mixed, (-1, *ops.shape(means)[1:]))), x)

    def compute_output_shape(self, shape: Shape) -> Shape:
        return shape


class ShuffleAttention(Block):
    """In each group, one half of the channels is gated by its mean and the other by its normalised pixels.

    The groups share their weights. A channel shuffle then interleaves the first and second half of all channels.
    """

    def __init__(self, groups: int = 8, *, extent: Extent = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.groups, self.extent = groups, extent

    def build(self, shape: Shape) -> None:
        if shape[3] % (2 * self.groups):
            raise ValueError(f"{self.groups} groups need a multiple of {2 * self.groups} channels, found {shape[3]}")
        half = (shape[3] // (2 * self.groups),)
        self.channel_weight = self.add_weight(shape=half, initializer="zeros", name="channel_weight")
        self.channel_bias = self.add_weight(shape=half, initializer="ones", name="channel_bias")
        self.spatial_weight = self.add_weight(shape=half, initializer="zeros", name="spatial_weight")
        self.spatial_bias = self.add_weight(shape=half, initializer="ones", name="spatial_bias")

    def _per_channel(self, first_half: Tensor, second_half: Tensor) -> Tensor:
        return ops.tile(ops.concatenate([first_half, second_half]), [self.groups])

    def call(self, x: Tensor) -> Tensor:
        with keras.name_scope(IN_FLOAT):
            gated = self._gated(x)
        _, height, width, channels = ops.shape(x)
        halves = ops.reshape(gated, (-1, height * width, 2, channels // 2))  # A GPU delegate needs the batch first.
        return ops.reshape(ops.swapaxes(halves, 2, 3), ops.shape(x))

    def _gated(self, x: Tensor) -> Tensor:
        # Both gates are σ(slope · (x − mean) + offset), so one pass serves all channels without splitting them.
        none = ops.zeros(self.channel_weight.shape, x.dtype)
        mean = window_means(x, self.extent)
        centred = x - spread(mean, x)
        # In float16, the root's gradient overflows on a flat channel.
        wide = ops.cast(centred, "float32")
        gain = ops.cast(ops.rsqrt(window_means(wide * wide, self.extent) + 1e-5), x.dtype)
        slope = self._per_channel(none, self.spatial_weight) * gain
        offset = self._per_channel(self.channel_weight, none) * mean
        offset += self._per_channel(self.channel_bias, self.spatial_bias)
        return x * ops.sigmoid(spread(slope, x) * centred + spread(offset, x))

    def compute_output_shape(self, shape: Shape) -> Shape:
        return shape


class SpatialGate(Block):
    """upper · σ(f(ReLU[max(f(upper)); mean(f(lower))])), with 1×1 convolutions f and pooling over the channels."""

    def __init__(self, filters: int = 32, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.filters = filters

    def build(self, upper_shape: Shape, lower_shape: Shape) -> None:
        self.from_upper, self.from_lower = (self.part(layers.Conv2D, self.filters, 1) for _ in range(2))
        self.gate = self.part(layers.Conv2D, 1, 1, activation="sigmoid")

    def call(self, upper: Tensor, lower: Tensor) -> Tensor:
        salient = ops.max(self.from_upper(upper), axis=3, keepdims=True)
        typical = ops.mean(self.from_lower(lower), axis=3, keepdims=True)
        return upper * self.gate(ops.relu(ops.concatenate([salient, typical], axis=3)))
