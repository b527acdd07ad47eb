"""Resizing and cropping (1, H, W, C) images inside a graph, with operators that delegates have."""

import math
from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from retseg.export.camera import Size
from retseg.export.serving import Tensor

# Variances in px², which say how much a resampling blurs. The desktop's cubic one sharpens a little.
_LINEAR, _CUBIC = 1 / 6, -0.05


def size_of(image: Tensor) -> Size:
    return image.shape[1], image.shape[2]


def zoomed(size: Size, zoom: float) -> Size:
    return max(2, round(size[0] * zoom)), max(2, round(size[1] * zoom))


def resized(image: Tensor, size: Size) -> Tensor:
    """Values in 0–1, about as sharp as `images.frame.resize` leaves them. TFLite itself only interpolates linearly."""
    if size_of(image) == size:
        return image
    ratio = math.sqrt(math.prod(size_of(image)) / math.prod(size))
    variance = ((ratio**2 + 1) / 12 if ratio > 1.5 else _CUBIC) - _LINEAR
    passes, taps = max(1, math.ceil(2 * variance)), np.ones(1)
    for _ in range(passes):
        taps = np.convolve(taps, [variance / passes / 2, 1 - variance / passes, variance / passes / 2])
    return tf.image.resize(tf.clip_by_value(_filtered(image, taps), 0, 1), size)


def _filtered(image: Tensor, taps: np.ndarray) -> Tensor:
    """Along both axes, with the edges repeated. TFLite's own mirrored padding is slow."""
    margin, kernel = len(taps) // 2, np.tile(taps.astype(np.float32)[:, None, None, None], (1, 1, image.shape[3], 1))
    image = tf.concat([image[:, :margin], image, image[:, -margin:]], 1)
    image = tf.concat([image[:, :, :margin], image, image[:, :, -margin:]], 2)
    for one in (kernel, kernel.swapaxes(0, 1)):
        image = tf.nn.depthwise_conv2d(image, one, [1, 1, 1, 1], "VALID")
    return image


def blurred(image: Tensor, sigma: float) -> Tensor:
    bell = np.exp(-0.5 * (np.arange(-round(2 * sigma), round(2 * sigma) + 1) / sigma) ** 2)
    return _filtered(image, bell / bell.sum())


def half_turned(image: Tensor) -> Tensor:
    for axis in (1, 2):
        image = tf.gather(image, np.arange(image.shape[axis], dtype=np.int32)[::-1], axis=axis)
    return image


def planes_first(image: Tensor) -> Tensor:
    """A stack (1, C, H, W). LiteRT slices and broadcasts over an image's few channels several times as slowly."""
    return tf.transpose(image, (0, 3, 1, 2))


def planes_last(stack: Tensor) -> Tensor:
    return tf.transpose(stack, (0, 2, 3, 1))


def apart(stack: Tensor) -> list[Tensor]:
    """Each plane as an image."""
    _, count, *size = stack.shape
    return [planes_last(tf.slice(stack, (0, index, 0, 0), (1, 1, *size))) for index in range(count)]


def together(images: Sequence[Tensor]) -> Tensor:
    """As a stack."""
    return tf.concat([planes_first(image) for image in images], 1)


def along(axis: int, values: np.ndarray) -> np.ndarray:
    """Shaped to run down an image's rows (axis 1) or across its columns (2)."""
    return values.astype(np.float32).reshape((1, -1, 1, 1) if axis == 1 else (1, 1, -1, 1))


def middles(axis: int, length: int) -> np.ndarray:
    """Of each pixel, as a share of the length."""
    return along(axis, (np.arange(length) + 0.5) / length)


class Crop:
    """A box that the graph works out as it runs. `corner` and `sides` are y and x in pixels, each (1, 1, 1, 1)."""

    def __init__(self, corner: list[Tensor], sides: list[Tensor]) -> None:
        # Whole pixels, which are added last: float16 holds no fractions of large numbers.
        self.corner, self.sides = [tf.floor(start + 0.5) for start in corner], sides

    def cut(self, image: Tensor, size: Size) -> Tensor:
        """The box's content at that size."""
        for axis, start, side, length in zip((1, 2), self.corner, self.sides, size, strict=True):
            image = _sampled(image, axis, start, middles(axis, length) * side - 0.5)
        return image

    def pasted(self, content: Tensor, extent: Size, size: Size) -> Tensor:
        """The other way: the image of that `extent`, at that `size`, and zero outside the box."""
        for axis in (2, 1):
            inside = middles(axis, size[axis - 1]) * extent[axis - 1] - self.corner[axis - 1]
            content = _sampled(content, axis, 0.0, inside * (content.shape[axis] / self.sides[axis - 1]) - 0.5)
        return content

    def to_image(self, place: list[Tensor]) -> list[Tensor]:
        """From shares of the box to the image's pixels."""
        return [start + share * side for start, share, side in zip(self.corner, place, self.sides, strict=True)]


def _sampled(image: Tensor, axis: int, start: Tensor, offsets: Tensor) -> Tensor:
    """Linear interpolation at `start + offsets`, with zeros beyond the image."""
    before, parts = tf.floor(offsets), []
    for whole, weight in ((before, 1 - (offsets - before)), (before + 1, offsets - before)):
        index = tf.clip_by_value(start + whole, 0, image.shape[axis] - 1)
        weight *= tf.nn.relu(1 - tf.abs(start + whole - index))
        if axis == 2:  # Broadcasting over a few channels is slow.
            weight = tf.concat([weight] * image.shape[3], 3)
        parts.append(tf.gather(image, tf.cast(tf.reshape(index, [-1]), tf.int32), axis=axis) * weight)
    return parts[0] + parts[1]
