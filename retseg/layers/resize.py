"""Changes of size that XLA can differentiate and TFLite's built-in operators can run."""

from typing import Any

import numpy as np
from keras import ops

from retseg.layers.base import Block, Shape, Tensor


def repeat_pixels(x: Tensor, factor: int) -> Tensor:
    """Nearest-neighbour upsampling. `ops.image.resize` has no gradient for it under XLA."""
    _, height, width, channels = ops.shape(x)
    rows = ops.reshape(ops.concatenate([x] * factor, axis=3), (-1, height, width * factor, channels))
    return ops.reshape(ops.concatenate([rows] * factor, axis=2), (-1, height * factor, width * factor, channels))


def _bilinear(x: Tensor, size: Any) -> Tensor:
    """In float32, since XLA gives TensorFlow's gradient that type whatever the input's."""
    return ops.cast(ops.image.resize(ops.cast(x, "float32"), size, "bilinear"), x.dtype)


def resize_like(x: Tensor, like: Tensor) -> Tensor:
    return _bilinear(x, ops.shape(like)[1:3])


class Upsample(Block):
    def __init__(self, factor: int = 2, *, bilinear: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.factor, self.bilinear = factor, bilinear

    def call(self, x: Tensor) -> Tensor:
        if not self.bilinear:
            return repeat_pixels(x, self.factor)
        _, height, width, _ = ops.shape(x)
        return _bilinear(x, (height * self.factor, width * self.factor))

    def compute_output_shape(self, shape: Shape) -> Shape:
        return (shape[0], *(side and side * self.factor for side in shape[1:3]), shape[3])


class PixelShuffle(Block):
    """Twice the height and width, from four times the channels."""

    def call(self, x: Tensor) -> Tensor:
        return ops.depth_to_space(x, 2)

    def compute_output_shape(self, shape: Shape) -> Shape:
        return (shape[0], *(side and 2 * side for side in shape[1:3]), shape[3] // 4)


class ResizeLike(Block):
    """Bilinear resizing of the first input to the second's height and width."""

    def call(self, x: Tensor, like: Tensor) -> Tensor:
        return resize_like(x, like)

    def compute_output_shape(self, x_shape: Shape, like_shape: Shape) -> Shape:
        return (*like_shape[:3], x_shape[3])


class PadToMultiple(Block):
    """Zeros below and to the right, so that every halving is exact."""

    def __init__(self, multiple: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.multiple = multiple

    def call(self, x: Tensor) -> Tensor:
        _, height, width, _ = ops.shape(x)
        return ops.pad(x, [[0, 0], [0, -height % self.multiple], [0, -width % self.multiple], [0, 0]])

    def compute_output_shape(self, shape: Shape) -> Shape:
        return (shape[0], *(side and side + -side % self.multiple for side in shape[1:3]), shape[3])


class CropLike(Block):
    """Undoes `PadToMultiple`."""

    def call(self, x: Tensor, like: Tensor) -> Tensor:
        return ops.slice(x, (0, 0, 0, 0), (*ops.shape(like)[:3], x.shape[3]))

    def compute_output_shape(self, x_shape: Shape, like_shape: Shape) -> Shape:
        return (*like_shape[:3], x_shape[3])


class GridPool(Block):
    """The mean over each cell of a `bins` × `bins` grid, at any input size. Neighbouring cells may share a pixel."""

    def __init__(self, bins: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.bins = bins

    def _averaging(self, length: Any) -> Tensor:
        cells = np.arange(self.bins, dtype="int32")[None]
        pixels = ops.arange(length, dtype="int32")[:, None]
        touches = ops.logical_and((pixels + 1) * self.bins > cells * length, pixels * self.bins < (cells + 1) * length)
        weights = ops.cast(touches, self.compute_dtype)
        return weights / ops.sum(weights, axis=0, keepdims=True)

    def call(self, x: Tensor) -> Tensor:
        _, height, width, _ = ops.shape(x)
        columns = ops.matmul(ops.transpose(x, (0, 3, 1, 2)), self._averaging(width))
        return ops.transpose(ops.matmul(ops.swapaxes(columns, 2, 3), self._averaging(height)), (0, 3, 2, 1))

    def compute_output_shape(self, shape: Shape) -> Shape:
        return (shape[0], self.bins, self.bins, shape[3])
