"""A small residual U-Net for devices. It does no work at full resolution, and pools nothing globally."""

from collections.abc import Sequence

import keras
from keras import layers

from retseg.layers import ConvNorm, LocalContrast, ResidualBlock
from retseg.layers.base import Tensor
from retseg.models.common import any_size, head_bias


def light(classes: int, *, widths: Sequence[int] = (24, 32, 48, 64)) -> keras.Model:
    """`widths` are the channels at 1/2, 1/4, 1/8... of the input's size."""

    def network(photo: Tensor) -> Tensor:
        x, skips = LocalContrast(name="local_contrast")(photo), []
        for level, width in enumerate(widths):
            x = ResidualBlock()(ConvNorm(width, 3 if level else 4, stride=2)(x))
            skips.append(x)
        for level in reversed(range(len(widths) - 1)):
            x = layers.Conv2DTranspose(widths[level], 2, strides=2)(x) + skips[level]
            x = (ConvNorm(widths[level]) if level else ResidualBlock())(x)
        return layers.Conv2DTranspose(classes, 4, strides=2, padding="same", bias_initializer=head_bias())(x)

    return any_size("light", max(8, 2 ** len(widths)), network)
